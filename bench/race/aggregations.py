"""The statistical aggregations, one at a time, against their counterparts in DuckDB."""

import json
import math
from dataclasses import dataclass
from typing import Any

import duckdb
import peers
import report
import synthetic
import weir
from model import Storage

GROUPS = ("host", "status")
FIELDS = ("client", "path", "method", "bytes", "latency_ms")


@dataclass(frozen=True)
class Pair:
    agg: str
    # Over the table t. Each may name the group's columns as {keys}.
    timed: str
    # What weir must answer, where DuckDB's own answer is a sketch or breaks ties by chance. Its t
    # also has the line number n.
    exact: str = ""
    tolerance: float = 1e-9


def call(expression: str) -> str:
    return f"SELECT {{keys}}, {expression} AS result FROM t GROUP BY ALL"


def nested(inner: str, outer: str) -> str:
    groups = f"(SELECT {{keys}}, {inner} FROM t GROUP BY ALL)"
    return f"SELECT {{keys}}, {outer} AS result FROM {groups} GROUP BY ALL"


TOP = "struct_pack(value := path, count := c)"

PAIRS = {
    "countDistinct": Pair("countDistinct(client)", call("count(DISTINCT client)")),
    "approxDistinct": Pair(
        "approxDistinct(client)",
        call("approx_count_distinct(client)"),
        call("count(DISTINCT client)"),
        0.035,
    ),
    "median": Pair("median(bytes)", call("median(bytes)")),
    "percentile": Pair("percentile(latency_ms, 99)", call("quantile_cont(latency_ms, 0.99)")),
    "approxPercentile": Pair(
        "approxPercentile(latency_ms, 99)",
        call("approx_quantile(latency_ms, 0.99)"),
        call("quantile_disc(latency_ms, 0.99)"),
        0.01,
    ),
    "stddev": Pair("stddev(latency_ms)", call("stddev_samp(latency_ms)")),
    "variance": Pair("variance(bytes)", call("var_samp(bytes)")),
    "topK": Pair(
        "topK(path, 3)",
        nested("path, count(*) AS c", f"arg_max({TOP}, c, 3)"),
        nested("path, count(*) AS c, min(n) AS n", f"list({TOP} ORDER BY c DESC, n)[:3]"),
    ),
    "minBy": Pair(
        "minBy(path, latency_ms)",
        call("arg_min(path, latency_ms)"),
        call("arg_min(path, (latency_ms, n))"),
    ),
    "maxBy": Pair(
        "maxBy(path, bytes)", call("arg_max(path, bytes)"), call("arg_max(path, (bytes, -n))")
    ),
    "dict": Pair(
        "dict(method, bytes)",
        nested("method, last(bytes) AS b", "map(list(method), list(b))"),
        nested("method, arg_max(bytes, n) AS b", "map(list(method), list(b))"),
    ),
}


def select(template: str, table: str) -> str:
    return f"WITH t AS ({table}) " + template.format(keys=", ".join(GROUPS))


def agrees(got: Any, want: Any, tolerance: float) -> bool:
    if isinstance(got, int | float):
        return math.isclose(got, want, rel_tol=tolerance)
    return bool(got == want)


def race(binary: str, name: str, storage: Storage, runs: int) -> tuple[report.Result, list[str]]:
    """Also returns the engines whose answer is wrong."""
    pair, source = PAIRS[name], synthetic.ACCESS.make(storage)
    out = source.with_name("out-weir.ndjson")
    fields = [*GROUPS, *(field for field in FIELDS if field in pair.agg)]
    table = peers.duckdb_table(synthetic.ACCESS, fields, source)
    command = [binary, "group", str(source), "--by", ",".join(GROUPS)]
    ours, theirs = [], []
    for _ in range(runs):
        theirs.append(peers.time_duckdb(select(pair.timed, f"FROM {table}"), out))
        ours.append(weir.time_command([*command, "--agg", f"result={pair.agg}"], out))

    rows = [tuple(json.loads(line).values()) for line in out.read_text().splitlines()]
    got = {row[:-1]: row[-1] for row in rows}
    numbered = f"SELECT *, row_number() OVER () AS n FROM {table}"
    db = duckdb.connect()
    db.execute("SET enable_progress_bar = false")
    want = db.sql(select(pair.exact or pair.timed, numbered)).fetchall()
    right = len(rows) == len(want)
    right = right and all(agrees(got.get(row[:-1]), row[-1], pair.tolerance) for row in want)
    seconds = {"DuckDB": min(theirs), report.WEIR: min(ours)}
    return report.Result(name, source.stat().st_size / 1e6, seconds), [] if right else [report.WEIR]


ADVERITY_SCRIPT = [
    ["convertnumbers", {}],
    [
        "aggregate",
        {
            "key": ["campaign", "ad_group"],
            "rules": [
                ["total", "clicks", "sum"],
                ["best", "clicks", "max"],
                ["mean", "cost", "avg"],
            ],
        },
    ],
]


def adverity_against_group(binary: str, storage: Storage, runs: int) -> str:
    """Asks the workload `csv` as an Adverity script, and with flags."""
    w = next(w for w in synthetic.MAIN if w.name == "csv")
    source = w.data.make(storage)
    script = source.with_name("script.json")
    script.write_text(json.dumps(ADVERITY_SCRIPT))
    out = source.with_name("out-weir.csv")
    scripted, flagged = [], []
    for _ in range(runs):
        scripted.append(weir.time_command([binary, "aggregate", str(script), str(source)], out))
        flagged.append(weir.run(binary, w, source, out))
    return (
        f"weir aggregate {min(scripted):.3f} s, weir group {min(flagged):.3f} s: "
        f"{min(flagged) / min(scripted):.0%} of the speed"
    )
