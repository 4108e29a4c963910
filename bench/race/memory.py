"""Groups more keys than fit a memory limit, beside DuckDB under the same limit."""

import argparse
import sys
import tempfile
from pathlib import Path

import duckdb
import inputs
import peers
from contest import Stage
from model import Storage

# What the process may take, as a multiple of its limit.
MOST_PEAK = 1.25


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run.sh memory", description=__doc__)
    add = parser.add_argument
    add("--weir", type=Path, default=Path("build/weir"), help="the binary (default: %(default)s)")
    add("--groups", type=int, default=30_000_000)
    add("--mib", type=int, default=256, help="the limit (default: %(default)s)")
    add("--runs", type=int, default=2)
    add("--folder", type=Path, default=Path(tempfile.gettempdir(), "race"), help="keeps inputs")
    return parser.parse_args()


def events(folder: Path, groups: int) -> Path:
    """Each key comes once, and a tenth of them again. With longer keys, DuckDB fails."""
    select = (
        f"SELECT 'key-' || i * 7919 % {groups} k, i % 1000 v FROM range({groups * 11 // 10}) t(i)"
    )
    path = folder / f"{groups}-keys.ndjson"
    return inputs.kept(path, lambda part: peers.time_duckdb(peers.duckdb_copy(select, part)))


def digest(rows: Path) -> object:
    columns = {"k": "VARCHAR", "n": "BIGINT", "total": "BIGINT"}
    select = f"SELECT count(*), sum(hash(k, n, total)) FROM read_json('{rows}', columns={columns})"
    return duckdb.sql(select).fetchone()


def main() -> int:
    args = parse_arguments()
    args.folder.mkdir(parents=True, exist_ok=True)
    storage = Storage(args.folder.resolve(), 1)
    source = events(storage.folder, args.groups)
    with tempfile.TemporaryDirectory(dir=storage.folder) as scratch:
        rows = Path(scratch, "rows.ndjson")
        options = "format='newline_delimited'"
        table = f"read_json('{source}', {options}, columns={{k: 'VARCHAR', v: 'BIGINT'}})"
        select = f"SELECT k, count(*) n, sum(v) total FROM {table} GROUP BY k"
        script = f"""SET preserve_insertion_order = false; SET memory_limit = '{args.mib}MiB';
                     SET temp_directory = '{scratch}'; {peers.duckdb_copy(select, rows)}"""
        flags = ["--by=k", "--agg=n=count()", "--agg=total=sum(v)", f"--memory={args.mib}M"]
        weir = [str(args.weir.resolve()), "group", str(source), *flags, f"--spill-dir={scratch}"]
        engines = {
            "weir": (weir, rows),
            "DuckDB": (["duckdb", "-c", script], Path(scratch, "stdout")),
        }
        stages = {name: Stage(args.weir, storage, small=False) for name in engines}
        seconds = dict.fromkeys(engines, float("inf"))
        answers = set()
        for run in range(args.runs):
            for name, (command, out) in engines.items():
                rows.unlink(missing_ok=True)
                seconds[name] = min(seconds[name], stages[name].run(command, out))
                if run == 0:
                    answers.add(digest(rows))
    for name, stage in stages.items():
        print(f"{name:8}{seconds[name]:7.2f} s{stage.peak_kib / 1024:7.0f} MiB")
    lead = seconds["DuckDB"] / seconds["weir"]
    print(f"lead {lead:.2f}x; the answers {'agree' if len(answers) == 1 else 'DIFFER'}")
    within = stages["weir"].peak_kib / 1024 < MOST_PEAK * args.mib
    return 0 if len(answers) == 1 and lead > 1 and within else 1


if __name__ == "__main__":
    sys.exit(main())
