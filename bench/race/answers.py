"""Compares an engine's rows with DuckDB's."""

from pathlib import Path

import duckdb
from model import Agg, Workload

TOLERANCES = {"approxDistinct": 0.04, "approxPercentile": 0.0101}
TYPES = {
    "topK": "STRUCT(value VARCHAR, count BIGINT)[]",
    "dict": "MAP(VARCHAR, VARCHAR)",
    **dict.fromkeys(("collect", "collectNotNull"), "VARCHAR[]"),
    **dict.fromkeys(("collectDistinct", "collectDistinctNotNull"), "VARCHAR[]"),
    **dict.fromkeys(("first", "last", "firstNotNull", "lastNotNull", "minBy", "maxBy"), "VARCHAR"),
}


def same(agg: Agg) -> str:
    g, e = f"g.{agg.out}", f"e.{agg.out}"
    if agg.op.startswith("collectDistinct"):
        return f"list_sort({g}) = list_sort({e})"
    if agg.op == "dict":
        return f"list_sort(map_entries({g})) = list_sort(map_entries({e}))"
    if agg.op in TYPES:
        return f"{g} IS NOT DISTINCT FROM {e}"
    # The sum of nothing is 0 to Polars.
    nothing = f"{e} IS NULL AND coalesce({g}, 0) = 0"
    return f"(abs({g} - {e}) <= {TOLERANCES.get(agg.op, 1e-9)} * abs({e}) OR {nothing})"


def reader(path: Path, columns: dict[str, str]) -> str:
    if path.suffix == ".csv":
        return f"read_csv('{path}', header=true, types={columns})"
    framing = "array" if path.suffix == ".json" else "newline_delimited"
    return f"read_json('{path}', format='{framing}', columns={columns})"


def differing_rows(w: Workload, got: Path, want: Path) -> int:
    """Rows that are missing, extra, repeated, different or, if they are ranked, out of place.

    Floats agree to nine digits.
    """
    keys = dict.fromkeys(w.keys, "VARCHAR") | ({"window_start": "TIMESTAMPTZ"} if w.time else {})
    values = {agg.out: TYPES.get(agg.op, "DOUBLE") for agg in w.aggs}
    db = duckdb.connect()
    db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    for table, path in (("g", got), ("e", want)):
        rows = reader(path, keys | values)
        db.execute(f"CREATE TABLE {table} AS SELECT *, true AS present FROM {rows}")
    on = " AND ".join(f'g."{key}" IS NOT DISTINCT FROM e."{key}"' for key in keys) or "true"
    place = ["g.rowid = e.rowid"] if w.rank else []
    agree = " AND ".join(["g.present", "e.present", *place, *map(same, w.aggs)])
    [(count,)] = db.sql(
        f"""SELECT (SELECT count(*) FROM g FULL JOIN e ON {on} WHERE ({agree}) IS NOT TRUE)
                   + abs((SELECT count(*) FROM g) - (SELECT count(*) FROM e))"""
    ).fetchall()
    return int(count)
