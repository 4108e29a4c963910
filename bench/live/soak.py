#!/usr/bin/env python3
"""Posts ever-new keys to `weir group --listen` at a fixed rate. Fails unless memory stays flat and
the counts add up to the events that were acknowledged."""

import argparse
import http.client
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

from common import listen, post, sleep_until

BATCH = 1000
SLICES = 10


def resident_mib(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def add_counts(rows: IO[bytes]) -> int:
    rows.readline()
    return sum(int(row.split(b",")[3]) for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weir", type=Path, default=Path("build/weir"))
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--rate", type=int, default=20_000, help="events a second")
    args = parser.parse_args()

    job = "--by key --time ts --every 2s --lateness 2s --format csv --agg count() --agg last(v)"
    weir, port = listen(args.weir, job.split(), subprocess.PIPE)
    assert weir.stdout is not None
    batches = args.seconds * args.rate // BATCH
    peaks = [0.0] * SLICES
    with ThreadPoolExecutor(1) as pool:
        counted = pool.submit(add_counts, weir.stdout)
        try:
            start = time.perf_counter()
            for batch in range(batches):
                if batch % 50 == 0:
                    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
                line = b'{"ts":%.3f,"key":"user-%%d","v":"text"}\n' % time.time()
                keys = range(batch * BATCH, (batch + 1) * BATCH)
                post(connection, b"".join(line % key for key in keys))
                part = batch * SLICES // batches
                peaks[part] = max(peaks[part], resident_mib(weir.pid))
                sleep_until(start + (batch + 1) * BATCH / args.rate)
        finally:
            weir.terminate()
    print(f"acknowledged {batches * BATCH:,}, counted {counted.result():,}, exit {weir.wait()}")
    print("peak MiB in each tenth of the run:", " ".join(f"{peak:.1f}" for peak in peaks))
    flat = max(peaks[SLICES // 2 :]) <= 1.1 * max(peaks[: SLICES // 2])
    return 0 if flat and counted.result() == batches * BATCH and weir.wait() == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
