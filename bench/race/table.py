"""Times each feature on a small and a large input, beside the best peer, and checks the answers.

Results gather in a file. A row's peers are timed only if the file lacks them, or with --peers.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import command_rows
import host_rows
import pipeline_rows
from contest import PLAIN, Contest, Row, Runner, Stage
from model import Storage

SECTIONS: dict[str, dict[str, Row]] = {
    "inputs": command_rows.INPUTS,
    "aggregations": command_rows.AGGREGATIONS,
    "grouping": command_rows.GROUPING,
    "state": command_rows.STATE,
    "outputs": command_rows.OUTPUTS,
    "pipelines": pipeline_rows.PIPELINES,
    "hosts": host_rows.HOSTS,
}
ROWS = {name: row for section in SECTIONS.values() for name, row in section.items()}
SMALL = 0.004


@dataclass(frozen=True)
class Timing:
    megabytes: float
    seconds: float
    peak_mib: float
    rivals: dict[str, float]

    def rival(self) -> str:
        return min(self.rivals, key=self.rivals.__getitem__)

    def lead(self) -> float:
        return self.rivals[self.rival()] / self.seconds

    def cells(self) -> list[str]:
        if not self.rivals:
            return [f"{self.seconds * 1000:.0f}", "", ""]
        lead = f"{self.lead():.0%}" if self.rival() == PLAIN else f"{self.lead():.1f}x"
        theirs = f"{self.rival()} {self.rivals[self.rival()] * 1000:.0f}"
        return [f"{self.seconds * 1000:.0f}", theirs, lead]


class Results:
    """Timings by row and scale."""

    def __init__(self, path: Path) -> None:
        self.path = path
        saved = json.loads(path.read_text()) if path.exists() else {}
        self.timings = {key: Timing(**timing) for key, timing in saved.items()}

    def get(self, name: str, scale: float) -> Timing | None:
        return self.timings.get(f"{name} {scale:g}")

    def put(self, name: str, scale: float, timing: Timing) -> None:
        self.timings[f"{name} {scale:g}"] = timing
        saved = {key: asdict(each) for key, each in self.timings.items()}
        self.path.write_text(json.dumps(saved, indent=1) + "\n")


class WrongAnswerError(Exception):
    pass


def best_of(
    runs: int, name: str, run: Runner, right: Callable[[Path], bool] | None, out: Path
) -> float:
    """Each run has a new folder for `out`'s name. The first one's answer is checked."""
    seconds: list[float] = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory(dir=out.parent) as folder:
            seconds.append(run(Path(folder, out.name)))
            if right and len(seconds) == 1 and not right(Path(folder, out.name)):
                raise WrongAnswerError(name)
    return min(seconds)


def time_rivals(contest: Contest, out: Path, runs: int) -> dict[str, float]:
    """Each runs once, and those near the best get the other runs."""
    right = contest.rivals_right or contest.right
    once = {name: best_of(1, name, run, right, out) for name, run in contest.rivals.items()}
    near = [name for name in once if runs > 1 and once[name] < 1.3 * min(once.values())]
    again = {name: best_of(runs - 1, name, contest.rivals[name], None, out) for name in near}
    return {name: min(seconds, again.get(name, seconds)) for name, seconds in once.items()}


def measure(stage: Stage, row: Row, runs: int, rivals: dict[str, float] | None) -> Timing:
    """`rivals` are the times to compare with, or None to measure them."""
    contest, folder = row(stage), stage.storage.folder
    out = folder / f"out{contest.suffix}"
    seconds = best_of(runs, "weir", contest.ours, contest.right, out)
    peak_mib = stage.peak_kib / 1024
    if rivals is None or PLAIN in rivals:
        rivals = time_rivals(contest, out, runs)
    files = contest.source.iterdir() if contest.source.is_dir() else [contest.source]
    return Timing(sum(file.stat().st_size for file in files) / 1e6, seconds, peak_mib, rivals)


HEAD = ["row", "small: ms", "peer, ms", "lead", "large: MB", "ms", "peer, ms", "lead", "MiB"]
WIDTHS = [22, 9, 14, 6, 9, 6, 16, 6, 5]


def line(cells: list[str]) -> str:
    padded = [cells[0].ljust(WIDTHS[0]), *map(str.rjust, cells[1:], WIDTHS[1:])]
    return f"| {' | '.join(padded)} |"


def head() -> str:
    return f"{line(HEAD)}\n{line(['-' * WIDTHS[0], *('-' * (n - 1) + ':' for n in WIDTHS[1:])])}"


def table_row(name: str, results: Results, scale: float) -> str:
    small, large = results.get(name, SMALL), results.get(name, scale)
    cells = [name, *(small.cells() if small else [""] * 3)]
    if large:
        cells += [f"{large.megabytes:.0f}", *large.cells(), f"{large.peak_mib:.0f}"]
    return line(cells + [""] * (len(HEAD) - len(cells)))


def worst(names: list[str], results: Results, scale: float) -> str:
    timings = {name: timing for name in names if (timing := results.get(name, scale))}
    timings = {name: timing for name, timing in timings.items() if timing.rivals}
    leads = sorted((t.lead(), name) for name, t in timings.items() if t.rival() != PLAIN)
    return "smallest leads: " + ", ".join(f"{name} {lead:.2f}x" for lead, name in leads[:5])


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name}: {' '.join(rows)}" for name, rows in SECTIONS.items())
    parser = argparse.ArgumentParser(
        prog="run.sh table",
        description=__doc__,
        epilog=f"sections and their rows:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", help="sections or rows (default: all)")
    add("--weir", type=Path, default=Path("build/weir"), help="the binary (default: %(default)s)")
    add("--scale", type=float, default=1.0, help="the large input's size; 1 is about 240 MB")
    add("--only", choices=("small", "large"), help="leave out the other input")
    add("--runs", type=int, default=3)
    add("--folder", type=Path, default=Path(tempfile.gettempdir(), "table"), help="keeps inputs")
    add("--results", type=Path, help="the results file (default: results.json in --folder)")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--peers", action="store_true", help="time the peers again")
    mode("--alone", action="store_true", help="time only weir, to see how it grows with --scale")
    mode("--prepare", action="store_true", help="only write the inputs and the expected answers")
    mode("--show", action="store_true", help="only print what the results file holds")
    return parser.parse_args()


def chosen(names: list[str]) -> list[str]:
    for name in names:
        if name not in SECTIONS | ROWS:
            raise SystemExit(f"{name}: no such section or row; --help lists them")
    return [row for name in names or SECTIONS for row in SECTIONS.get(name, [name])]


def main() -> int:
    args = parse_arguments()
    folder = args.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    results = Results(args.results or folder / "results.json")
    sizes = {"small": SMALL, "large": args.scale}
    wrong = []
    print(head())
    for name in chosen(args.names):
        for size in [] if args.show else [args.only] if args.only else sizes:
            stage = Stage(args.weir.resolve(), Storage(folder, sizes[size]), size == "small")
            if args.prepare:
                ROWS[name](stage)
                continue
            last = None if args.peers else results.get(name, sizes[size])
            known = {} if args.alone else (last and last.rivals) or None
            try:
                results.put(name, sizes[size], measure(stage, ROWS[name], args.runs, known))
            except WrongAnswerError as engine:
                wrong.append(f"{name} ({size}, {engine})")
        print(table_row(name, results, args.scale), flush=True)
    print(f"\n{worst(chosen(args.names), results, args.scale)}")
    if wrong:
        print(f"WRONG ANSWERS: {', '.join(wrong)}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
