"""What a workload is: an input, and a question that every engine can be asked."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Storage:
    """Where inputs come from and go to."""

    folder: Path
    scale: float
    samples: Path | None = None


@dataclass(frozen=True)
class Dataset:
    # Returns the file, and writes it first if it is missing.
    make: Callable[[Storage], Path]
    # For the peers. Field -> str, int, float, ms (since the epoch), or a time's strftime pattern.
    # A `?` after it marks a field that may be null.
    types: dict[str, str]
    # False where a dot is part of a field's name.
    nested: bool = True

    def path(self, field: str) -> list[str]:
        return field.split(".") if self.nested else [field]


@dataclass(frozen=True)
class Equals:
    field: str
    text: str


@dataclass(frozen=True)
class Agg:
    out: str
    op: str
    field: str = ""
    when: Equals | None = None


@dataclass(frozen=True)
class Workload:
    name: str
    data: Dataset
    keys: tuple[str, ...]
    aggs: tuple[Agg, ...]
    time: str = ""
    every_s: int = 0
    where: Equals | None = None

    def fields(self) -> list[str]:
        """The fields that the question reads."""
        conditions = [self.where, *(agg.when for agg in self.aggs)]
        names = [*self.keys, self.time, *(agg.field for agg in self.aggs)]
        names += [condition.field for condition in conditions if condition]
        return [name for name in dict.fromkeys(names) if name]
