#!/usr/bin/env python3
"""Runs `weir group` on a Spark cluster:

    spark-submit weir_spark.py /logs/*.ndjson --by client --time ts --every 5m --output /rows

Executors group their shares of the files into partials, Spark shuffles those by key hash, and
executors merge them. Every machine needs weir, and the inputs and outputs under the same paths.
"""

import argparse
import atexit
import contextlib
import json
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark import AccumulatorParam, SparkConf, SparkContext

# The values of each of weir's settings that was given. A switch that is on has none.
Settings = dict[str, list[str]]
# Some bytes of partials, under their split, their source and their place in its output.
Chunk = tuple[tuple[int, int, int], bytes]

CHUNK_BYTES = 64 << 10
# Shares are balanced by size plus this for each file, which also keeps command lines short.
BYTES_PER_OPEN = 4 << 20
# What a task gets by default where the input is large: all that a retry repeats.
SHARE_BYTES = 4 << 30
MOST_TASKS = 65_535
MOST_SPLITS = 4096
EXIT_FAILED, EXIT_USAGE, EXIT_REJECTS = 1, 2, 3

MERGE_ONLY = {"format", "wrap", "raw-cells"}
BOTH_STAGES = {"workers", "memory", "spill-dir", "max-spill"}
NEED_WHOLE_WINDOWS = {"sort", "limit", "wrap", "fill"}
NOT_ON_SPARK = {"partials", "source", "no-merge"}
COUNTS = ("events", "grouped", "filtered", "rejected", "bytes")


class Failure(Exception):
    """Lines that start with `weir: `, and the exit status."""

    def __init__(self, text: str, status: int = EXIT_FAILED) -> None:
        super().__init__(f"\n{text}")  # So that each line is whole in Spark's traceback.
        self.status = status


def usage_error(message: str) -> Failure:
    return Failure(f"weir: {message}", EXIT_USAGE)


@dataclass(frozen=True)
class Job:
    weir: str
    settings: Settings
    files: list[Path]
    output: Path
    errors: Path | None
    stats: Path | None
    tasks: int | None

    def flags(self, names: Iterable[str]) -> list[str]:
        words = []
        for name in self.settings.keys() & set(names):
            values = self.settings[name]
            words += [word for value in values for word in (f"--{name}", value)] or [f"--{name}"]
        return words

    def group_command(self) -> list[str]:
        return [self.weir, "group", "--partials", *self.flags(self.settings.keys() - MERGE_ONLY)]

    def merge_command(self) -> list[str]:
        return [self.weir, "merge", *self.flags(MERGE_ONLY | BOTH_STAGES)]

    def attempts(self) -> Path:
        return self.output / "_temporary"


@dataclass(frozen=True)
class Report:
    """What one attempt at a task did. Only the driver puts its file in place, and only for one
    attempt at each task, so nothing that is retried or run twice counts twice."""

    file: Path
    stats: dict[str, Any]
    warnings: list[str]


# ---- On the executors


def run_weir(command: list[str], file: Path, scratch: str, feed: Iterable[bytes] = ()) -> Report:
    stats, messages = Path(scratch, "stats"), Path(scratch, "messages")
    with messages.open("wb") as log:
        weir = subprocess.Popen(
            [*command, "--stats", str(stats)],
            stdin=subprocess.PIPE,
            stderr=log,
            env=os.environ | {"TMPDIR": scratch},
        )
    assert weir.stdin is not None
    try:
        # If weir leaves early, it has said why.
        with contextlib.suppress(BrokenPipeError), weir.stdin:
            weir.stdin.writelines(feed)
        status = weir.wait()
    finally:
        weir.kill()
        weir.wait()
    said = messages.read_text(errors="replace")
    if status not in (0, EXIT_REJECTS):
        raise Failure(said or f"weir: ended with status {status}")
    warnings = [line for line in said.splitlines() if line.startswith("weir: warning")]
    return Report(file, json.loads(stats.read_text()), warnings)


def scratch_folder() -> "tempfile.TemporaryDirectory[str]":
    """On a disk of the executor's, which Spark clears even if the task is killed."""
    disks = os.environ["SPARK_LOCAL_DIRS"].split(",")
    return tempfile.TemporaryDirectory(dir=disks[os.getpid() % len(disks)])


def group_share(job: Job, source: int, share: list[Path], reports: Any) -> Iterator[Chunk]:
    rejects = job.attempts() / uuid.uuid4().hex
    with scratch_folder() as scratch:
        command = [*job.group_command(), *map(str, share), "--source", str(source)]
        command += ["--output", f"{scratch}/split", "--errors", str(rejects)]
        reports.add({source: run_weir(command, rejects, scratch)})
        # There are none if every event was rejected.
        for path in Path(scratch).glob("split.*"):
            with path.open("rb") as partials:
                while chunk := partials.read(CHUNK_BYTES):
                    yield (int(path.suffix[1:]), source, partials.tell()), chunk


