"""Pictures, judged by their pixels."""

from pathlib import Path

import imageio_ffmpeg
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.axes import Axes
from PIL import Image, ImageSequence
from support import Idle, at, run, run_quietly

import wsnsim
from wsnsim.plotting.animation import blit_frames, run_animation, write_video
from wsnsim.plotting.figures.run import overview, snapshots
from wsnsim.plotting.style import house_style, use_log_y
from wsnsim.results.runs.estimates import estimates_of


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.mark.slow
def test_a_hot_spot_reads_hot_and_is_drawn_where_it_is():
    read = {}

    class Thermometer(Idle):
        def start(self):
            nearest = np.linalg.norm(self.node.facts.cells - self.node.position, axis=1).argmin()
            read[self.node.id] = self.node.sensor.read()[nearest]

    field = {"sd": 0, "sources": [{"x": 25, "y": 2, "peak": 80, "slope": 15}]}
    site = {"width": 30, "height": 10}
    scenario = at({"hot": (25, 2), "cold": (5, 8)}, 30, site=site, field=field)
    result = run({"protocol.kind": Thermometer}, base=scenario)
    assert read["hot"] > 65 > 21 > read["cold"]

    ax = wsnsim.draw_map(result, "truth")
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[..., :3].sum(axis=2)
    left, bottom, right, top = np.rint(ax.get_window_extent().extents).astype(int)
    panel = pixels[len(pixels) - top + 3 : len(pixels) - bottom - 3, left + 3 : right - 3]
    rows, columns = np.nonzero(panel == panel.max())
    assert columns.mean() / panel.shape[1] == pytest.approx(25 / 30, abs=0.02)
    assert rows.mean() / panel.shape[0] == pytest.approx(8 / 10, abs=0.04)


@pytest.mark.slow
def test_maps_share_one_scale_and_carry_units():
    result = run({"field.unit": "degF", "record.snapshots": [1, 5, 20]})
    figures = overview(result), snapshots(result, result.data.recorded_node.item())
    images = [image for figure in figures for ax in figure.axes for image in ax.images]
    scales = [image.get_clim() for image in images if image.get_cmap().name == "inferno"]
    assert len(scales) == 5 and len(set(scales)) == 1
    labels = {ax.get_ylabel() for ax in figures[0].findobj(Axes)}
    assert labels == {"y (m)", "temperature (°F)", "estimate − truth (°F)", "error (°F)"}
    shown = [ax.images[0].get_array() for ax in figures[1].axes if ax.images]
    np.testing.assert_array_equal(shown, result.data.node_estimate.sel(frame_time=[1, 5, 20])[:, 0])


def test_panels_draw_on_the_axes_given():
    result = run()
    left, right = plt.subplots(1, 2)[1]
    assert wsnsim.draw_map(result, "error", time=7.1, ax=left) is left
    assert wsnsim.draw_error(result, ax=right) is right
    expected = result.data.estimate.sel(time=7) - result.data.truth
    np.testing.assert_array_equal(left.images[0].get_array(), expected)
    assert right.lines[0].get_ydata()[-1] == result.summary["ensemble_error"]


def test_frames_crowd_into_the_early_phase():
    times = run({"duration": 2000, "record": {}}).data.frame_time.values
    assert (times[0], times[-1]) == (0, 2000)
    assert (times <= 10).sum() >= 15 and (times > 200).sum() >= 15


