"""A user's file, read whole, and its text in whichever encoding it was saved."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

from wsnsim.base import limits
from wsnsim.base.errors import InputError
from wsnsim.base.wording import byte_size

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_PACKED = {
    b"PK\x03\x04": "a spreadsheet or a zip archive",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    b"\x1f\x8b": "compressed",
}


@dataclass(frozen=True)
class InputFile:
    """A file as it was when it was read."""

    path: Path
    content: bytes

    @classmethod
    def read(cls, path: Path) -> "InputFile":
        """Read the file at `path`. Errors leave it to the caller to name the file."""
        try:
            with path.open("rb") as file:
                content = file.read(limits.TEXT_BYTES + 1)
        except FileNotFoundError:
            raise InputError("there is no such file; check the path") from None
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or str(error)
            raise InputError(f"it cannot be read ({reason}); name a readable file") from None
        if len(content) > limits.TEXT_BYTES:
            limit = byte_size(limits.TEXT_BYTES)
            raise InputError(
                f"it is larger than the limit of {limit}; check that it is the right file"
            )
        return cls(path, content)

    def text(self) -> str:
        """Return the text, with "\\n" line ends. What is not Unicode is read as Windows-1252."""
        for magic, kind in _PACKED.items():
            if self.content.startswith(magic):
                raise InputError(f"it is {kind}; save it as plain text")
        try:
            text = self.content.decode(_encoding(self.content))
        except UnicodeDecodeError:
            text = self.content.decode("cp1252", errors="replace")
        if "\0" in text:
            raise InputError("it is not text; save it as plain text in UTF-8")
        return re.sub(r"\r+\n|\r", "\n", text.replace("\ufeff", "")).rstrip("\x1a")


def _encoding(content: bytes) -> str:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    start = content[:200]
    for zeros, encoding in ((start[1::2], "utf-16-le"), (start[::2], "utf-16-be")):
        if 2 * zeros.count(0) > len(zeros):
            return encoding
    return "utf-8"
