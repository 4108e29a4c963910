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

    def count(self, at_full_size: int) -> int:
        return max(1, round(at_full_size * self.scale))


@dataclass(frozen=True)
class Dataset:
    # Returns the file or a folder of files, and writes it first if it is missing.
    make: Callable[[Storage], Path]
    # For the peers. Field -> str, int, float, ms (since the epoch), or a time's strftime pattern.
    # A `?` after it marks a field that may be null.
    types: dict[str, str]
    # False where a dot is part of a field's name.
    nested: bool = True
    # How JSON events are framed, in DuckDB's words: also `array` or `unstructured`.
    framing: str = "newline_delimited"
    # Some lines are not JSON, and the first field of the question is in all the others.
    broken: bool = False

    def path(self, field: str) -> list[str]:
        return field.split(".") if self.nested else [field]


@dataclass(frozen=True)
class Equals:
    field: str
    text: str


@dataclass(frozen=True)
class Matches:
    field: str
    pattern: str


Test = Equals | Matches


@dataclass(frozen=True)
class Agg:
    out: str
    op: str
    field: str = ""
    # Only for count.
    when: Test | None = None
    # A second field, or a number.
    argument: str | int = ""


@dataclass(frozen=True)
class Workload:
    name: str
    data: Dataset
    keys: tuple[str, ...]
    aggs: tuple[Agg, ...]
    time: str = ""
    every_s: int = 0
    where: Test | None = None
    slide_s: int = 0
    # With a zone, windows are local days.
    zone: str = ""
    # The rows come by this aggregation, descending, and then by their keys.
    rank: str = ""
    limit: int = 0

    def fields(self) -> list[str]:
        """The fields that the question reads."""
        conditions = [self.where, *(agg.when for agg in self.aggs)]
        names = [*self.keys, self.time, *(agg.field for agg in self.aggs)]
        names += [agg.argument for agg in self.aggs if isinstance(agg.argument, str)]
        names += [condition.field for condition in conditions if condition]
        return [name for name in dict.fromkeys(names) if name]
