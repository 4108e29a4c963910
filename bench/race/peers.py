"""Runs a workload on a peer: each `run_` function writes NDJSON to `out` and returns seconds.

Peers get every advantage: they are told the types, read only the fields they need, and are timed
inside their process, after start-up.
"""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
from model import Agg, Dataset, Equals, Workload

Tree = dict[str, "Tree | str"]

CALLS = {
    "count": "count(*)",
    "sum": "sum({})",
    "average": "avg({})",
    "min": "min({})",
    "max": "max({})",
}


def type_tree(data: Dataset, fields: list[str]) -> Tree:
    tree: dict[str, Any] = {}
    for field in fields:
        *parents, leaf = data.path(field)
        node = tree
        for parent in parents:
            node = node.setdefault(parent, {})
        node[leaf] = data.types[field]
    return tree


def column(data: Dataset, field: str) -> str:
    return ".".join(f'"{segment}"' for segment in data.path(field))


def test(data: Dataset, condition: Equals) -> str:
    return f"{column(data, condition.field)} = '{condition.text}'"


def query(w: Workload, table: str, window: str, calls: dict[str, str], count_if: str) -> str:
    columns = [f"{window} AS window_start"] if w.time else []
    columns += [f'{column(w.data, key)} AS "{key}"' for key in w.keys]
    for agg in w.aggs:
        call = (CALLS | calls)[agg.op].format(column(w.data, agg.field))
        columns += [f"{count_if.format(test(w.data, agg.when)) if agg.when else call} AS {agg.out}"]
    where = f"WHERE {test(w.data, w.where)}" if w.where else ""
    return f"SELECT {', '.join(columns)} FROM {table} {where} GROUP BY ALL"


def duckdb_table(data: Dataset, fields: list[str], source: Path) -> str:
    def kind(node: Tree | str) -> str:
        if isinstance(node, dict):
            return "STRUCT(" + ", ".join(f'"{k}" {kind(v)}' for k, v in node.items()) + ")"
        if "%" in node:
            stamp = "TIMESTAMPTZ" if node.endswith("z") else "TIMESTAMP"
            return stamp if node.startswith("%Y") else "VARCHAR"
        return {"str": "VARCHAR", "int": "BIGINT", "float": "DOUBLE", "ms": "BIGINT"}[
            node.removesuffix("?")
        ]

    columns = {name: kind(node) for name, node in type_tree(data, fields).items()}
    if source.suffix == ".csv":
        return f"read_csv('{source}', types={columns})"
    return f"read_json('{source}', format='newline_delimited', columns={columns})"


def time_duckdb(select: str, out: Path) -> float:
    db = duckdb.connect(config={"preserve_insertion_order": False})
    db.execute("SET enable_progress_bar = false")
    start = time.perf_counter()
    db.execute(f"COPY ({select}) TO '{out}' (FORMAT json)")
    return time.perf_counter() - start


def run_duckdb(w: Workload, source: Path, out: Path) -> float:
    millis, kind = column(w.data, w.time), w.data.types.get(w.time, "ms")
    if kind != "ms":
        stamp = millis if kind.startswith("%Y") else f"strptime({millis}, '{kind}')"
        millis = f"epoch_ms({stamp})"
    window = f"epoch_ms({millis} // {w.every_s * 1000} * {w.every_s * 1000})"
    table = duckdb_table(w.data, w.fields(), source)
    calls = {"collectDistinct": "list(DISTINCT {})"}
    return time_duckdb(query(w, table, window, calls, "count(*) FILTER ({})"), out)


CLICKHOUSE_TIMER = """
  const session = new (require('chdb').Session)();
  session.query('SELECT 1', 'CSV');
  const start = performance.now();
  session.query(process.argv[1], 'CSV');
  console.log((performance.now() - start) / 1000);
  session.cleanup();"""


