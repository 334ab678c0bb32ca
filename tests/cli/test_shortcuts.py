"""The command starts and ends quickly, at no cost to a user's own code."""

import subprocess
import sys
from pathlib import Path

import pytest

PROTOCOL = """
import dask
import wsnsim

class Diary(wsnsim.Protocol):
    file = open("diary.txt", "w")
    file.write(dask.__name__)

    def update(self):
        pass
"""


@pytest.mark.slow
def test_a_users_protocol_can_use_dask_and_leave_a_file_open():
    Path("mine.py").write_text(PROTOCOL)
    words = ["run", "synthetic", "--set", "protocol.kind=mine:Diary", "--out", "out"]
    done = subprocess.run([sys.executable, "-m", "wsnsim", *words], capture_output=True, text=True)
    assert "lacks estimate" in done.stderr  # refused, but only once the module has run
    assert Path("diary.txt").read_text() == "dask"