def merge_split(job: Job, chunks: Iterator[Chunk]) -> Iterator[Report]:
    first = next(chunks, None)
    if first is None:
        return
    rows = job.attempts() / uuid.uuid4().hex
    feed = (chunk for some in ([first], chunks) for _, chunk in some)
    with scratch_folder() as scratch:
        yield run_weir([*job.merge_command(), "--output", str(rows)], rows, scratch, feed)


class OneForEachSource(AccumulatorParam):  # type: ignore[misc]
    def zero(self, value: dict[int, Report]) -> dict[int, Report]:
        return {}

    def addInPlace(self, value1: dict[int, Report], value2: dict[int, Report]) -> dict[int, Report]:
        value1.update(value2)
        return value1


# ---- On the driver: the command line


def read_config(path: Path) -> dict[str, list[str]]:
    """A config that weir has accepted, as the values of flags."""
    import yaml  # type: ignore[import]

    # To weir every scalar is text, so only `<<` is special.
    resolvers = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}
    loader = type("TextLoader", (yaml.SafeLoader,), {"yaml_implicit_resolvers": resolvers})
    values = {}
    for name, value in (yaml.load(path.read_bytes(), loader) or {}).items():
        if isinstance(value, dict):
            value = [f"{key}={text}" for key, text in value.items()]
        values[name] = value if isinstance(value, list) else [value]
    return values


def ask_weir(command: list[str], feed: bytes = b"") -> bytes:
    done = subprocess.run(command, input=feed, capture_output=True)
    if done.returncode != 0:
        raise Failure(done.stderr.decode(errors="replace"), done.returncode)
    return done.stdout


def absolute(path: str) -> Path:
    return Path(path).absolute()


