"""The rows that run `weir run` and `weir aggregate`."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import duckdb
import orders
import peers
import weir
from command_rows import HOURLY
from contest import Contest, Stage, through
from model import Agg, Workload

MAPPING = """
root.seq = this.seq
root.aisle = this.url.split("/").index(4)
root.state = this.state.uppercase()
root.size = if this.quantity >= 10 { "bulk" } else if this.quantity > 1 { "some" } else { "one" }
root.buyer = {"id": this.customer, "referred": this.channel.contains("partner")}
root.kilos = (this.parcel.grams / 1000).floor()
root.day = this.placed.slice(0, 10)
"""
SQL = """seq, split_part(url, '/', 5) AS aisle, upper(state) AS state,
  CASE WHEN quantity >= 10 THEN 'bulk' WHEN quantity > 1 THEN 'some' ELSE 'one' END AS size,
  {'id': customer, 'referred': contains(channel, 'partner')} AS buyer,
  parcel.grams // 1000 AS kilos, placed[:10] AS day"""
JQ = """{seq, aisle: (.url | split("/")[4]), state: (.state | ascii_upcase),
  size: (if .quantity >= 10 then "bulk" elif .quantity > 1 then "some" else "one" end),
  buyer: {id: .customer, referred: (.channel | contains("partner"))},
  kilos: (.parcel.grams / 1000 | floor), day: .placed[0:10]}"""
MILLER = """$* = {"seq": $seq, "aisle": splitax($url, "/")[5], "state": toupper($state),
  "size": $quantity >= 10 ? "bulk" : ($quantity > 1 ? "some" : "one"),
  "buyer": {"id": $customer, "referred": contains($channel, "partner")},
  "kilos": $parcel["grams"] // 1000, "day": $placed[1:10]}"""
MAPPED = {
    "seq": "BIGINT",
    **dict.fromkeys(("aisle", "state", "size", "day"), "VARCHAR"),
    "buyer": "STRUCT(id VARCHAR, referred BOOLEAN)",
    "kilos": "BIGINT",
}


def run(stage: Stage, source: Path, processor: object, out: Path, **more: object) -> float:
    config = {"input": {"file": {"paths": [str(source)]}}, "pipeline": {"processors": [processor]}}
    path = stage.storage.folder / "pipeline.yaml"
    path.write_text(json.dumps(config | more))
    return stage.run([stage.weir, "run", path], out)


def digest(table: str) -> object:
    """The same for tables that hold the same rows, in any order."""
    db = duckdb.connect()
    db.execute("SET enable_progress_bar = false")
    return db.sql(f"SELECT count(*), sum(hash(t)) FROM ({table}) t").fetchall()


def mapping(stage: Stage) -> Contest:
    source = orders.ORDERS.make(stage.storage)
    as_text = replace(orders.ORDERS, types=orders.TYPES | {"placed": "str"})
    read = ["seq", "url", "state", "quantity", "customer", "channel", "parcel.grams", "placed"]
    select = f"SELECT {SQL} FROM {peers.duckdb_table(as_text, read, source)}"
    rivals = {"DuckDB": lambda out: stage.duckdb(peers.duckdb_copy(select, out), out)}
    if stage.small:  # On a large input, each would take minutes.
        rivals["jq"] = partial(stage.run, ["jq", "-c", JQ, source])
        rivals["Miller"] = partial(stage.run, ["mlr", "--jsonl", "put", MILLER, source])

    def mapped(path: Path) -> object:
        return digest(f"FROM read_ndjson('{path}', columns={MAPPED})")

    want = mapped(stage.expected(select))
    ours = partial(run, stage, source, {"mapping": MAPPING})
    return Contest(source, ours, rivals, lambda out: mapped(out) == want)


def filtering(stage: Stage) -> Contest:
    source = orders.ORDERS.make(stage.storage)
    kept = f"FROM read_ndjson_objects('{source}') WHERE json->>'state' = 'refunded'"
    want = digest(kept)
    check = {"check": 'this.state != "refunded"', "processors": [{"mapping": "root = deleted()"}]}
    lines = "FORMAT csv, QUOTE '', HEADER false"
    return Contest(
        source,
        partial(run, stage, source, {"switch": [check]}),
        {"DuckDB": lambda out: stage.duckdb(f"COPY ({kept}) TO '{out}' ({lines})", out)},
        lambda out: digest(f"FROM read_ndjson_objects('{out}')") == want,
    )


def splitting(stage: Stage) -> Contest:
    source = orders.ORDERS.make(stage.storage)
    events = f"SELECT json, json->>'state' AS state FROM read_ndjson_objects('{source}')"
    want = digest(events)
    groups = [
        {"check": f'this.state == "{state}"', "processors": [{"mapping": f'meta to = "{state}"'}]}
        for state in ("paid", "shipped", "refunded", "failed")
    ]
    output = {"file": {"path": "parts/state=${! @to }/events"}}
    options = "FORMAT csv, QUOTE '', HEADER false, PARTITION_BY state"

    def with_duckdb(out: Path) -> float:
        return stage.duckdb(f"COPY ({events}) TO '{out.with_name('parts')}' ({options})", out)

    def right(out: Path) -> bool:
        parts = f"read_ndjson_objects('{out.with_name('parts')}/*/*', hive_partitioning=true)"
        return digest(f"SELECT json, state FROM {parts}") == want

    ours = partial(run, stage, source, {"group_by": groups}, output=output)
    return Contest(source, ours, {"DuckDB": with_duckdb}, right)


def aggregate(stage: Stage, source: Path, out: Path) -> float:
    return run(stage, source, {"aggregate": weir.settings(HOURLY)}, out)


SCRIPTED = Workload(
    "scripted",
    orders.ORDERS_CSV,
    ("region", "state"),
    (Agg("total", "sum", "quantity"), Agg("most", "max", "price"), Agg("mean", "average", "price")),
)


def adverity(stage: Stage, source: Path, out: Path) -> float:
    rules = [[agg.out, agg.field, agg.op.replace("average", "avg")] for agg in SCRIPTED.aggs]
    steps = [["convertnumbers", {}], ["aggregate", {"key": SCRIPTED.keys, "rules": rules}]]
    script = stage.storage.folder / "script.json"
    script.write_text(json.dumps(steps))
    return stage.run([stage.weir, "aggregate", script, source], out)


PIPELINES = {
    "pipeline-aggregate": through(HOURLY, aggregate),
    "pipeline-filter": filtering,
    "pipeline-split": splitting,
    "pipeline-mapping": mapping,
    "adverity": through(SCRIPTED, adverity, ".csv"),
}
