"""Named arrays as the bytes of an .npz file, with a format number."""

import io
import zipfile
from collections.abc import Mapping

import numpy as np

from wsnsim._core import limits
from wsnsim._core.errors import InputError

FORMAT = 1


def pack(arrays: Mapping[str, np.ndarray]) -> bytes:
    """Return the file that holds `arrays`."""
    file = io.BytesIO()
    np.savez_compressed(file, format=FORMAT, **arrays)  # type: ignore[arg-type]
    return file.getvalue()


def unpack(content: bytes) -> dict[str, np.ndarray]:
    """Return the arrays of a file that `pack` made."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        limits.require_at_most(2 * limits.TEXT_BYTES, size, "it", "bytes", "use a smaller model")
        with np.load(io.BytesIO(content), allow_pickle=False) as stored:
            arrays = dict(stored)
        version = int(arrays.pop("format"))
    except InputError:
        raise
    except Exception:  # zipfile, zlib and NumPy each have their own for a damaged file
        raise InputError(
            "it is not a model that wsnsim stored; pass a wsnsim.LinearModel from Python, or name "
            "the model.npz among a run's inputs"
        ) from None
    if version != FORMAT:
        raise InputError(f"it has format {version}, and only {FORMAT} is known; upgrade wsnsim")
    return arrays
