"""The hidden files in which outputs take shape, and clearing away those that a kill has left."""

import os
import platform
import re
import time
import uuid
import zlib
from contextlib import suppress
from pathlib import Path

from wsnsim._core.clock import DAY

_NAME = re.compile(r"\.wsnsim-(?P<host>\w{8})-(?P<process>\d{1,9})-\w{8}\.part")


def new_draft(folder: Path) -> Path:
    """Return an unused path in `folder`, whose name says which process writes to it."""
    return folder / f".wsnsim-{_host()}-{os.getpid()}-{uuid.uuid4().hex[:8]}.part"


def clear_abandoned(folder: Path) -> None:
    """Remove the drafts of processes that have ended."""
    for draft in folder.glob(".wsnsim-*.part"):
        with suppress(OSError):
            if _is_abandoned(draft):
                draft.unlink()


def _is_abandoned(draft: Path) -> bool:
    if not (writer := _NAME.fullmatch(draft.name)):
        return False
    if writer["host"] != _host() or os.name != "posix":  # there is no asking after the process
        return time.time() - draft.stat().st_mtime > DAY
    try:
        os.kill(int(writer["process"]), 0)  # signal 0 only asks
    except ProcessLookupError:
        return True
    return False


def _host() -> str:
    return f"{zlib.crc32(platform.node().encode()):08x}"
