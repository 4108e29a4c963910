#!/usr/bin/env python3
"""What --checkpoint costs: the time of a job with a checkpoint every second, as a share of its time
without. The two take turns, and must write the same rows. Also the rate of --listen both ways."""

import argparse
import http.client
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import GROUPS, JOB, events_at, listen, post

MOST_COST = 0.05
CONNECTIONS = 2
REQUESTS = 100


def write_events(path: Path, groups: int) -> None:
    with path.open("w") as file:
        for n in range(max(groups, 1_000_000)):
            client = n * 7919 % groups
            file.write(
                f'{{"client":"10.{client >> 16}.{client >> 8 & 255}.{client & 255}",'
                f'"method":"GET","path":"/items/{n % 977}","status":200,"bytes":{n % 9973}}}\n'
            )


def saving(folder: str) -> list[str]:
    return ["--checkpoint", f"{folder}/state", "--checkpoint-every", "1s"]


def time_files(command: list[str], parent: str, saved: bool) -> tuple[float, bytes]:
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        rows = Path(folder) / "rows"
        start = time.perf_counter()
        subprocess.run([*command, "--output", rows, *(saving(folder) if saved else [])], check=True)
        return time.perf_counter() - start, rows.read_bytes()


def rate_of_requests(weir: Path, parent: str, saved: bool) -> float:
    body = events_at(0)

    def send(port: int) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        for _ in range(REQUESTS):
            post(connection, body)

    with tempfile.TemporaryDirectory(dir=parent) as folder, ThreadPoolExecutor() as clients:
        flags = [*JOB, "--every", "1m", *(saving(folder) if saved else [])]
        process, port = listen(weir, flags, subprocess.DEVNULL)
        start = time.perf_counter()
        list(clients.map(send, [port] * CONNECTIONS))
        seconds = time.perf_counter() - start
        process.terminate()
        process.communicate()
    return CONNECTIONS * REQUESTS * GROUPS / seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weir", type=Path, default=Path("build/weir"))
    parser.add_argument("--groups", type=int, default=100_000)
    parser.add_argument("--passes", type=int, default=120, help="how often the input is named")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--folder", help="on the disk to measure")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        events = Path(folder) / "events.ndjson"
        write_events(events, options.groups)
        command = [str(options.weir), "group", *[str(events)] * options.passes, "--by", "client"]
        command += ["--agg", "count()", "--agg", "sum(bytes)"]
        costs = []
        for run in range(options.runs):
            turns = (True, False) if run % 2 else (False, True)
            results = {saved: time_files(command, folder, saved) for saved in turns}
            (plain, wanted), (saved, rows) = results[False], results[True]
            if rows != wanted:
                raise SystemExit("the rows differ")
            costs.append(saved / plain - 1)
            print(f"{plain:.2f} s without, {saved:.2f} s with")
        cost = statistics.median(costs)
        print(f"{options.groups:,} groups: a checkpoint every second costs {cost:.1%}")
        rates = [rate_of_requests(options.weir, folder, saved) / 1e6 for saved in (False, True)]
        print(f"--listen: {rates[0]:.1f}M events/s without, {rates[1]:.1f}M with")
    return 0 if cost < MOST_COST or options.groups > 100_000 else 1


if __name__ == "__main__":
    sys.exit(main())
