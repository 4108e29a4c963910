"""Races `weir group` against DuckDB, ClickHouse and Polars, and checks each answer with DuckDB's.

Engines take turns. Each figure is the best of --runs, on all cores, from the page cache.
"""

import argparse
import functools
import math
import sys
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

import answers
import peers
import report
import scaling
import synthetic
import weir
from model import Storage, Workload
from samples import SAMPLES

SETS = {
    "main": synthetic.MAIN,
    "spaced": synthetic.SPACED,
    "shuffled": synthetic.SHUFFLED,
    "samples": SAMPLES,
}


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name}: {' '.join(w.name for w in ws)}" for name, ws in SETS.items())
    parser = argparse.ArgumentParser(
        prog="run.sh",
        description=__doc__,
        epilog=f"sets and their workloads:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", help="sets or workloads (default: main)")
    add("--weir", default="build/weir", help="the binary (default: %(default)s)")
    add("--samples", type=Path, help="the folder that holds the files of the set `samples`")
    add("--scale", type=float, default=1.0, help="input size; 1 is 0.5 to 1.2 GB a file")
    add("--runs", type=int, default=3)
    add("--folder", type=Path, default=Path(tempfile.gettempdir(), "race"), help="keeps inputs")
    add("--need", type=float, default=0, help="fail below this lead over the best peer")
    add("--results", type=Path, help="a JSON file that gathers the results of several races")
    add("--markdown", type=Path, help="write the table of these results, or of all in --results")
    add("--svg", type=Path, help="likewise the chart")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--scaling", action="store_true", help="run only weir, with 1, 2 and 8 workers")
    mode("--peers-only", action="store_true", help="leave weir out")
    return parser.parse_args()


def checked(names: list[str], known: Collection[str]) -> list[str]:
    for name in names:
        if name not in known:
            raise SystemExit(f"{name}: not one of {', '.join(known)}")
    return names


def chosen(names: list[str]) -> list[Workload]:
    known = SETS | {w.name: (w,) for workloads in SETS.values() for w in workloads}
    return [w for name in checked(names or ["main"], known) for w in known[name]]


def race(
    w: Workload, source: Path, engines: dict[str, peers.Runner], runs: int
) -> tuple[report.Result, list[str]]:
    """Also returns the engines whose answer is wrong."""
    outs = {name: source.with_name(f"out-{name.lower()}.ndjson") for name in engines}
    best = dict.fromkeys(engines, math.inf)
    for _ in range(runs):
        for name, run in engines.items():
            outs[name].unlink(missing_ok=True)
            best[name] = min(best[name], run(w, source, outs[name]))
    wrong = [name for name in engines if answers.differing_rows(w, outs[name], outs["DuckDB"])]
    return report.Result(w.name, source.stat().st_size / 1e6, best), wrong


def write_reports(args: argparse.Namespace, results: list[report.Result]) -> None:
    if args.results:
        results = report.add_to_file(args.results, results)
    if args.markdown:
        args.markdown.write_text(report.markdown(results))
    if args.svg:
        args.svg.write_text(report.chart(results))


def races(args: argparse.Namespace, storage: Storage) -> Iterator[tuple[report.Result, list[str]]]:
    engines = dict(peers.PEERS)
    if not args.peers_only:
        engines[report.WEIR] = functools.partial(weir.run, args.weir)
    for w in chosen(args.names):
        yield race(w, w.data.make(storage), engines, args.runs)


def run_races(args: argparse.Namespace, storage: Storage) -> bool:
    results: list[report.Result] = []
    wrong = []
    for result, mistaken in races(args, storage):
        if not results:
            print(report.race_head(list(result.seconds)))
        results.append(result)
        wrong += [f"{result.workload}/{name}" for name in mistaken]
        print(report.race_row(result), flush=True)
    print(f"\nWRONG ANSWERS: {', '.join(wrong)}" if wrong else "\nall answers agree")
    if wrong or args.peers_only:
        return not wrong
    print(report.summary(results))
    write_reports(args, results)
    return all(result.lead() >= args.need for result in results)


def main() -> int:
    args = parse_arguments()
    storage = Storage(args.folder.resolve(), args.scale, args.samples)
    storage.folder.mkdir(parents=True, exist_ok=True)
    if not args.peers_only and not Path(args.weir).is_file():
        raise SystemExit(f"{args.weir}: no such file; build weir, or name it with --weir")
    if args.scaling:
        print(scaling.HEAD)
        for w in chosen(args.names):
            print(scaling.row(args.weir, w, w.data.make(storage), args.runs), flush=True)
        return 0
    return 0 if run_races(args, storage) else 1


if __name__ == "__main__":
    sys.exit(main())
