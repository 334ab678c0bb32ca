"""Tells wsnsim's files by their content where no list names them, as in a folder of format 1.

A name alone is never enough. The summary of a piece of work vouches for the tables that such work
has, and a picture or a scenario beside it must also look like ours.
"""

import json
import tomllib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

SUMMARIES = ("summary.json", "design.json", "prediction.json", "sweep.json", "reproduction.json")

_MARKS = {
    ".png": b"Matplotlib",
    ".pdf": b"Matplotlib",
    ".svg": b"Matplotlib",
    ".gif": b"GIF89a",
    ".html": " · wsnsim</title>".encode(),
}
_TITLES = (b"# Every setting of a run, as used.", b"# The scenario of a plan.")


def recognised(folder: Path, summaries: Collection[str]) -> set[str]:
    """Return the names in `folder` that these of its `summaries` vouch for. Some may be absent."""
    names = {name for summary in summaries for name in _vouched(folder, summary)}
    return {name for name in names if looks_drawn(folder / name) or Path(name).suffix not in _MARKS}


def looks_drawn(file: Path) -> bool:
    """Say whether a picture or a page has the mark of the program that draws ours."""
    return file.suffix in _MARKS and _MARKS[file.suffix] in _content(file)


def is_model(file: Path) -> bool:
    """Say whether `file` is a model that wsnsim learnt."""
    return {"fingerprint", "matern"} <= _stored(file).keys()


def is_map(folder: Path) -> bool:
    """Say whether `folder` holds a mapped log."""
    return _stored(folder / "summary.json").get("kind") == "map"


def _vouched(folder: Path, name: str) -> Iterator[str]:
    match name, _stored(folder / name):
        case "summary.json", {"stop_reason": _}:
            yield from (name, "result.nc", "nodes.csv", "convergence.gif", "report.html")
            yield from _figures("overview", "snapshots", "network")
            yield from _scenario(folder)
            record = _table(folder / "scenario.toml").get("record")
            for key, stream in ("trace", "trace.csv"), ("pcap", "frames.pcap"):
                if isinstance(record, dict) and record.get(key):
                    yield stream
        case "summary.json", {"kind": "map"}:
            yield from (name, "result.nc", "nodes.csv", "model.json", "model-variogram.png")
            yield from ("map.gif", *_figures("overview"))
        case "summary.json", {"inside_intervals": _}:
            yield from (name, "fit.png")
            yield from _tables("coefficients", "convergence", "residuals", "groups")
        case "design.json", {"question": _, "crs": crs, "format": stored_format}:
            yield from (name, "positions.csv", "uncertainty.nc", *_scenario(folder))
            yield from ("plan.png", "budget.png", "report.html")
            yield from ["positions.geojson"] * bool(crs) + ["links.csv"] * (stored_format != 1)
        case "prediction.json", {"bounds": _}:
            yield from (name, "prediction.csv", "prediction.png")
        case "sweep.json", {"cases": list(cases)}:
            yield from (name, "runs.jsonl", ".lock", "report.html")
            yield from (*_tables("runs", "summary", "curves"), *_figures("curves", "summary"))
            for number in range(1, len(cases) + 1):
                yield from _case(folder, f"cases/{number}")
        case "reproduction.json", {"seeds": dict(studies)}:
            yield from (name, "report.html", "lemma-2.png", *_tables("claims", "points"))
            yield from (f"figure-{number}.png" for number in (1, 2, 3, 4))
            yield from ["table-1.csv"] * looks_drawn(folder / "figure-3.png")
            yield from (f"studies/{study}/" for study in studies)


def _figures(*stems: str) -> list[str]:
    return [f"{stem}.{kind}" for stem in stems for kind in ("png", "pdf", "svg")]


def _tables(*stems: str) -> list[str]:
    return [f"{stem}.csv" for stem in stems]


def _scenario(folder: Path) -> Iterator[str]:
    """Yield the scenario of a run or a plan, and the copies of the files that it names."""
    if _content(folder / "scenario.toml").startswith(_TITLES):
        table = _table(folder / "scenario.toml")
        yield from ("scenario.toml", *(f"inputs/{module}" for module in _module(table)))
        yield from (text for text in _texts(table) if text.startswith("inputs/"))


def _case(folder: Path, case: str) -> Iterator[str]:
    table = _table(folder / case / "scenario.toml")
    yield from (f"{case}/{name}" for name in ("scenario.toml", *_module(table)))
    yield from (f"cases{text[2:]}" for text in _texts(table) if text.startswith("../inputs/"))


def _module(table: dict[str, Any]) -> list[str]:
    """Return the name of the file of the user's own protocol, if the scenario has one."""
    match table:
        case {"protocol": {"kind": str(kind)}} if ":" in kind:
            return [f"{kind.partition(':')[0]}.py"]
    return []


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts(member)


def _stored(file: Path) -> dict[str, Any]:
    """Return what a JSON file of ours holds, and nothing for any other file."""
    try:
        content = json.loads(_content(file)) if _content(file, 1) == b"{" else {}
    except (ValueError, RecursionError):
        return {}
    return content if {"format", "version"} <= content.keys() else {}


def _table(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(_content(file).decode())
    except (ValueError, RecursionError):
        return {}


def _content(file: Path, size: int = -1) -> bytes:
    try:
        if not file.is_file():  # a pipe would block
            return b""
        with file.open("rb") as opened:
            return opened.read(size)
    except (OSError, ValueError):
        return b""
