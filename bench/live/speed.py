#!/usr/bin/env python3
"""The speed of one job as a stream (from a file, a pipe and HTTP), as a share of its speed on the
same file without --lateness. Every way must give the same counts."""

import argparse
import http.client
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import GROUPS, JOB, events_at, listen, post

CONNECTIONS = 2


def from_file(command: list[str]) -> None:
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def from_pipe(command: list[str], path: Path) -> None:
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        subprocess.run(command, stdin=cat.stdout, stdout=subprocess.DEVNULL, check=True)


def from_http(weir: Path, flags: list[str], bodies: list[bytes]) -> None:
    process, port = listen(weir, flags, subprocess.DEVNULL)
    waiting = iter(bodies)

    def send(_: int) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        for body in waiting:
            post(connection, body)

    try:
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(send, range(CONNECTIONS)))
    finally:
        process.terminate()
        process.wait()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weir", type=Path, default=Path("build/weir"))
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()

    bodies = [events_at(n) for n in range(args.megabytes * 10**6 // len(events_at(0)))]
    with tempfile.TemporaryDirectory() as folder:
        path, stats = Path(folder, "events.ndjson"), Path(folder, "stats.json")
        with path.open("wb") as file:
            file.writelines(bodies)
        batch = [*JOB, "--every", "1m", "--stats", str(stats)]
        stream = [*batch, "--lateness", "1m"]
        group = [str(args.weir), "group"]
        ways: dict[str, Callable[[], None]] = {
            "file": lambda: from_file([*group, str(path), *batch]),
            "file, --lateness": lambda: from_file([*group, str(path), *stream]),
            "pipe, --lateness": lambda: from_pipe([*group, *stream], path),
            "HTTP, --lateness": lambda: from_http(args.weir, stream, bodies),
        }
        seconds: dict[str, list[float]] = {name: [] for name in ways}
        for _ in range(args.repeats):
            for name, run in ways.items():
                stats.unlink(missing_ok=True)
                start = time.perf_counter()
                run()
                seconds[name].append(time.perf_counter() - start)
                if json.loads(stats.read_text())["grouped"] != len(bodies) * GROUPS:
                    raise SystemExit(f"{name}: events are missing")

    medians = {name: statistics.median(times) for name, times in seconds.items()}
    for name, median in medians.items():
        rate = len(bodies) * GROUPS / median / 1e6
        print(f"{name:18}{median:7.3f} s{rate:7.1f}M events/s{medians['file'] / median:6.0%}")
    return 0 if medians["file"] / medians["file, --lateness"] >= 0.85 else 1


if __name__ == "__main__":
    sys.exit(main())
