"""How each peer spells a question."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
from model import Agg, Dataset, Equals, Test, Workload


def column(data: Dataset, field: str) -> str:
    return ".".join(f'"{segment}"' for segment in data.path(field))


@dataclass(frozen=True)
class Dialect:
    # Op -> SQL over its field {0} and its argument {1}. `seq` is the event's number.
    calls: dict[str, str]
    count_if: str
    matches: str

    def test(self, data: Dataset, condition: Test) -> str:
        field = column(data, condition.field)
        if isinstance(condition, Equals):
            return f"{field} = '{condition.text}'"
        return self.matches.format(field, condition.pattern)

    def call(self, data: Dataset, agg: Agg) -> str:
        if agg.when:
            return self.count_if.format(self.test(data, agg.when))
        second = column(data, agg.argument) if isinstance(agg.argument, str) else agg.argument
        return self.calls[agg.op].format(column(data, agg.field), second)

    def further_fields(self, w: Workload) -> list[str]:
        return ["seq"] if any("seq" in self.calls[agg.op] for agg in w.aggs) else []

    def query(self, w: Workload, table: str, window: str) -> str:
        columns = [f"{window} AS window_start"] if w.time else []
        columns += [f'{column(w.data, key)} AS "{key}"' for key in w.keys]
        columns += [f"{self.call(w.data, agg)} AS {agg.out}" for agg in w.aggs]
        where = f"WHERE {self.test(w.data, w.where)}" if w.where else ""
        order = ", ".join([f"ORDER BY {w.rank} DESC", *(f'"{key}"' for key in w.keys)])
        ending = f"{order if w.rank else ''} {f'LIMIT {w.limit}' if w.limit else ''}"
        return f"SELECT {', '.join(columns)} FROM {table} {where} GROUP BY ALL {ending}"


SHARED = {
    "count": "count(*)",
    "countNotNull": "count({0})",
    "countDistinct": "count(DISTINCT {0})",
    "sum": "sum({0})",
    "average": "avg({0})",
    "min": "min({0})",
    "max": "max({0})",
    "stddev": "stddev_samp({0})",
    "variance": "var_samp({0})",
}
NOT_NULL = "FILTER ({0} IS NOT NULL)"

DUCKDB = Dialect(
    SHARED
    | {
        "first": "first({0})",
        "last": "last({0})",
        "firstNotNull": "any_value({0})",
        "lastNotNull": f"last({{0}}) {NOT_NULL}",
        "collect": "list({0})",
        "collectNotNull": f"list({{0}}) {NOT_NULL}",
        "collectDistinct": "list(DISTINCT {0})",
        "collectDistinctNotNull": f"list(DISTINCT {{0}}) {NOT_NULL}",
        "approxDistinct": "approx_count_distinct({0})",
        "median": "median({0})",
        "percentile": "quantile_cont({0}, {1} / 100)",
        "approxPercentile": "approx_quantile({0}, ({1} / 100)::FLOAT)",
        "topK": "approx_top_k({0}, {1})",
        "minBy": "arg_min({0}, {1})",
        "maxBy": "arg_max({0}, {1})",
        "dict": "json_group_object({0}, {1})",
    },
    "count(*) FILTER ({})",
    "regexp_matches({}, '{}')",
)

# The peers are timed on their cheapest counterpart of these, which ignores input order, breaks ties
# by chance or is a sketch. This is what weir must answer.
EXACT_CALLS = {
    "first": "first({0} ORDER BY seq)",
    "last": "last({0} ORDER BY seq)",
    "firstNotNull": "arg_min({0}, seq)",
    "lastNotNull": "arg_max({0}, seq)",
    "collect": "list({0} ORDER BY seq)",
    "collectNotNull": f"coalesce(list({{0}} ORDER BY seq) {NOT_NULL}, [])",
    "collectDistinctNotNull": f"coalesce(list(DISTINCT {{0}}) {NOT_NULL}, [])",
    "approxDistinct": "count(DISTINCT {0})",
    "approxPercentile": "quantile_disc({0}, {1} / 100)",
    "topK": "list_transform(list_sort([(-e.value::INT, list_position(list({0} ORDER BY seq),"
    " e.key), e.key) for e in map_entries(histogram({0}))])[:{1}],"
    " t -> struct_pack(value := t[3], count := -t[1]))",
    "minBy": "arg_min({0}, ({1}, seq))",
    "maxBy": "arg_max({0}, ({1}, -seq))",
    "dict": "map_from_entries([(k, list({1} ORDER BY seq DESC)"
    "[list_position(list({0} ORDER BY seq DESC), k)]) for k in list(DISTINCT {0})])",
}
EXACT = replace(DUCKDB, calls=DUCKDB.calls | EXACT_CALLS)

CLICKHOUSE = Dialect(
    SHARED
    | {
        "first": "any({0})",
        "last": "anyLast({0})",
        "firstNotNull": "any({0})",
        "lastNotNull": "anyLast({0})",
        "collect": "groupArray({0})",
        "collectNotNull": "groupArray({0})",
        "collectDistinct": "groupUniqArray({0})",
        "collectDistinctNotNull": "groupUniqArray({0})",
        "approxDistinct": "uniq({0})",
        "median": "quantileExactInclusive(0.5)({0})",
        "percentile": "quantileExactInclusive({1} / 100)({0})",
        "approxPercentile": "quantileDD(0.01, {1} / 100)({0})",
        "topK": "topK({1})({0})",
        "minBy": "argMin({0}, {1})",
        "maxBy": "argMax({0}, {1})",
        "dict": "anyLastMap(map({0}, {1}))",
    },
    "countIf({})",
    "match({}, '{}')",
)

POLARS: dict[str, Callable[[pl.Expr, Any], pl.Expr]] = {
    "countNotNull": lambda f, _: f.count(),
    "sum": lambda f, _: f.sum(),
    "average": lambda f, _: f.mean(),
    "min": lambda f, _: f.min(),
    "max": lambda f, _: f.max(),
    "first": lambda f, _: f.first(),
    "last": lambda f, _: f.last(),
    "firstNotNull": lambda f, _: f.drop_nulls().first(),
    "lastNotNull": lambda f, _: f.drop_nulls().last(),
    "collect": lambda f, _: f,
    "collectNotNull": lambda f, _: f.drop_nulls(),
    "collectDistinct": lambda f, _: f.unique(),
    "collectDistinctNotNull": lambda f, _: f.drop_nulls().unique(),
    "countDistinct": lambda f, _: f.n_unique(),
    "approxDistinct": lambda f, _: f.approx_n_unique(),
    "median": lambda f, _: f.median(),
    "percentile": lambda f, rank: f.quantile(rank / 100, "linear"),
    "approxPercentile": lambda f, rank: f.quantile(rank / 100),
    "stddev": lambda f, _: f.std(),
    "variance": lambda f, _: f.var(),
    "topK": lambda f, k: f.value_counts(sort=True).head(k),
    "minBy": lambda f, by: f.get(by.arg_min()),
    "maxBy": lambda f, by: f.get(by.arg_max()),
}


def peers_for(w: Workload) -> list[str]:
    """Those that have the question's aggregations, and can stream its input to the end."""
    ops = {agg.op for agg in w.aggs} - {"count"}
    lines = w.data.framing == "newline_delimited" and not w.data.broken
    able = {
        "DuckDB": ops <= DUCKDB.calls.keys(),
        "ClickHouse": ops <= CLICKHOUSE.calls.keys() and not w.data.broken,
        "Polars": ops <= POLARS.keys() and lines and not w.slide_s,
    }
    return [name for name, can in able.items() if can]
