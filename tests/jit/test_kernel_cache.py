"""Kernels are compiled again when what they import has changed, and only then."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import wsnsim

pytestmark = pytest.mark.slow

ADDED = {
    "_core/root.py": "ROOT = 1\n",
    "_core/derived.py": "from wsnsim._core import (\n  limits,\n  root,\n)\nTEN = 10 * root.ROOT\n",
    "extra/__init__.py": "HUNDRED = 100\n",
    "extra/total.py": """
import wsnsim.extra as extra
from wsnsim._jit.compiled import kernel
from wsnsim._core.derived import TEN

@kernel
def total():
    return TEN + extra.HUNDRED
""",
}
PROGRAM = "from wsnsim.extra.total import total; print(total(), len(total.stats.cache_hits))"


def total_and_cache_hits():
    variables = os.environ | {"NUMBA_CACHE_DIR": "cache", "PYTHONPATH": str(Path.cwd())}
    printed = subprocess.check_output([sys.executable, "-B", "-c", PROGRAM], env=variables)
    return tuple(map(int, printed.split()))


def test_a_constant_is_changed_in_a_copy_of_the_package():
    package = Path("wsnsim")
    shutil.copytree(Path(wsnsim.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    (package / "extra").mkdir()
    for name, text in ADDED.items():
        (package / name).write_text(text)
    assert total_and_cache_hits() == (110, 0)

    (package / "cli/running.py").write_text("# No kernel imports this.\n")
    assert total_and_cache_hits() == (110, 1)

    (package / "_core/root.py").write_text("ROOT = 2\n")
    assert total_and_cache_hits() == (120, 0)

    (package / "extra/__init__.py").write_text("HUNDRED = 200\n")
    assert total_and_cache_hits() == (220, 0)
