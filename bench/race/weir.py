"""Runs weir. It is timed as a whole process, and is told no types."""

import subprocess
import time
from pathlib import Path

from model import Equals, Workload


def condition(test: Equals) -> str:
    return f'this.{test.field} == "{test.text}"'


def group_arguments(w: Workload, source: Path) -> list[str]:
    arguments = ["group", str(source), "--by", ",".join(w.keys)]
    if w.time:
        arguments += ["--time", w.time, "--every", f"{w.every_s}s"]
    if w.where:
        arguments += ["--where", condition(w.where)]
    for agg in w.aggs:
        suffix = f" if {condition(agg.when)}" if agg.when else ""
        arguments += ["--agg", f"{agg.out}={agg.op}({agg.field}){suffix}"]
    return arguments


def time_command(command: list[str], out: Path) -> float:
    with out.open("wb") as sink:
        start = time.perf_counter()
        subprocess.run(command, stdout=sink, check=True)
        return time.perf_counter() - start


def run(binary: str, w: Workload, source: Path, out: Path) -> float:
    return time_command([binary, *group_arguments(w, source)], out)