def run_clickhouse(w: Workload, source: Path, out: Path) -> float:
    def kind(node: Tree | str) -> str:
        if isinstance(node, dict):
            return f"Tuple({members(node)})"
        if "%" in node:
            return "DateTime64(3)" if node.startswith("%Y") else "String"
        name = {"str": "String", "int": "Int64", "float": "Float64", "ms": "Int64"}[
            node.removesuffix("?")
        ]
        return f"Nullable({name})" if node.endswith("?") else name

    def members(tree: Tree) -> str:
        return ", ".join(f"`{name}` {kind(node)}" for name, node in tree.items())

    form = "CSVWithNames" if source.suffix == ".csv" else "JSONEachRow"
    table = f"file('{source}', {form}, '{members(type_tree(w.data, w.fields()))}')"
    stamp, pattern = column(w.data, w.time), w.data.types.get(w.time, "ms")
    if pattern != "ms" and not pattern.startswith("%Y"):
        stamp = f"parseDateTime({stamp}, '{pattern.replace('%M', '%i')}')"
    seconds = f"intDiv({stamp}, 1000)" if pattern == "ms" else f"toUnixTimestamp({stamp})"
    window = f"toDateTime(intDiv({seconds}, {w.every_s}) * {w.every_s}, 'UTC')"
    select = query(w, table, window, {"collectDistinct": "groupUniqArray({})"}, "countIf({})")
    sql = (
        f"INSERT INTO FUNCTION file('{out}', JSONEachRow) {select} SETTINGS "
        "engine_file_truncate_on_insert = 1, date_time_input_format = 'best_effort', "
        "output_format_json_quote_64bit_integers = 0"
    )
    done = subprocess.run(
        ["node", "-e", CLICKHOUSE_TIMER, sql],
        cwd=Path(os.environ["PEERS"], "chdb"),
        env=os.environ | {"TZ": "UTC"},
        check=True,
        stdout=subprocess.PIPE,
    )
    return float(done.stdout)


def polars_type(node: Tree | str) -> pl.DataType:
    if isinstance(node, dict):
        return pl.Struct({name: polars_type(child) for name, child in node.items()})
    numbers: dict[str, pl.DataType] = {"int": pl.Int64(), "ms": pl.Int64(), "float": pl.Float64()}
    return numbers.get(node.removesuffix("?"), pl.String())


def run_polars(w: Workload, source: Path, out: Path) -> float:
    def col(field: str) -> pl.Expr:
        head, *rest = w.data.path(field)
        expr = pl.col(head)
        for segment in rest:
            expr = expr.struct.field(segment)
        return expr.alias(field)

    def call(agg: Agg) -> pl.Expr:
        if agg.op == "count":
            return (col(agg.when.field) == agg.when.text).sum() if agg.when else pl.len()
        method = {"average": "mean", "collectDistinct": "unique"}.get(agg.op, agg.op)
        result: pl.Expr = getattr(col(agg.field), method)()
        return result

    schema = {name: polars_type(node) for name, node in type_tree(w.data, w.fields()).items()}
    keys = [col(key) for key in w.keys]
    if w.time:
        kind = w.data.types[w.time]
        if kind == "ms":
            stamp = col(w.time).cast(pl.Datetime("ms"))
        else:
            stamp = col(w.time).str.to_datetime(kind, time_unit="ms")
        keys.append(stamp.dt.truncate(f"{w.every_s}s").alias("window_start"))
    start = time.perf_counter()
    if source.suffix == ".csv":
        frame = pl.scan_csv(source, schema_overrides=schema)
    else:
        frame = pl.scan_ndjson(source, schema=schema)
    if w.where:
        frame = frame.filter(col(w.where.field) == w.where.text)
    groups = frame.group_by(keys).agg([call(agg).alias(agg.out) for agg in w.aggs])
    groups.sink_ndjson(out, engine="streaming")
    return time.perf_counter() - start


Runner = Callable[[Workload, Path, Path], float]

PEERS: dict[str, Runner] = {
    "DuckDB": run_duckdb,
    "ClickHouse": run_clickhouse,
    "Polars": run_polars,
}
