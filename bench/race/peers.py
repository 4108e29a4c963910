"""Runs a workload on a peer: each `run_` function writes rows to `out` and returns seconds.

The rows are NDJSON unless the suffix of `out` is .csv or .json.
Peers get every advantage: they are told the types, read only the fields they need, and are timed
inside their process, after start-up.
"""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dialects
import duckdb
import polars as pl
from model import Agg, Dataset, Equals, Test, Workload

Tree = dict[str, "Tree | str"]


def type_tree(data: Dataset, fields: list[str]) -> Tree:
    tree: dict[str, Any] = {}
    for field in fields:
        *parents, leaf = data.path(field)
        node = tree
        for parent in parents:
            node = node.setdefault(parent, {})
        node[leaf] = data.types[field]
    return tree


def files(source: Path) -> str:
    return str(source / "*" if source.is_dir() else source)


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
    options = f"format='{data.framing}', ignore_errors={data.broken}, columns={columns}"
    return f"read_json('{files(source)}', {options})"


def duckdb_copy(select: str, out: Path) -> str:
    form = {".csv": "csv", ".json": "json, ARRAY"}.get(out.suffix, "json")
    return f"COPY ({select}) TO '{out}' (FORMAT {form})"


def time_duckdb(statement: str) -> float:
    db = duckdb.connect(config={"preserve_insertion_order": False})
    db.execute("SET enable_progress_bar = false")
    start = time.perf_counter()
    db.execute(statement)
    return time.perf_counter() - start


def duckdb_query(w: Workload, source: Path, dialect: dialects.Dialect = dialects.DUCKDB) -> str:
    millis, kind = dialects.column(w.data, w.time), w.data.types.get(w.time, "ms")
    if kind != "ms":
        stamp = millis if kind.startswith("%Y") else f"strptime({millis}, '{kind}')"
        millis = f"epoch_ms({stamp})"
    fields = list(dict.fromkeys([*w.fields(), *dialect.further_fields(w)]))
    table = duckdb_table(w.data, fields, source)
    if w.data.broken:  # A broken line becomes a row of nulls.
        table = f"(FROM {table} WHERE {dialects.column(w.data, fields[0])} IS NOT NULL)"
    step = (w.slide_s or w.every_s) * 1000
    window = f"epoch_ms({millis} // {step} * {step})"
    if w.slide_s:
        table += f", range({w.every_s // w.slide_s}) steps(back)"
        window = f"epoch_ms(({millis} // {step} - back) * {step})"
    if w.zone:
        local = f"timezone('{w.zone}', epoch_ms({millis}) AT TIME ZONE 'UTC')"
        window = f"timezone('{w.zone}', date_trunc('day', {local})) AT TIME ZONE 'UTC'"
    return dialect.query(w, table, window)


def run_duckdb(w: Workload, source: Path, out: Path) -> float:
    return time_duckdb(duckdb_copy(duckdb_query(w, source), out))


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
    table = f"file('{files(source)}', {form}, '{members(type_tree(w.data, w.fields()))}')"
    stamp, pattern = dialects.column(w.data, w.time), w.data.types.get(w.time, "ms")
    if pattern != "ms" and not pattern.startswith("%Y"):
        stamp = f"parseDateTime({stamp}, '{pattern.replace('%M', '%i')}')"
    seconds = f"intDiv({stamp}, 1000)" if pattern == "ms" else f"toUnixTimestamp({stamp})"
    step = w.slide_s or w.every_s
    back = f" - arrayJoin(range({w.every_s // step}))" if w.slide_s else ""
    window = f"toDateTime((intDiv({seconds}, {step}){back}) * {step}, 'UTC')"
    if w.zone:
        window = f"toTimeZone(toStartOfDay({stamp}, '{w.zone}'), 'UTC')"
    select = dialects.CLICKHOUSE.query(w, table, window)
    written = "CSVWithNames" if out.suffix == ".csv" else "JSONEachRow"
    sql = (
        f"INSERT INTO FUNCTION file('{out}', {written}) {select} SETTINGS "
        "engine_file_truncate_on_insert = 1, date_time_input_format = 'best_effort', "
        "output_format_json_quote_64bit_integers = 0, "
        f"output_format_json_array_of_rows = {int(out.suffix == '.json')}"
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

    def test(condition: Test) -> pl.Expr:
        if isinstance(condition, Equals):
            return col(condition.field) == condition.text
        return col(condition.field).str.contains(condition.pattern)

    def call(agg: Agg) -> pl.Expr:
        if agg.op == "count":
            return test(agg.when).sum() if agg.when else pl.len()
        second = col(agg.argument) if agg.argument and isinstance(agg.argument, str) else None
        return dialects.POLARS[agg.op](col(agg.field), agg.argument if second is None else second)

    schema = {name: polars_type(node) for name, node in type_tree(w.data, w.fields()).items()}
    keys = [col(key) for key in w.keys]
    if w.time:
        kind = w.data.types[w.time]
        if kind == "ms":
            stamp = col(w.time).cast(pl.Datetime("ms"))
        else:
            stamp = col(w.time).str.to_datetime(kind, time_unit="ms")
        if w.zone:
            day = stamp.dt.replace_time_zone("UTC").dt.convert_time_zone(w.zone).dt.truncate("1d")
            keys.append(day.dt.convert_time_zone("UTC").alias("window_start"))
        else:
            keys.append(stamp.dt.truncate(f"{w.every_s}s").alias("window_start"))
    start = time.perf_counter()
    if source.suffix == ".csv":
        frame = pl.scan_csv(source, schema_overrides=schema)
    else:
        frame = pl.scan_ndjson(files(source), schema=schema)
    if w.where:
        frame = frame.filter(test(w.where))
    groups = frame.group_by(keys).agg([call(agg).alias(agg.out) for agg in w.aggs])
    if w.rank:
        groups = groups.sort([w.rank, *w.keys], descending=[True, *(False for _ in w.keys)])
    if w.limit:
        groups = groups.head(w.limit)
    if out.suffix == ".json":
        groups.collect(engine="streaming").write_json(out)
    elif out.suffix == ".csv":
        groups.sink_csv(out, engine="streaming")
    else:
        groups.sink_ndjson(out, engine="streaming")
    return time.perf_counter() - start


Runner = Callable[[Workload, Path, Path], float]

PEERS: dict[str, Runner] = {
    "DuckDB": run_duckdb,
    "ClickHouse": run_clickhouse,
    "Polars": run_polars,
}
