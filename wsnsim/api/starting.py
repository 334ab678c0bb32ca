"""The first scenario of a project."""

from wsnsim.scenario.bundled import bundled_files


def bundled_project(name: str) -> tuple[bytes, dict[str, bytes]]:
    """Return a bundled scenario as it is written, and the files in its folder of that name."""
    path = bundled_files()[name]
    inputs = sorted(path.with_suffix("").glob("*"))
    return path.read_bytes(), {file.name: file.read_bytes() for file in inputs}
