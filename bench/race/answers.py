"""Compares an engine's rows with DuckDB's."""

from pathlib import Path

import duckdb
from model import Workload


def differing_rows(w: Workload, got: Path, want: Path) -> int:
    """Rows that are missing, extra, repeated or different. Floats agree to nine digits."""
    keys = dict.fromkeys(w.keys, "VARCHAR") | ({"window_start": "TIMESTAMP"} if w.time else {})
    values = {agg.out: "VARCHAR[]" if agg.op == "collectDistinct" else "DOUBLE" for agg in w.aggs}

    def same(name: str, op: str) -> str:
        g, e = f"g.{name}", f"e.{name}"
        if op == "collectDistinct":
            return f"list_sort({g}) = list_sort({e})"
        # The sum of nothing is 0 to Polars.
        nothing = f"{e} IS NULL AND coalesce({g}, 0) = 0"
        return f"(abs({g} - {e}) <= 1e-9 * abs({e}) OR {nothing})"

    db = duckdb.connect()
    db.execute("SET enable_progress_bar = false")
    for table, path in (("g", got), ("e", want)):
        db.execute(
            f"CREATE TABLE {table} AS SELECT *, true AS present "
            f"FROM read_json('{path}', format='newline_delimited', columns={keys | values})"
        )
    on = " AND ".join(f'g."{key}" IS NOT DISTINCT FROM e."{key}"' for key in keys)
    agree = " AND ".join(["g.present", "e.present", *(same(agg.out, agg.op) for agg in w.aggs)])
    [(count,)] = db.sql(
        f"""SELECT (SELECT count(*) FROM g FULL JOIN e ON {on} WHERE ({agree}) IS NOT TRUE)
                   + abs((SELECT count(*) FROM g) - (SELECT count(*) FROM e))"""
    ).fetchall()
    return int(count)
