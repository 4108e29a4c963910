"""Runs weir. It is timed as a whole process, and is told no types."""

import json
import subprocess
import time
from pathlib import Path

from model import Agg, Equals, Test, Workload


def condition(test: Test) -> str:
    if isinstance(test, Equals):
        return f'this.{test.field} == "{test.text}"'
    return f"this.{test.field}.re_match({json.dumps(test.pattern)})"


def aggregation(agg: Agg) -> str:
    argument = f", {agg.argument}" if agg.argument else ""
    suffix = f" if {condition(agg.when)}" if agg.when else ""
    return f"{agg.out}={agg.op}({agg.field}{argument}){suffix}"


def settings(w: Workload) -> dict[str, list[str] | str]:
    """As a config has them, and under the names of the flags."""
    every = {
        "by": list(w.keys),
        "time": w.time,
        "every": w.time and f"{w.every_s}s",
        "slide": w.slide_s and f"{w.slide_s}s",
        "tz": w.zone,
        "where": w.where and condition(w.where),
        "agg": [aggregation(agg) for agg in w.aggs],
        "sort": w.rank and [f"-{w.rank}", *w.keys],
        "limit": w.limit,
    }
    return {name: v if isinstance(v, list) else str(v) for name, v in every.items() if v}


def flags(w: Workload) -> list[str]:
    lists = {name: v if isinstance(v, list) else [v] for name, v in settings(w).items()}
    return [f"--{name}={value}" for name, values in lists.items() for value in values]


def group_arguments(w: Workload, source: Path) -> list[str]:
    return ["group", str(source), *flags(w)]


def time_command(command: list[str], out: Path) -> float:
    with out.open("wb") as sink:
        start = time.perf_counter()
        subprocess.run(command, stdout=sink, check=True)
        return time.perf_counter() - start


def run(binary: str, w: Workload, source: Path, out: Path) -> float:
    return time_command([binary, *group_arguments(w, source)], out)
