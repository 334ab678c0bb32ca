"""Paths as users type them."""

import os
from pathlib import Path


def user_path(path: str | os.PathLike[str]) -> Path:
    """Return `path` with any ~ expanded. Unlike Path's own, it takes an unknown user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
