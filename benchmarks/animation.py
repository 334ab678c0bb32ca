"""The CPU for a frame of `paper-field`'s animation, against FuncAnimation, and its memory.

    python benchmarks/animation.py [--rounds 3]

The baseline redraws the very same figure. It is given every saving short of blitting, which
`FuncAnimation.save` does not use: the layout is fixed, the artists are updated in place, and each
frame is drawn once. Its pixels go to the same ffmpeg with the same options. Each side is timed as a
whole, with building the figure and with ffmpeg, and the figure is the median of the rounds' ratios.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import imageio_ffmpeg
import matplotlib
import psutil
from matplotlib.animation import FFMpegWriter, FuncAnimation

import wsnsim
from wsnsim.plotting import animation, style
from wsnsim.results.runs.estimates import estimates_of

FPS = 8
FEW_FRAMES, MANY_FRAMES = 100, 1_000


class SameEncoder(FFMpegWriter):
    def __init__(self, options: list[str]) -> None:
        super().__init__(FPS)
        self.options = options

    @property
    def output_args(self) -> list[str]:
        return [*self.options, "-y", str(self.outfile)]


def redraw(result: wsnsim.Result, path: Path) -> None:
    with style.house_style():
        matplotlib.rcParams["animation.ffmpeg_path"] = imageio_ffmpeg.get_ffmpeg_exe()
        dpi = animation.DPI[path.suffix]
        spec = animation.run_animation(result, estimates_of(result, None), dpi)
        # Otherwise `save` would draw each frame for the screen as well as for the file.
        spec.figure.canvas.draw_idle = lambda: None
        writer = SameEncoder(animation.encoding(path, path.parent))
        FuncAnimation(spec.figure, spec.show, spec.length).save(path, writer, dpi=dpi)


def blit(result: wsnsim.Result, path: Path) -> None:
    wsnsim.animate(result, path, fps=FPS, progress=False)


def cpu_seconds(save: Callable[..., None], result: wsnsim.Result, path: Path) -> float:
    """Return the CPU of this process and of ffmpeg."""
    before = os.times()
    path.unlink(missing_ok=True)  # wsnsim would not replace the file of the other side
    save(result, path)
    return sum(os.times()[:4]) - sum(before[:4])


def compare(result: wsnsim.Result, path: Path, rounds: int) -> None:
    frames = result.data.sizes["frame_time"]
    blit(result, path)  # loads the fonts
    pairs = [[cpu_seconds(save, result, path) for save in (redraw, blit)] for _ in range(rounds)]
    theirs, ours = (1000 * statistics.median(side) / frames for side in zip(*pairs, strict=True))
    ratio = statistics.median(redrawn / blitted for redrawn, blitted in pairs)
    print(
        f"{path.suffix}, {frames} frames: a frame takes {ours:.1f} ms, and {theirs:.1f} ms with "
        f"FuncAnimation; that is {ratio:.1f} times cheaper.",
        flush=True,
    )


def peak_megabytes(run: Path, path: Path) -> tuple[float, float]:
    """Return the peak memory of `wsnsim animate`, and that of its ffmpeg."""
    command = psutil.Popen(
        [sys.executable, "-m", "wsnsim", "animate", run, "--out", path], stdout=subprocess.DEVNULL
    )
    own = encoder = 0
    while command.poll() is None:
        try:
            own = max(own, command.memory_info().rss)
            for child in command.children():
                if "ffmpeg" in child.name():
                    encoder = max(encoder, child.memory_info().rss)
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.05)
    if command.returncode:
        raise SystemExit(command.returncode)
    return own / 1e6, encoder / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds

    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch) / f"animation{suffix}" for suffix in animation.DPI]
        result = wsnsim.run("paper-field", progress=False)
        for path in paths:
            compare(result, path, rounds)

        runs = {}
        for wanted in FEW_FRAMES, MANY_FRAMES:
            keys, out = {"duration": 200, "record.frames": wanted}, Path(scratch) / str(wanted)
            data = wsnsim.run("paper-field", out, overrides=keys, plots=False, progress=False).data
            runs[out] = f"{data.sizes['frame_time']:,} frames, {data.nbytes / 1e6:.0f} MB of data"
        for path in paths:
            for out, size in runs.items():
                own, encoder = peak_megabytes(out, path)
                print(f"{path.suffix}, {size}: peaks at {own:.0f} MB, and ffmpeg at {encoder:.0f}.")


if __name__ == "__main__":
    main()
