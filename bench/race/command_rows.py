"""The rows that run `weir group` and `weir fields`."""

import json
import subprocess
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import orders
import peers
import weir
from contest import (
    Command,
    Contest,
    Row,
    Runner,
    Stage,
    beside_plain,
    line_count,
    question,
    through,
)
from model import Agg, Dataset, Equals, Matches, Workload

COUNT, TAKINGS = Agg("n", "count"), Agg("takings", "sum", "price")
TOTALS = Workload("totals", orders.ORDERS, ("region", "state"), (COUNT, TAKINGS))
HOURLY = replace(TOTALS, time="placed", every_s=3600)
# Nearly a row for each event.
PAIRS = replace(TOTALS, keys=("customer", "sku"))
# Nearly a window for each event.
SECONDLY = replace(TOTALS, data=orders.ORDERS_CSV, keys=("state",), time="placed", every_s=1)


def reading(data: Dataset, *flags: str) -> Row:
    return question(replace(HOURLY, data=data), *flags)


def kilobyte(stage: Stage) -> Contest:
    contest = question(replace(TOTALS, data=orders.KILOBYTE))(replace(stage, small=True))
    program = """group_by([.region, .state])[] |
      {region: .[0].region, state: .[0].state, n: length, takings: (map(.price) | add)}"""
    jq = partial(stage.run, ["jq", "-sc", program, contest.source])
    ours = partial(stage.group, TOTALS, contest.source, [])
    return replace(contest, ours=ours, rivals=contest.rivals | {"jq": jq})


def fed(writer: Command, run: Callable[..., float], out: Path) -> float:
    with subprocess.Popen(writer, stdout=subprocess.PIPE) as process:
        return run(out, stdin=process.stdout)


def duckdb_after(stage: Stage, writer: Command) -> Runner:
    """HOURLY, on what `writer` prints."""
    select = peers.duckdb_query(HOURLY, Path("/dev/stdin"))
    return partial(
        fed, writer, lambda out, stdin: stage.duckdb(peers.duckdb_copy(select, out), out, stdin)
    )


def pipe(stage: Stage) -> Contest:
    contest = question(HOURLY)(stage)
    cat: Command = ["cat", contest.source]
    ours = partial(fed, cat, partial(stage.run, [stage.weir, "group", *weir.flags(HOURLY)]))
    return replace(contest, ours=ours, rivals={"DuckDB": duckdb_after(stage, cat)})


def records(stage: Stage, _: Path, out: Path) -> float:
    return stage.group(HOURLY, orders.RECORDS.make(stage.storage), ["--records=Records"], out)


def broken(stage: Stage) -> Contest:
    contest = reading(orders.BROKEN, "--errors=rejects")(stage)
    rejects = stage.storage.count(orders.EVENTS) // 10
    return replace(
        contest,
        right=lambda out: contest.right(out) and line_count(out.with_name("rejects")) == rejects,
        rivals_right=contest.right,
    )


def fields(stage: Stage) -> Contest:
    source = orders.ORDERS.make(stage.storage)
    select = f"FROM (SUMMARIZE FROM read_json('{source}'))"
    return Contest(
        source,
        partial(stage.run, [stage.weir, "fields", source]),
        {"DuckDB": lambda out: stage.duckdb(peers.duckdb_copy(select, out), out)},
        lambda out: all(name.split(".")[0] in out.read_text() for name in orders.TYPES),
    )


INPUTS = {
    "ndjson": reading(orders.ORDERS),
    "kilobyte": kilobyte,
    "small-files": reading(orders.FILES),
    "pipe": pipe,
    "gzip": reading(orders.GZIP),
    "zstd": reading(orders.ZSTD),
    "array": reading(orders.ARRAY),
    "records": beside_plain(HOURLY, through(HOURLY, records)),
    "pretty": reading(orders.PRETTY),
    "shuffled": reading(orders.SHUFFLED),
    "ids-as-names": reading(orders.OWN_NAMES),
    "broken": broken,
    "csv": reading(orders.ORDERS_CSV),
    "wide-csv": question(
        Workload("", orders.WIDE_CSV, ("c2",), (Agg("a", "sum", "c99"), Agg("b", "max", "c199")))
    ),
}

