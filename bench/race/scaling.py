"""How weir's speed follows its worker count, and how much of its work cannot be spread."""

import json
import math
from pathlib import Path

import report
import weir
from model import Workload

WORKERS = (1, 2, 8)
HEAD = report.table_head(
    ["seconds", "1 worker", "2 workers", "8 workers", "2 over 1", "8 over 2", "serial", "rows"]
)


def row(binary: str, w: Workload, source: Path, runs: int) -> str:
    """The serial share is of the time in all stages, in the fastest run with two workers."""
    out, stats_file = source.with_name("out-weir.ndjson"), source.with_name("stats.json")
    command = [binary, *weir.group_arguments(w, source), "--stats", str(stats_file)]
    best = dict.fromkeys(WORKERS, math.inf)
    stats = {}
    for _ in range(runs):
        for workers in WORKERS:
            out.unlink(missing_ok=True)
            seconds = weir.time_command([*command, "--workers", str(workers)], out)
            if seconds < best[workers]:
                best[workers], stats[workers] = seconds, json.loads(stats_file.read_text())
    stages = stats[2]["stage_seconds"]
    serial = stages.pop("serial") / sum(stages.values())
    return report.table_row(
        [
            w.name,
            *(f"{seconds:.3f}" for seconds in best.values()),
            f"{best[1] / best[2]:.2f}x",
            f"{best[2] / best[8]:.2f}x",
            f"{serial:.1%}",
            f"{stats[2]['rows']:,}",
        ]
    )
