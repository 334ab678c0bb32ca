"""The scenarios that come with wsnsim."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def bundled_files(within: str = "") -> dict[str, Path]:
    """Return the file of each bundled scenario by name, or of each study `within` "studies"."""
    in_wheel = _PACKAGE / "bundled"
    folder = in_wheel if in_wheel.is_dir() else _PACKAGE.parent / "scenarios"
    return {path.stem: path for path in sorted((folder / within).glob("*.toml"))}


def description(path: Path) -> str:
    """Return the comment on a scenario's first line."""
    return path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("#").strip()
