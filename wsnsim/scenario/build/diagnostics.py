"""What there is to say of how a scenario was taken."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Diagnostics:
    """Lines that are gathered while a scenario is built, and said once it is sound."""

    inferred: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, key: str, reading: Any) -> None:
        """Keep what a reader had to say of the file that `key` names."""
        self.inferred += [f"{key}: {line}" for line in getattr(reading, "inferred", ())]
        self.warnings += [f"{key}: {line}" for line in getattr(reading, "warnings", ())]