def parse_arguments(arguments: list[str]) -> Job:
    first = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    first.add_argument("--weir", default="weir", help="The command, on every machine")
    weir = first.parse_known_args(arguments)[0].weir
    weir = str(absolute(weir)) if os.sep in weir else weir

    parser = argparse.ArgumentParser(
        description=__doc__,
        parents=[first],
        allow_abbrev=False,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("files", nargs="+", type=absolute, metavar="FILE", help="Inputs, in this order")
    add("--output", type=absolute, required=True, help="A new folder for the rows")
    add("--errors", type=absolute, help="Where rejects go (default: OUTPUT/_rejects.ndjson)")
    add("--stats", type=absolute, help="Write a JSON report of the run")
    add("--config", type=absolute, help="Read settings from YAML or JSON; flags replace them")
    add("--tasks", type=int, help="Shares of the files (default: one a core, or one for 4 GiB)")
    schema = json.loads(ask_weir([weir, "schema"]))["properties"]
    del schema["$schema"]
    switches = {name for name in schema if schema[name].get("type") == "boolean"}
    for name, setting in schema.items():
        text = argparse.SUPPRESS if name in NOT_ON_SPARK else setting["description"]
        if name in switches:
            add(f"--{name}", dest=name, help=text, action="store_const", const=["true"])
        else:
            add(f"--{name}", dest=name, help=text.replace("%", "%%"), action="append")
    given = parser.parse_intermixed_args(arguments)

    values = {}
    if given.config:
        ask_weir([weir, "group", "--config", str(given.config)])
        values = read_config(given.config)
    values |= {name: value for name, value in vars(given).items() if name in schema and value}
    settings = {
        name: [] if name in switches else value
        for name, value in values.items()
        if name in schema and (value[0].lower() == "true" if name in switches else value)
    }
    return Job(weir, settings, given.files, given.output, given.errors, given.stats, given.tasks)


def check(job: Job) -> None:
    """Finds mistakes before the cluster is asked for anything."""
    given = job.settings.keys()
    for name in given & NOT_ON_SPARK:
        raise usage_error(f"--{name} has no meaning on Spark")
    if "every" in given and "time" not in given:
        raise usage_error("--every needs --time on Spark, where files have no one time of arrival")
    for name in given & NEED_WHOLE_WINDOWS:
        if job.settings.get("splits", ["1"]) != ["1"]:
            raise usage_error(f"--{name} needs whole windows, so --splits must be 1")
    if job.tasks is not None and not 1 <= job.tasks <= MOST_TASKS:
        raise usage_error(f"--tasks must be from 1 to {MOST_TASKS}")
    ask_weir(job.merge_command(), ask_weir(job.group_command()))
    if job.output.exists():
        raise usage_error(f"--output names a new folder, and {job.output} exists")
    reports = [path.resolve() for path in (job.errors, job.stats) if path]
    if len(set(reports)) < len(reports):
        raise usage_error("--errors and --stats are the same file")
    for file in job.files:
        if not file.is_file():
            raise Failure(f"weir: cannot read {file}: it is missing, or no regular file")
        if any(path.exists() and path.samefile(file) for path in reports):
            raise usage_error(f"--errors or --stats would write to {file}, which is an input")


# ---- On the driver: the run


def share_out(files: list[Path], tasks: int | None, cores: int) -> list[list[Path]]:
    """Runs of neighbouring files, so that the order of the shares is input order."""
    weights = [file.stat().st_size + BYTES_PER_OPEN for file in files]
    total = sum(weights)
    count = tasks or min(max(cores, math.ceil(total / SHARE_BYTES)), MOST_TASKS)
    shares: dict[int, list[Path]] = {}
    before = 0
    for file, weight in zip(files, weights, strict=True):
        shares.setdefault((before + weight // 2) * count // total, []).append(file)
        before += weight
    return list(shares.values())


def fit_to_cluster(job: Job, spark: SparkContext) -> None:
    """Several tasks share a machine, so weir's own defaults would take too much of it."""
    conf, settings = spark.getConf(), job.settings
    settings.setdefault("workers", [conf.get("spark.task.cpus", "1")])
    settings.setdefault("memory", [conf.get("spark.python.worker.memory", "512m")])
    can_split = "by" in settings and not settings.keys() & NEED_WHOLE_WINDOWS
    splits = min(spark.defaultParallelism, MOST_SPLITS) if can_split else 1
    settings.setdefault("splits", [str(splits)])


def run_stages(job: Job, spark: SparkContext) -> tuple[list[Report], list[Report]]:
    """The reports of the shares, and those of the splits, each in order."""
    shares = share_out(job.files, job.tasks, spark.defaultParallelism)
    grouped = spark.accumulator({}, OneForEachSource())
    stages = (
        spark.parallelize(list(enumerate(shares)), len(shares))
        .flatMap(lambda numbered: group_share(job, numbered[0], numbered[1], grouped))
        .repartitionAndSortWithinPartitions(int(job.settings["splits"][0]), lambda key: key[0])
        .mapPartitions(lambda chunks: merge_split(job, iter(chunks)))
    )
    try:
        merged = stages.collect()
    except Py4JJavaError as error:
        said = dict.fromkeys(re.findall(r"^weir: .*", str(error), re.MULTILINE))
        raise Failure("\n".join(said) or f"weir: {error}") from None
    return [grouped.value[source] for source in range(len(shares))], merged


def keep_rejects(path: Path, grouped: list[Report]) -> None:
    with open(path, "wb", opener=lambda name, how: os.open(name, how, 0o600)) as out:
        if path.is_file():
            path.chmod(0o600)
        for report in grouped:
            with report.file.open("rb") as rejects:
                shutil.copyfileobj(rejects, out)


def finish(job: Job, grouped: list[Report], merged: list[Report], seconds: float) -> int:
    totals: dict[str, Any] = {name: sum(r.stats[name] for r in grouped) for name in COUNTS}
    totals["rejected_by_reason"] = {
        reason: sum(r.stats["rejected_by_reason"][reason] for r in grouped)
        for reason in grouped[0].stats["rejected_by_reason"]
    }
    totals |= {"rows": sum(r.stats["rows"] for r in merged), "seconds": seconds}
    for warning in dict.fromkeys(line for r in grouped + merged for line in r.warnings):
        print(warning, file=sys.stderr)

    errors = job.errors or job.output / "_rejects.ndjson"
    if job.errors or totals["rejected"]:
        keep_rejects(errors, grouped)
    if totals["rejected"]:
        print(f"weir: {totals['rejected']} events were rejected, into {errors}", file=sys.stderr)
    if job.stats:
        job.stats.write_text(json.dumps(totals) + "\n")
    rejected_all = 0 < totals["events"] == totals["rejected"]
    extension = job.settings.get("format", ["ndjson"])[0].lower()
    for split, report in enumerate([] if rejected_all else merged):
        report.file.rename(job.output / f"part-{split:05}.{extension}")
    shutil.rmtree(job.attempts(), ignore_errors=True)
    if not rejected_all:
        (job.output / "_SUCCESS").touch()
    return EXIT_REJECTS if rejected_all or (totals["rejected"] and not job.errors) else 0


def main(arguments: list[str]) -> int:
    """Takes the command line, and gives the exit status. It uses a SparkContext that is running."""
    try:
        job = parse_arguments(arguments)
        check(job)
        spark = SparkContext.getOrCreate(SparkConf().setIfMissing("spark.app.name", "weir"))
        atexit.register(spark.stop)
        if __name__ != "__main__":
            spark.addPyFile(__file__)
        fit_to_cluster(job, spark)
        start = time.monotonic()
        job.output.mkdir(parents=True)
        try:
            job.attempts().mkdir()
            grouped, merged = run_stages(job, spark)
        except BaseException:
            shutil.rmtree(job.output, ignore_errors=True)
            raise
        return finish(job, grouped, merged, time.monotonic() - start)
    except Failure as failure:
        print(str(failure).strip(), file=sys.stderr)
        return failure.status
    except OSError as error:
        print(f"weir: {error}", file=sys.stderr)
        return EXIT_FAILED


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