OPERANDS: dict[str, tuple[str, str | int]] = {
    "count": ("", ""),
    **dict.fromkeys(("sum", "average", "min", "max"), ("price", "")),
    **dict.fromkeys(("first", "last", "collect", "collectDistinct"), ("sku", "")),
    **dict.fromkeys(("countNotNull", "firstNotNull", "lastNotNull"), ("coupon", "")),
    **dict.fromkeys(("collectNotNull", "collectDistinctNotNull"), ("coupon", "")),
    **dict.fromkeys(("countDistinct", "approxDistinct"), ("customer", "")),
    **dict.fromkeys(("median", "stddev", "variance"), ("price", "")),
    **dict.fromkeys(("percentile", "approxPercentile"), ("price", 99)),
    "topK": ("customer", 3),
    **dict.fromkeys(("minBy", "maxBy"), ("sku", "price")),
    "dict": ("state", "quantity"),
}
DAILY = replace(HOURLY, keys=("region",), every_s=86400)
FIFTY = [
    *(
        (op, field, None)
        for op in ("sum", "average", "min", "max", "stddev", "variance", "countNotNull")
        for field in ("price", "quantity", "parcel.grams", "seq")
    ),
    *(("count", "", Equals("state", state)) for state in ("paid", "shipped", "refunded", "failed")),
    *(("count", "", Equals("coupon", f"SAVE{5 * n}")) for n in range(9)),
    *(("count", "", Equals("customer", f"c{n}")) for n in range(1, 10)),
]
AGGREGATIONS = {
    op: question(replace(DAILY, aggs=(Agg("result", op, field, argument=argument),)))
    for op, (field, argument) in OPERANDS.items()
} | {"fifty": question(replace(DAILY, aggs=tuple(Agg(f"a{n}", *a) for n, a in enumerate(FIFTY))))}


def computed(stage: Stage, source: Path, out: Path) -> float:
    """The same answer as HOURLY, by way of --let, --calc and --having."""
    doubled = replace(HOURLY, aggs=(COUNT, Agg("twice", "sum", "doubled")))
    flags = ["--let=doubled=price * 2", "--calc=takings=twice / 2", "--having=n > 0"]
    return stage.group(doubled, source, flags, out)


def adding_up(*flags: str, events: Callable[[Path], int]) -> Row:
    """For output that DuckDB cannot read as rows: `events` must find every event in it."""

    def prepare(stage: Stage) -> Contest:
        total = stage.storage.count(orders.EVENTS)
        return replace(question(PAIRS, *flags)(stage), right=lambda out: events(out) == total)

    return beside_plain(PAIRS, prepare)


def in_rows(out: Path) -> int:
    return sum(json.loads(line)["n"] for line in out.read_bytes().splitlines())


def in_wrapped(out: Path) -> int:
    return sum(row["n"] for row in json.loads(out.read_bytes())["rows"])


def in_table(out: Path) -> int:
    rows = (line.split() for line in out.read_bytes().splitlines())
    return sum(int(cells[2]) for cells in rows if cells[2].isdigit())


def table(stage: Stage) -> Contest:
    contest = adding_up("--format=table", events=in_table)(stage)
    select = peers.duckdb_query(PAIRS, contest.source)
    duckdb = partial(stage.run, ["duckdb", "-column", "-c", select])
    return replace(contest, rivals={"DuckDB": duckdb}, rivals_right=None)


GROUPING = {
    "regex": question(replace(HOURLY, where=Matches("url", "/(garden|toys)/.*session=[0-7]"))),
    "let-calc-having": through(HOURLY, computed),
    "long-keys": question(replace(TOTALS, keys=("url",))),
    "hot-key": question(replace(TOTALS, keys=("channel",))),
    "many-keys": question(PAIRS),
    "million-windows": question(SECONDLY),
    "million-closing": question(SECONDLY, "--lateness=1m"),
    "slide": question(replace(HOURLY, slide_s=300)),
    "tz": question(replace(DAILY, zone="Europe/Madrid")),
    "lateness": question(HOURLY, "--lateness=1m"),
    "sort": question(replace(PAIRS, rank="n")),
    "sort-limit": question(replace(PAIRS, rank="n", limit=10)),
    "shard-round-robin": question(PAIRS, "--shard=round-robin"),
    "shard-key": question(PAIRS, "--shard=key"),
    "shard-key-hot": question(replace(TOTALS, keys=("channel",)), "--shard=key"),
    "no-merge": adding_up("--no-merge", events=in_rows),
}


def spilling(stage: Stage) -> Contest:
    """With a fraction of the memory that the groups need."""
    limit = f"--memory={max(1, stage.storage.count(16))}M"
    return question(PAIRS, limit, f"--spill-dir={stage.storage.folder}")(stage)


def checkpointed(stage: Stage, source: Path, out: Path) -> float:
    flags = ["--checkpoint=saved", "--errors=rejects", f"--output={out}"]
    return stage.group(HOURLY, source, flags, out.with_name("stdout"))


def by_partials(stage: Stage, source: Path, out: Path) -> float:
    partials = out.with_name("partials")
    writing = stage.group(PAIRS, source, ["--partials"], partials)
    return writing + stage.run([stage.weir, "merge", partials], out)


STATE = {
    "memory": beside_plain(PAIRS, spilling),
    "checkpoint": beside_plain(HOURLY, through(HOURLY, checkpointed)),
    "partials-merge": beside_plain(PAIRS, through(PAIRS, by_partials)),
}

OUTPUTS = {
    "to-json": question(PAIRS, "--format=json", suffix=".json"),
    "to-csv": question(PAIRS, "--format=csv", suffix=".csv"),
    "to-table": table,
    "wrap": adding_up("--wrap=rows", events=in_wrapped),
    "fields": fields,
}
