"""The Spark job against Spark SQL on one cluster, and against one run of weir for its rows:

    tools/spark/local.sh bench/race/spark.py build/weir

Both sides are timed in a running session, after a warm-up, from the parts of the race's input to
NDJSON on disk. Spark SQL is told the types, and reads only the fields that it needs.
"""

import argparse
import json
import math
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import weir
from model import Equals, Storage, Workload
from pyspark.sql import SparkSession
from synthetic import ACCESS, MAIN

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools" / "spark"))
import weir_spark

WORKLOADS = ("status", "clients", "distinct")
PARTS = 8
TYPES = {"str": "STRING", "int": "BIGINT", "float": "DOUBLE"}
CALLS = {"average": "avg", "collectDistinct": "collect_set"}


def spark_sql(session: SparkSession, w: Workload, parts: list[Path], out: Path) -> None:
    # Reading a stamp as text and casting it is Spark's faster way.
    schema = ", ".join(f"{name} {TYPES.get(w.data.types[name], 'STRING')}" for name in w.fields())
    session.read.schema(schema).json(list(map(str, parts))).createOrReplaceTempView("events")
    seconds = f"unix_seconds(CAST({w.time} AS TIMESTAMP)) DIV {w.every_s} * {w.every_s}"
    columns = [f"timestamp_seconds({seconds}) AS window_start", *w.keys]
    for agg in w.aggs:
        test = agg.when
        when = f" FILTER (WHERE {test.field} = '{test.text}')" if isinstance(test, Equals) else ""
        columns.append(f"{CALLS.get(agg.op, agg.op)}({agg.field or '*'}){when} AS {agg.out}")
    rows = session.sql(f"SELECT {', '.join(columns)} FROM events GROUP BY ALL")
    rows.write.json(str(out), timestampFormat="yyyy-MM-dd'T'HH:mm:ss'Z'")


def weir_job(binary: str, w: Workload, parts: list[Path], out: Path) -> None:
    arguments = ["--weir", binary, *map(str, parts), *weir.flags(w), "--output", str(out)]
    if weir_spark.main(arguments) != 0:
        raise SystemExit(f"{w.name}: the Spark job failed")


def best_of(runs: int, run: Callable[[], None], out: Path) -> float:
    best = math.inf
    for _ in range(runs):
        shutil.rmtree(out, ignore_errors=True)
        start = time.perf_counter()
        run()
        best = min(best, time.perf_counter() - start)
    return best


def agree(w: Workload, got: Path, want: Path, *, ordered_arrays: bool) -> bool:
    def rows(folder: Path) -> list[list[Any]]:
        names = ["window_start", *w.keys, *(agg.out for agg in w.aggs)]
        lines = (line for part in folder.glob("part-*") for line in part.read_text().splitlines())
        return sorted([row[name] for name in names] for row in map(json.loads, lines))

    def same(one: Any, other: Any) -> bool:
        if isinstance(one, list) and not ordered_arrays:
            return sorted(one) == sorted(other)
        if isinstance(one, float):
            return math.isclose(one, other, rel_tol=1e-9)
        return bool(one == other)

    ours, theirs = rows(got), rows(want)
    return len(ours) == len(theirs) > 0 and all(
        all(map(same, one, other)) for one, other in zip(ours, theirs, strict=True)
    )


def compare(session: SparkSession, w: Workload, options: Any, parts: list[Path]) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        job, sql, one = (Path(scratch, name) for name in ("job", "sql", "one"))
        weir_job(options.weir, w, parts[:2], job)
        spark_sql(session, w, parts[:2], sql)
        ours = best_of(options.runs, lambda: weir_job(options.weir, w, parts, job), job)
        theirs = best_of(options.runs, lambda: spark_sql(session, w, parts, sql), sql)
        one.mkdir()
        weir.run(options.weir, w, options.input, one / "part-0")
        same = agree(w, job, one, ordered_arrays=True) and agree(w, job, sql, ordered_arrays=False)
    verdict = "same rows" if same else "ROWS DIFFER"
    print(f"{w.name:9} weir {ours:.2f}s  Spark SQL {theirs:.2f}s  {theirs / ours:.1f}x  {verdict}")
    return same and theirs >= ours * options.need


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir")
    parser.add_argument("--dir", type=Path, default=Path(tempfile.gettempdir(), "race"))
    parser.add_argument("--scale", type=float, default=1, help="times 4 million events")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--need", type=float, default=2, help="the ratio below which it fails")
    options = parser.parse_args()
    options.dir.mkdir(parents=True, exist_ok=True)
    options.input = ACCESS.make(Storage(options.dir, options.scale))

    settings = {
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
    }
    session = SparkSession.builder.config(map=settings).getOrCreate()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["split", "-n", f"l/{PARTS}", options.input, f"{folder}/x"], check=True)
        parts = sorted(Path(folder).iterdir())
        passed = [compare(session, w, options, parts) for w in MAIN if w.name in options.only]
    return int(not (passed and all(passed)))


if __name__ == "__main__":
    sys.exit(main())
