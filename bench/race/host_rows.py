"""The rows in which another program hands weir the events: by the libraries, HTTP or Kafka."""

import http.client
import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import kafka
import weir
from command_rows import HOURLY, duckdb_after
from contest import Contest, Stage, beside_plain, question, through

BODY_BYTES = 1 << 20
CONNECTIONS = 2


def embedded(form: str, stage: Stage, source: Path, out: Path) -> float:
    host = stage.weir.parent / "bench" / "weir_host"
    if not host.exists():
        raise SystemExit(f"{host}: no such file; configure with -DWEIR_BUILD_BENCHMARKS=ON")
    return stage.run([host, form, json.dumps(weir.settings(HOURLY)), source], out)


def bodies(source: Path) -> Iterator[tuple[int, int]]:
    """The offsets and sizes of runs of whole lines."""
    size, start = source.stat().st_size, 0
    with source.open("rb") as file:
        while start < size:
            file.seek(start + BODY_BYTES)
            end = min(size, start + BODY_BYTES + len(file.readline()))
            yield start, end - start
            start = end


def post_all(port: int, source: Path, waiting: Iterator[tuple[int, int]]) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    with source.open("rb") as file:
        for offset, size in waiting:
            connection.request("POST", "/", headers={"Content-Length": str(size)})
            connection.sock.sendfile(file, offset, size)
            response = connection.getresponse()
            if (answer := response.read()) and response.status != 200:
                raise SystemExit(f"{response.status}: {answer!r}")
    connection.close()


def over_http(stage: Stage, source: Path, out: Path) -> float:
    """From the start of the server to its exit. The sender shares the cores."""
    waiting = iter(list(bodies(source)))
    flags = ["--listen=127.0.0.1:0", "--errors=/dev/null", "--lateness=30d", *weir.flags(HOURLY)]
    start = time.perf_counter()
    options = {"stderr": subprocess.PIPE, "process_group": 0}
    with stage.started([stage.weir, "group", *flags], out, **options) as server:
        try:
            assert server.stderr is not None
            found = re.search(rb"listening on .*:(\d+)", line := server.stderr.readline())
            if found is None:
                raise SystemExit(f"weir did not start: {line!r}")
            with ThreadPoolExecutor(CONNECTIONS) as pool:
                list(pool.map(partial(post_all, int(found[1]), source), [waiting] * CONNECTIONS))
        finally:
            os.killpg(server.pid, signal.SIGINT)  # /usr/bin/time ignores it, and reports.
        server.wait()
    return time.perf_counter() - start


def from_kafka(stage: Stage) -> Contest:
    """The peer is `kcat | duckdb`. The broker is librdkafka's mock, and shares the cores."""
    # The mock keeps no more than this.
    storage = replace(stage.storage, scale=min(stage.storage.scale, 1))
    contest = question(HOURLY)(replace(stage, storage=storage))
    brokers = kafka.start_cluster()
    kafka.fill_topic(brokers, contest.source.read_bytes().splitlines(keepends=True))
    topic = [f"--brokers={brokers}", "--topic=events", "--until-end"]
    ours = partial(stage.run, [stage.weir, "group", *topic, *weir.flags(HOURLY)])
    peer = duckdb_after(stage, f"{kafka.consumer(brokers)} -t events".split())
    return replace(contest, ours=ours, rivals={"kcat, DuckDB": peer})


HOSTS = {
    form: through(HOURLY, partial(embedded, form))
    for form in ("cpp-chunks", "cpp-events", "c-chunks", "c-events")
} | {"http": beside_plain(HOURLY, through(HOURLY, over_http)), "kafka": from_kafka}
