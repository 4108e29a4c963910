"""A race's results as a Markdown table, an SVG chart, and JSON to add later races to."""

import json
import math
import statistics
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path

WEIR = "weir"


@dataclass(frozen=True)
class Result:
    workload: str
    megabytes: float
    seconds: dict[str, float]

    def lead(self) -> float:
        """How many times as fast as the best peer weir was."""
        return min(s for name, s in self.seconds.items() if name != WEIR) / self.seconds[WEIR]


def summary(results: list[Result]) -> str:
    leads = [result.lead() for result in results]
    return f"worst lead {min(leads):.2f}x, geometric mean {statistics.geometric_mean(leads):.2f}x"


def add_to_file(path: Path, results: list[Result]) -> list[Result]:
    """Returns all the results that the file now holds; a new one replaces its namesake."""
    earlier = [Result(**each) for each in json.loads(path.read_text())] if path.exists() else []
    merged = list({result.workload: result for result in earlier + results}.values())
    path.write_text(json.dumps([asdict(result) for result in merged], indent=1) + "\n")
    return merged


def table_row(cells: list[str]) -> str:
    """Padded, so that a table also reads well as it is printed."""
    return f"| {cells[0]:<16} | " + " | ".join(f"{cell:>10}" for cell in cells[1:]) + " |"


def table_head(names: list[str]) -> str:
    return table_row(names) + "\n" + table_row(["-" * 16, *["-" * 9 + ":"] * (len(names) - 1)])


def race_head(engines: list[str]) -> str:
    return table_head(["seconds", "MB", *engines, *(["lead"] if WEIR in engines else [])])


def race_row(result: Result) -> str:
    cells = [result.workload, f"{result.megabytes:.0f}"]
    cells += [f"{seconds:.3f}" for seconds in result.seconds.values()]
    return table_row(cells + ([f"{result.lead():.1f}x"] if WEIR in result.seconds else []))


def markdown(results: list[Result]) -> str:
    lines = [race_head(list(results[0].seconds)), *map(race_row, results)]
    return "\n".join(lines) + "\n"


COLOURS = {WEIR: "#0b69c7", "DuckDB": "#e0a526", "ClickHouse": "#8c959f", "Polars": "#c9ced4"}
WIDTH, LEFT, SPAN, TOP, BAR, GAP = 760, 130, 500, 64, 11, 14


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def chart(results: list[Result]) -> str:
    """A group of bars for each workload, in GB/s."""
    engines = [name for name in COLOURS if name in results[0].seconds]
    pitch = len(engines) * BAR + GAP
    bottom = TOP + len(results) * pitch
    most = math.ceil(max(r.megabytes / 1000 / min(r.seconds.values()) for r in results))
    parts = [box(0, 0, WIDTH, bottom + 30, "#fff")]
    parts += [text(16, 24, "From the file to the rows, in GB/s of input", 'font-weight="bold"')]
    for index, name in enumerate(engines):
        x = LEFT + 100 * index
        parts += [box(x, 38, 10, 10, COLOURS[name]), text(x + 15, 47, name)]
    for tick in range(0, most + 1, math.ceil(most / 8)):
        x = LEFT + SPAN * tick // most
        parts += [box(x, TOP - 6, 1, bottom - TOP, "#e6e8eb")]
        parts += [text(x, bottom + 10, str(tick), 'text-anchor="middle"')]
    for row, result in enumerate(results):
        y = TOP + row * pitch
        parts += [text(LEFT - 10, y + (pitch - GAP) / 2 + 4, result.workload, 'text-anchor="end"')]
        for index, name in enumerate(engines):
            speed = result.megabytes / 1000 / result.seconds[name]
            width = SPAN * speed / most
            label = f"{speed:.1f}"
            label += f" ({result.lead():.1f}x the best peer)" if name == WEIR else ""
            parts += [box(LEFT, y + index * BAR, width, BAR - 1, COLOURS[name])]
            parts += [text(LEFT + width + 5, y + index * BAR + 9, label, 'font-size="10"')]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 30}" '
        f'width="{WIDTH}" font-family="sans-serif" font-size="12" fill="#1f2328">\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )
