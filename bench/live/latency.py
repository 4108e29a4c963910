#!/usr/bin/env python3
"""How long after a window may close its 10,000 rows have left `weir group`, at a share of the load
that it can take from a pipe. The time runs from just before the closing event is written to the
pipe until the window's last row has been read from the other one."""

import argparse
import fcntl
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import GROUPS, JOB, events_at, sleep_until

ROUNDS = 50  # Events for each group and window.
PIECE_BYTES = 256 << 10


def note_last_rows(rows: int) -> list[float]:
    fcntl.fcntl(rows, fcntl.F_SETPIPE_SZ, 1 << 20)
    moments: list[float] = []
    count = 0
    while text := os.read(rows, 1 << 20):
        now = time.perf_counter()
        count += text.count(b"\n")
        moments += [now] * (count // GROUPS - len(moments))
    return moments


def run(weir: Path, windows: int, bytes_a_second: float) -> tuple[float, list[float]]:
    """The bytes a second that went in, and the delay of each window that an event closed."""
    texts = [memoryview(events_at(second)) for second in range(windows + 1)]
    command = [str(weir), "group", *JOB, "--every", "1s", "--lateness", "0s"]
    with (
        ThreadPoolExecutor(1) as pool,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process,
    ):
        assert process.stdin is not None and process.stdout is not None
        left = pool.submit(note_last_rows, process.stdout.fileno())
        opened: list[float] = []
        start, sent = time.perf_counter(), 0
        for text in texts:
            for piece, at in enumerate([*range(0, len(text), PIECE_BYTES)] * ROUNDS):
                sleep_until(start + sent / bytes_a_second)
                if piece == 0:
                    opened.append(time.perf_counter())
                sent += os.write(process.stdin.fileno(), text[at : at + PIECE_BYTES])
        rate = sent / (time.perf_counter() - start)
        process.stdin.close()
        return rate, [
            end - begin for begin, end in zip(opened[1:], left.result()[:-1], strict=True)
        ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weir", type=Path, default=Path("build/weir"))
    parser.add_argument("--windows", type=int, default=300)
    parser.add_argument("--load", type=float, default=0.5)
    args = parser.parse_args()

    full, _ = run(args.weir, 40, float("inf"))
    rate, delays = run(args.weir, args.windows, full * args.load)
    event_bytes = len(events_at(0)) / GROUPS
    print(f"full load {full / event_bytes / 1e6:.1f}M events/s, run at {rate / full:.0%} of it")
    cuts = [1000 * cut for cut in statistics.quantiles(delays, n=100, method="inclusive")]
    print(f"p50 {cuts[49]:.1f} ms, p99 {cuts[98]:.1f} ms, worst {1000 * max(delays):.1f} ms")
    return 0 if cuts[98] <= 10 else 1


if __name__ == "__main__":
    sys.exit(main())
