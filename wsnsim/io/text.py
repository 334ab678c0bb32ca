"""A user's file, read whole, and its text however it was packed and encoded."""

import codecs
import gzip
import io
import zlib
from dataclasses import dataclass
from pathlib import Path

from wsnsim._core import limits
from wsnsim._core.errors import InputError
from wsnsim._core.format import byte_size

ZIP = b"PK\x03\x04"
_GZIP = b"\x1f\x8b"
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_PACKED = {
    ZIP: "a spreadsheet or a zip archive; save it as plain text",
    b"\xd0\xcf\x11\xe0": "an old or locked spreadsheet; save it as xlsx or CSV",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip",
    b"BZh91AY": "compressed with bzip2; unpack it, or use gzip",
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
            require_small(path.stat().st_size)
            with path.open("rb") as file:
                content = _head(file)
        except InputError:
            raise
        except FileNotFoundError:
            raise InputError("there is no such file; check the path") from None
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or str(error)
            raise InputError(f"it cannot be read ({reason}); name a readable file") from None
        require_small(len(content))  # a pipe has no size until it is read
        return cls(path, content)

    def unpacked(self) -> "InputFile":
        """Return what a gzip file holds, and any other file as it is."""
        if not self.content.startswith(_GZIP):
            return self
        try:
            content = _head(gzip.GzipFile(fileobj=io.BytesIO(self.content)))
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"it is a damaged gzip file ({error}); get it again") from None
        require_small(len(content), "unpacked, it")
        return InputFile(self.path, content)

    def text(self) -> str:
        """Return the text, with "\\n" line ends. What is not Unicode is read as Windows-1252."""
        content = self.unpacked().content
        for magic, fault in _PACKED.items():
            if content.startswith(magic):
                raise InputError(f"it is {fault}")
        try:
            text = content.decode(_encoding(content))
        except UnicodeDecodeError:
            text = content.decode("cp1252", errors="replace")
        if "\0" in text:
            raise InputError("it is not text; save it as plain text in UTF-8")
        if "\r" in text:
            text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
        return text.replace("\ufeff", "").rstrip("\x1a")


def require_small(size: int, subject: str = "it") -> None:
    """Refuse a file, or what it unpacks to, that is past the limit."""
    if size > limits.TEXT_BYTES:
        raise InputError(
            f"{subject} is larger than the limit of {byte_size(limits.TEXT_BYTES)}; check that it "
            "is the right file, or use a part of it"
        )


def _head(file: io.BufferedIOBase) -> bytes:
    """Read to just past the limit. One read would reserve so much, which a memory cap counts."""
    head = io.BytesIO()
    while head.tell() <= limits.TEXT_BYTES and (block := file.read(2**20)):
        head.write(block)
    return head.getvalue()


def _encoding(content: bytes) -> str:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    start = content[:200]
    for zeros, encoding in ((start[1::2], "utf-16-le"), (start[::2], "utf-16-be")):
        if 2 * zeros.count(0) > len(zeros):
            return encoding
    return "utf-8"