@pytest.mark.slow
def test_a_gif_keeps_one_colour_scale_throughout():
    result = run({"record.frames": 25, "duration": 100})
    with Image.open(wsnsim.animate(result, "a.gif")) as gif:
        frames = np.array([np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)])
    assert len(frames) == result.data.frame_time.size
    height, width = frames.shape[1:3]
    moving = (frames != frames[0]).any(axis=(0, 3))
    assert not moving[: height // 2, : int(0.49 * width)].any()  # the truth, and its colour bar
    assert not moving[: height // 2, int(0.92 * width) :].any()  # the estimate's colour bar
    assert moving[: height // 2, width // 2 :].mean() > 0.3
    assert moving[height // 2 :, : width // 2].mean() > 0.3
    assert moving[height // 2 :, width // 2 :].any()


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys",
    [
        {"site": {"outline": "POLYGON((0 0, 4.4 0, 4.4 1.2, 2 1.2, 2 3.3, 0 3.3, 0 0))"}},
        {"site.cell": 0.01, "field.correlation_length": 0.5, "field.daily_amplitude": 3},
    ],
    ids=["cells off the site and past its bounds", "more cells than pixels, and a moving truth"],
)
def test_a_frame_is_what_matplotlib_draws_of_the_whole_figure(keys):
    result = run(keys | {"duration": 2, "record.frames": 2})
    with house_style():
        ours, theirs = (run_animation(result, estimates_of(result, None), 60) for _ in range(2))
        for index, frame in enumerate(blit_frames(ours, wsnsim.Monitor())):
            theirs.show(index)
            theirs.figure.canvas.draw()
            differs = np.abs(frame - np.array(theirs.figure.canvas.buffer_rgba(), int)) > 8
            # A pixel whose centre is on the very edge of a cell may go to either side.
            assert differs.any(axis=2).mean() < 0.003
    assert index == result.data.frame_time.size - 1


@pytest.mark.slow
def test_a_plan_or_a_scenario_is_told_from_its_run():
    Path("plan").mkdir()
    Path("plan/design.json").touch()
    for path, kind in ("plan", "plan"), ("office", "scenario"), (wsnsim.new("mine"), "scenario"):
        with pytest.raises(wsnsim.InputError, match=f"is a {kind}, .*`wsnsim run {path}`"):
            wsnsim.animate(path, "a.gif")
    run(out="office")
    assert wsnsim.load_result("office").summary["nodes"] == 8


@pytest.mark.slow
def test_an_mp4_of_one_node_plays():
    result = run({"record.nodes": [3]})
    reader = imageio_ffmpeg.read_frames(
        str(wsnsim.animate(result, "-node: 3.MP4", node=3).absolute())
    )
    assert next(reader)["codec"] == "h264"
    assert len(list(reader)) >= result.data.frame_time.size


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo Unknown encoder >&2; exit 8", r"failed with status 8 \(Unknown encoder\); install"),
        ("echo No space left on device >&2; exit 1", "No space left on device.; make room"),
        ("kill -9 $$", "was stopped by signal 9; install"),
        ("exit 0", "wrote nothing; install"),
        (None, r"cannot be run \(No such file or directory\); install"),
    ],
)
def test_a_failed_ffmpeg_gives_its_cause_and_leaves_the_old_file(script, cause, monkeypatch):
    write_video(Path("a.gif"), iter(np.zeros((2, 300, 300, 4), np.uint8)), 5)
    if script:
        Path("ffmpeg").write_text(f"#!/bin/sh\n{script}\n")
        Path("ffmpeg").chmod(0o755)
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", str(Path("ffmpeg").absolute()))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(wsnsim.WsnsimError, match=cause):
        write_video(Path("a.gif"), iter(np.ones((2, 300, 300, 4), np.uint8)), 5)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.slow
def test_a_run_without_ffmpeg_keeps_its_data_and_figures(monkeypatch):
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", "nowhere")
    with pytest.raises(wsnsim.WsnsimError, match="nowhere cannot be run") as caught:
        run(out="out", plots=True)
    assert "the data is saved in out" in caught.value.__notes__[0]
    assert wsnsim.load_result("out").summary["stop_reason"] == "completed"
    assert len([*Path("out").glob("*.png")]) == 3 and not Path("out/convergence.gif").exists()


def test_odd_pixel_sizes_are_made_even():
    write_video(Path("odd.mp4"), iter(np.zeros((2, 33, 51, 4), np.uint8)), 5)
    reader = imageio_ffmpeg.read_frames("odd.mp4")
    assert next(reader)["size"] == (52, 34)
    reader.close()


@pytest.mark.parametrize(
    ("out", "options", "complaint"),
    [
        ("a.avi", {}, r"end it in \.gif or \.mp4"),
        ("file/a.gif", {}, "not a folder that can be written to"),
        ("a.gif", {"fps": float("nan")}, "`fps` = nan is out of range"),
        ("a.gif", {"node": 99}, "no node has the id 99"),
        ("a.gif", {"node": 2}, r"were not recorded, only those of 3; .*record\.nodes"),
    ],
)
def test_an_impossible_animation_is_refused(out, options, complaint):
    Path("file").touch()
    with pytest.raises(wsnsim.InputError, match=complaint):
        wsnsim.animate(run({"record.nodes": [3]}), out, **options)
    assert [path.name for path in Path().iterdir()] == ["file"]


@pytest.mark.slow
def test_an_id_is_not_read_as_mathematics():
    result = run(out="out", base=at({r"$\nope$": (0, 0)}, 1, record={"frames": 2}), plots=True)
    wsnsim.animate(result, "a.gif", node=r"$\nope$")
    assert r"Node $\nope$" in wsnsim.plot(result, "out", format="svg")[1].read_text()


def assert_bars_fit_and_nothing_is_empty(figure):
    images = [image for ax in figure.axes for image in ax.images if image.colorbar]
    for image in images:
        bar = image.colorbar.outline.get_window_extent()
        assert bar.intervaly == pytest.approx(image.axes.bbox.intervaly, abs=3)
    assert images
    figure.canvas.draw()
    ink = (np.asarray(figure.canvas.buffer_rgba()) < 250).any(axis=2)
    for lines in ink.any(axis=0), ink.any(axis=1):
        assert not lines[[0, -1]].any()  # nothing is cut off
        assert np.diff(np.flatnonzero(np.r_[True, lines, True])).max() < 0.6 * figure.dpi


@pytest.mark.slow
@pytest.mark.parametrize(("width", "height"), [(6, 40), (4, 100), (300, 3), (20, 12)])
def test_a_long_thin_site_keeps_its_titles_apart_and_its_maps_wide(width, height):
    site = {"width": width, "height": height, "cell": 1}
    result = run_quietly(
        {"site": site, "nodes.connected": False, "record.snapshots": [1, 2, 5, 20]}
    )
    with house_style():
        for figure in overview(result), snapshots(result, None):
            figure.draw_without_rendering()
            assert_bars_fit_and_nothing_is_empty(figure)
            panels = [ax for ax in figure.axes if ax.images]
            titles = [ax.title.get_window_extent() for ax in panels]
            assert all(title.count_overlaps(titles) == 1 for title in titles)
            assert all(0 <= title.x0 < title.x1 <= figure.bbox.x1 for title in titles)
            assert min(min(ax.get_window_extent().size) for ax in panels) > 0.5 * figure.dpi


@pytest.mark.slow
def test_a_flat_field_known_exactly_can_be_drawn():
    keys = {"field.sd": 0, "protocol.kind": Idle, "record.nodes": []}
    assert run_quietly(keys, "out", plots=True).summary["ensemble_error"] == 0
    assert Path("out/snapshots.png").exists()


@pytest.mark.parametrize(
    ("limits", "labels"),
    [
        ((0.008, 200), {"0.01", "0.1", "1", "10", "100"}),
        ((0.9, 3.1), {"1", "2", "3"}),
        ((1e-6, 0.01), {r"$\mathdefault{10^{-6}}$", r"$\mathdefault{10^{-2}}$"}),
    ],
)
def test_a_log_axis_has_plain_numbers_unless_some_are_long(limits, labels):
    ax = plt.subplots()[1]
    use_log_y(ax)
    ax.set_ylim(limits)
    assert labels <= {text.get_text() for text in ax.get_yticklabels(which="both")}
