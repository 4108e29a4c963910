"""Times `weir run` on the race's access log, beside DuckDB, jq and Miller, and checks the answers.

Run it with the race's Python, which has DuckDB: `$PEERS/env/bin/python3 bench/race/pipelines.py`.
jq and Miller (`mlr`) are left out unless they are on the PATH.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import duckdb
from model import Storage
from synthetic import ACCESS

# Writes into the folder that it is given, and returns the seconds that it took.
Runner = Callable[[Path], float]

MAPPING = """
root.route = this.path.split("/").slice(1, 4).join(".")
root.verb = this.method.lowercase()
root.outcome = if this.status >= 500 { "error" } else if this.status >= 400 { "refused" } else {
  "fine"
}
root.client = {"ip": this.client, "bot": this.agent.lowercase().contains("bot")}
root.kib = (this.bytes.or(0) / 1024).floor()
root.day = this.ts.slice(0, 10)
"""
JQ = """{route: (.path | split("/")[1:4] | join(".")), verb: (.method | ascii_downcase),
  outcome: (if .status >= 500 then "error" elif .status >= 400 then "refused" else "fine" end),
  client: {ip: .client, bot: (.agent | ascii_downcase | contains("bot"))},
  kib: ((.bytes // 0) / 1024 | floor), day: .ts[0:10]}"""
MILLER = """$* = {"route": joinv(splitax($path, "/")[2:4], "."), "verb": tolower($method),
  "outcome": $status >= 500 ? "error" : ($status >= 400 ? "refused" : "fine"),
  "client": {"ip": $client, "bot": contains(tolower($agent), "bot")},
  "kib": (is_numeric($bytes) ? $bytes : 0) // 1024, "day": $ts[1:10]}"""


def time_command(command: list[str | Path], out: Path) -> float:
    with (out / "stdout").open("wb") as stdout:
        start = time.perf_counter()
        subprocess.run(command, cwd=out, stdout=stdout, check=True)
        return time.perf_counter() - start


def weir_runner(weir: Path, source: Path, name: str, config: dict[str, object]) -> Runner:
    path = source.with_name(f"{name}.yaml")
    path.write_text(json.dumps({"input": {"file": {"paths": [str(source)]}}} | config))
    return partial(time_command, [weir, "run", path])


def split_with_duckdb(source: Path, out: Path) -> float:
    db = duckdb.connect()
    start = time.perf_counter()
    db.execute(f"""COPY (SELECT json, json->>'method' m FROM read_ndjson_objects('{source}'))
        TO '{out / "parts"}' (FORMAT csv, QUOTE '', HEADER false, PARTITION_BY m)""")
    return time.perf_counter() - start


def splitters(weir: Path, source: Path) -> dict[str, Runner]:
    query = f"SELECT method FROM read_ndjson('{source}') GROUP BY ALL ORDER BY count(*) DESC"
    groups = [
        {"check": f'this.method == "{m}"', "processors": [{"mapping": f'meta file = "{m}"'}]}
        for (m,) in duckdb.sql(query).fetchall()
    ]
    config: dict[str, object] = {
        "pipeline": {"processors": [{"group_by": groups}]},
        "output": {"file": {"path": "${! @file }.ndjson"}},
    }
    return {
        "weir": weir_runner(weir, source, "split", config),
        "duckdb": partial(split_with_duckdb, source),
    }


def mappers(weir: Path, source: Path) -> dict[str, Runner]:
    config: dict[str, object] = {"pipeline": {"processors": [{"mapping": MAPPING}]}}
    commands: list[list[str | Path]] = [
        ["jq", "-c", JQ, source],
        ["mlr", "--jsonl", "put", MILLER, source],
    ]
    return {"weir": weir_runner(weir, source, "map", config)} | {
        str(c[0]): partial(time_command, c) for c in commands if shutil.which(c[0])
    }


def parts(out: Path) -> object:
    """The same for files that hold the same lines, whatever their names and order."""
    files = (path.read_bytes() for path in out.rglob("*") if path.is_file())
    return sorted(sum(map(hash, text.splitlines())) for text in files if text)


def documents(out: Path) -> object:
    return [json.loads(line) for line in (out / "stdout").read_text().splitlines()]


def compare(
    job: str, field: dict[str, Runner], answer: Callable[[Path], object], runs: int
) -> None:
    seconds: dict[str, list[float]] = {name: [] for name in field}
    answers = {}
    for _ in range(runs):
        for name, run in field.items():
            with tempfile.TemporaryDirectory() as out:
                seconds[name].append(run(Path(out)))
                if name not in answers:
                    answers[name] = answer(Path(out))
    for name, times in seconds.items():
        print(f"{job:32}{name:8}{min(times):8.3f} s{min(times) / min(seconds['weir']):8.1f}x")
        if answers[name] != answers["weir"]:
            raise SystemExit(f"{name} gave another answer")


def head(source: Path, lines: int, folder: Path) -> Path:
    path = folder / f"{lines}.ndjson"
    with source.open("rb") as text, path.open("wb") as out:
        out.writelines(islice(text, lines))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weir", type=Path, default=Path("build/weir"))
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir()) / "race")
    parser.add_argument("--split-lines", type=int, default=1_000_000)
    parser.add_argument("--map-lines", type=int, default=100_000)
    args = parser.parse_args()
    args.data.mkdir(parents=True, exist_ok=True)
    weir, source = args.weir.resolve(), ACCESS.make(Storage(args.data, 1))
    with tempfile.TemporaryDirectory() as folder:
        lines = head(source, args.split_lines, Path(folder))
        compare(f"split {args.split_lines:,} lines", splitters(weir, lines), parts, 5)
        lines = head(source, args.map_lines, Path(folder))
        compare(f"map {args.map_lines:,} lines", mappers(weir, lines), documents, 2)


if __name__ == "__main__":
    main()
