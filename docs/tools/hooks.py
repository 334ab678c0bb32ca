"""MkDocs hooks that bring in the pictures and the changelog, which lie outside `docs/`.

The pages link to them as plain files must, so those links are shortened to suit the site.
"""

import re
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for path in [ROOT / "CHANGELOG.md", *ROOT.glob("assets/*")]:
        name = path.relative_to(ROOT).as_posix()
        files.append(File.generated(config, name, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    return re.sub(r"\.\./(?=assets/|CHANGELOG\.md)|(?<=\]\()docs/", "", markdown)
