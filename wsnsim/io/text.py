"""A user's file, read whole, and its text however it was packed and encoded."""

import gzip
import hashlib
import io
import math
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from wsnsim._core import limits
from wsnsim._core.confinement import require_readable
from wsnsim._core.errors import InputError
from wsnsim._core.format import byte_size, shortened

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""UTF-16 needs its byte-order mark."""


@dataclass(frozen=True)
class InputFile:
    """A file as it was when it was read."""

    path: Path
    content: bytes
    parts: tuple["InputFile", ...] = ()
    """The files that it stands for: itself without any `choice`, and then its side files."""

    @classmethod
    def read(cls, path: Path) -> "InputFile":
        """Read the file at `path`. Errors leave it to the caller to name the file."""
        require_readable(path)
        try:
            require_small(path.stat().st_size)
            with path.open("rb") as file:
                return cls(path, _read_bounded(file, "it"))
        except InputError:
            raise
        except FileNotFoundError:
            raise InputError("there is no such file; check the path") from None
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or str(error)
            raise InputError(f"it cannot be read ({reason}); name a readable file") from None

    @property
    def is_zip(self) -> bool:
        """Whether it is a zip archive, as a workbook is."""
        return self.content.startswith(b"PK\x03\x04")

    @property
    def on_disk(self) -> tuple["InputFile", ...]:
        """The files to copy or hash for it."""
        return self.parts or (self,)

    @property
    def choice(self) -> str:
        """What follows the # in a name such as plan.dxf#WALLS."""
        return self.path.name.removeprefix(self.on_disk[0].path.name)[1:]

    @property
    def sha256(self) -> str:
        """The hash of its content."""
        return hashlib.sha256(self.content).hexdigest()

    @property
    def digest(self) -> str:
        """The hash of all that decides how it is read: its side files and its `choice` too."""
        rest = "".join([self.choice, *(part.sha256 for part in self.parts[1:])])
        return hashlib.sha256(self.content + rest.encode()).hexdigest()

    def members(self) -> list["InputFile"]:
        """Return the files in a zip archive. Together they are held to the limit of one file."""
        try:
            with zipfile.ZipFile(io.BytesIO(self.content)) as archive:
                parts = [part for part in archive.infolist() if not part.is_dir()]
                require_small(sum(part.file_size for part in parts), "unpacked, it")
                # The sizes may lie, and only a read of a stated size unpacks no more than that.
                return [
                    InputFile(self.path / p.filename.lstrip("/"), archive.open(p).read(p.file_size))
                    for p in parts
                ]
        except (zipfile.BadZipFile, OSError, EOFError, RuntimeError, zlib.error) as error:
            fault = f"it is a damaged zip archive or spreadsheet ({shortened(str(error))})"
            raise InputError(f"{fault}; unpack it yourself, or get it again") from None

    def unpack(self) -> "InputFile":
        """Return what a gzip file holds, and any other file as it is."""
        if not self.content.startswith(b"\x1f\x8b"):
            return self
        try:
            file = gzip.GzipFile(fileobj=io.BytesIO(self.content))
            return InputFile(self.path, _read_bounded(file, "unpacked, it"))
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"it is a damaged gzip file ({error}); get it again") from None

    def text(self, remedy: str = "save it as plain text in UTF-8") -> str:
        """Return the text, with "\\n" line ends. A file that is not text is refused."""
        from charset_normalizer import from_bytes

        # Its measure of how much text looks like prose misjudges tables, so it sees one letter.
        content = self.unpack().content
        match = from_bytes(
            content, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS
        )
        if not match or "\0" in (text := str(match.best())):
            raise InputError(f"it is not text in a known encoding; {remedy}")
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


def _read_bounded(file: io.BufferedIOBase, subject: str) -> bytes:
    """Read in blocks. One read up to the limit would reserve so much, which a memory cap counts."""
    content = io.BytesIO()
    while block := file.read(2**20):
        content.write(block)
        require_small(content.tell(), subject)
    return content.getvalue()
