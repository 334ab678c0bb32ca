"""Streams frames through ffmpeg into a GIF or an MP4, holding one at a time."""

import itertools
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from wsnsim._core.errors import InputError, WsnsimError
from wsnsim.plotting import style
from wsnsim.results.storage.atomic import require_writable, writing
from wsnsim.results.storage.output import protect

Pixels = NDArray[np.uint8]

_LAST_FRAME_SECONDS = 2


def require_video(path: Path, fps: float) -> None:
    """Refuse, before any frame is drawn, a video that could not be written."""
    if path.suffix.lower() not in {".gif", ".mp4"}:
        raise InputError(
            f"{path} is not a type of video that can be written; end it in .gif or .mp4"
        )
    if not 0.1 <= fps <= 50:
        raise InputError(f"`fps` = {fps} is out of range; use 0.1 to 50 frames a second")
    require_writable(path.parent)
    protect(path.parent, [path.name])


def write_video(path: Path, frames: Iterator[Pixels], fps: float) -> None:
    """Encode RGBA `frames`."""
    first = next(frames)
    height, width = first.shape[:2]
    with tempfile.TemporaryDirectory() as scratch, writing(path) as draft:
        command = [_ffmpeg(), "-loglevel", "error", "-f", "rawvideo", "-pixel_format", "rgba"]
        command += ["-video_size", f"{width}x{height}", "-framerate", str(fps), "-i", "pipe:"]
        command += encoding(path, Path(scratch))
        log = Path(scratch) / "log"
        with log.open("wb") as errors:
            encoder = subprocess.Popen(
                [*command, f"file:{draft}"], stdin=subprocess.PIPE, stderr=errors
            )
        assert encoder.stdin is not None
        # If the pipe breaks, ffmpeg has failed, and its log says why.
        with suppress(BrokenPipeError), encoder:
            for frame in itertools.chain([first], frames):
                encoder.stdin.write(frame.data)
        if encoder.returncode != 0:
            raise OSError(f"ffmpeg: {log.read_text(errors='replace').strip()[-300:]}")


def encoding(path: Path, scratch: Path) -> list[str]:
    """Return ffmpeg's options for the type of `path`. They may name a file put in `scratch`."""
    return _gif(scratch) if path.suffix.lower() == ".gif" else _mp4()


def _gif(scratch: Path) -> list[str]:
    (scratch / "palette").write_bytes(_palette().tobytes())
    return [
        *("-f", "rawvideo", "-pixel_format", "rgb24", "-video_size", "16x16"),
        *("-i", f"file:{scratch / 'palette'}", "-filter_complex", "paletteuse=dither=none"),
        *("-final_delay", str(100 * _LAST_FRAME_SECONDS), "-f", "gif"),
    ]


def _palette() -> Pixels:
    """Return the 256 colours of a GIF. They are fixed, so a temperature keeps its colour."""
    fade = np.linspace(0, 1, 7)[1:, None]
    lines = (style.ENSEMBLE_COLOUR, style.NODES_COLOUR, style.MARK_COLOUR, style.HOLDOUT_COLOUR)
    temperatures = style.PALETTES["temperature"]
    colours = [
        temperatures(np.linspace(0, 1, 112))[:, :3],
        (temperatures(np.linspace(0, 1, 24))[:, :3] + 1) / 2,  # under a link
        style.PALETTES["diverging"](np.linspace(0, 1, 69))[:, :3],
        *(1 + fade * (np.array(to_rgb(colour)) - 1) for colour in lines),
        np.linspace((0, 0, 0), (1, 1, 1), 25),
        [to_rgb(style.OFF_SITE_COLOUR), to_rgb(style.OUTAGE_COLOUR)],
    ]
    return np.rint(255 * np.vstack(colours)).astype(np.uint8)


def _mp4() -> list[str]:
    even = "pad=ceil(iw/2)*2:ceil(ih/2)*2:color=white"  # H.264 takes no odd sizes
    hold = f"tpad=stop_mode=clone:stop_duration={_LAST_FRAME_SECONDS}"
    return [
        *("-vf", f"{even},{hold}", "-codec:v", "libx264", "-preset", "veryfast", "-crf", "18"),
        *("-pix_fmt", "yuv420p", "-movflags", "+faststart", "-f", "mp4"),
    ]


def _ffmpeg() -> str:
    try:
        return imageio_ffmpeg.get_ffmpeg_exe()
    except RuntimeError:
        raise WsnsimError(
            "imageio-ffmpeg has no ffmpeg for this system; install ffmpeg and put it on the PATH"
        ) from None
