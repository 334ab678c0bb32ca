"""What all results share: showing in a notebook, comparing by content, and saving."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from wsnsim._core.format import user_path
from wsnsim.results.storage.atomic import Content
from wsnsim.results.storage.output import prepare_output, replace_work


class Displayed:
    """A result that a notebook shows as HTML."""

    def _repr_html_(self) -> str | None:
        # The one import that points up the floors. Jupyter asks the object itself for its HTML.
        from wsnsim.plotting.output import as_html

        return as_html(self)


@dataclass(frozen=True, eq=False, repr=False)
class Output(Displayed, ABC):
    """A result that is saved as a folder. Two are equal if their contents are."""

    sources: tuple[Path, ...] = field(default=(), kw_only=True, compare=False)
    """The files that it was computed from, which `save` does not replace."""

    def __eq__(self, other: object) -> bool:
        names = [each.name for each in fields(self) if each.compare]
        return type(other) is type(self) and all(
            _equal(getattr(self, name), getattr(other, name)) for name in names
        )

    def __hash__(self) -> int:
        return hash(type(self))

    def save(self, out: str | Path, *, force: bool = False) -> None:
        """Write the data files into a folder. `wsnsim.plot` adds the pictures.

        Parameters
        ----------
        out : str or Path
            A folder that is new or empty, or that holds this very work.
        force : bool
            Replace other work that wsnsim wrote there. No file of yours is ever replaced.
        """
        folder, files = user_path(out), self._files()
        is_same = self._is_in(folder)
        prepare_output(folder, files, self.sources, force=force or is_same)
        replace_work(folder, files, lambda _: is_same)

    @abstractmethod
    def _files(self) -> Mapping[str, Content]:
        """Return the data files, by their paths in the folder."""

    @abstractmethod
    def _is_in(self, folder: Path) -> bool:
        """Say whether `folder` already holds this work, so that its pictures still apply."""


def _equal(first: Any, second: Any) -> bool:
    if not hasattr(first, "equals"):
        return first == second
    # A table without rows loses the types of its columns on the disk.
    return first.equals(second) or len(first) == len(second) == 0
