#!/usr/bin/env python3
"""Kills `weir group --checkpoint` with SIGKILL at random moments, and runs it again until it has
finished. Its files must then be those of a clean run. With --listen, each acknowledged request
must be counted once.

    tests/restart/kills.py build/weir --kills 1000
"""

import argparse
import gzip
import http.client
import itertools
import json
import random
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

EVENTS = 60_000
QUESTION = ["--by", "k", "--agg", "sum(v)", "--agg", "last(v)", "--agg", "collectDistinct(v)"]
WINDOWS = ["--time", "t", "--every", "1m"]
STREAM = [*WINDOWS, "--lateness", "5s"]
JOBS = [
    ("rows.ndjson", ["a.ndjson", *STREAM]),
    ("rows.csv", ["a.csv", "a.ndjson", *WINDOWS, "--memory", "1M"]),
    ("rows.json", ["a.json.gz", *STREAM, "--slide", "30s", "--late", "emit"]),
    ("rows.csv", ["wide.csv", "a.csv", *STREAM]),
]


def write_inputs(folder):
    events = [
        {"t": n // 50 - (40 if n % 997 == 0 else 0), "k": f"k{n % 211}", "v": n % 13}
        for n in range(EVENTS)
    ]
    for event in events[500::1009]:
        event["v"] = "two\nlines"
    (folder / "a.ndjson").write_text("".join(json.dumps(event) + "\n" for event in events))
    (folder / "a.json.gz").write_bytes(gzip.compress(json.dumps(events).encode(), 1))
    table = "t,k,v\n" + "".join(f'{e["t"]},{e["k"]},"{e["v"]}"\n' for e in events)
    (folder / "a.csv").write_text(table)
    (folder / "wide.csv").write_text(table, encoding="utf-16")


class Trials:
    def __init__(self, weir, inputs, seed):
        self.weir, self.inputs, self.random = weir, inputs, random.Random(seed)
        self.kills = self.midway = 0
        self.clean = {}

    def command(self, folder, flags, output):
        workers = str(self.random.choice([1, 2, 3]))
        files = ["--output", folder / output, "--errors", folder / "rejects"]
        return [self.weir, "group", *flags, *files, "--workers", workers, "--block-size", "16KiB"]

    def saved(self, folder):
        return ["--checkpoint", folder / "state", "--checkpoint-every", "1ms"]

    def clean_run(self, output, flags):
        """Its two files, and its seconds."""
        if (key := tuple(flags)) not in self.clean:
            with tempfile.TemporaryDirectory() as name:
                start = time.monotonic()
                command = self.command(Path(name), flags, output)
                subprocess.run(command, cwd=self.inputs, stderr=subprocess.DEVNULL, check=True)
                files = [(Path(name) / each).read_bytes() for each in (output, "rejects")]
                self.clean[key] = files, time.monotonic() - start
        return self.clean[key]

    def on_files(self, folder, output, flags):
        flags = [*flags, *QUESTION]
        wanted, seconds = self.clean_run(output, flags)
        for attempt in itertools.count():
            command = [*self.command(folder, flags, output), *self.saved(folder)]
            command += ["--stats", folder / "stats"]
            with subprocess.Popen(command, cwd=self.inputs, stderr=subprocess.PIPE) as process:
                time.sleep(self.random.uniform(0, seconds * (0.6 + attempt / 10)))
                if attempt < 8:
                    process.kill()
                messages = process.communicate()[1]
            if process.returncode == 0:
                break
            assert process.returncode == -signal.SIGKILL, (command, messages)
            self.kills += 1
        found = [(folder / each).read_bytes() for each in (output, "rejects")]
        assert found == wanted, f"the files differ from a clean run's: {flags}"
        self.midway += json.loads((folder / "stats").read_text())["resumed"] > 0

    def on_requests(self, folder):
        flags = ["--by", "request", "--every", "20ms"]
        numbers, acknowledged = itertools.count(), []
        for _ in range(4):
            command = self.command(folder, [*flags, "--listen", "127.0.0.1:0"], "rows")
            with subprocess.Popen(
                [*command, *self.saved(folder)], stderr=subprocess.PIPE
            ) as process:
                port = int(re.search(rb"listening on .*:(\d+)", process.stderr.readline())[1])
                arguments = (port, numbers, acknowledged)
                clients = [threading.Thread(target=post, args=arguments) for _ in range(3)]
                for client in clients:
                    client.start()
                time.sleep(self.random.uniform(0, 0.08))
                process.kill()
                self.kills += 1
                for client in clients:
                    client.join()
        last = [*self.command(folder, [*flags, "/dev/null"], "rows"), *self.saved(folder)]
        subprocess.run(last, check=True)
        counts = Counter()
        for row in map(json.loads, (folder / "rows").read_text().splitlines()):
            counts[row["request"]] += row["count"]
        assert set(counts.values()) <= {50}, "a request was counted in part, or twice"
        assert counts.keys() >= set(acknowledged), "an acknowledged request was lost"
        self.midway += bool(acknowledged)


def post(port, numbers, acknowledged):
    """Sends requests of 50 events until the server is gone."""
    connection = http.client.HTTPConnection("127.0.0.1", port)
    try:
        for number in numbers:
            connection.request("POST", "/", b'{"request":%d}\n' % number * 50)
            with connection.getresponse() as response:
                if response.status == 200:
                    acknowledged.append(number)
    except (OSError, http.client.HTTPException):
        connection.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", type=Path)
    parser.add_argument("--kills", type=int, default=25)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as inputs:
        write_inputs(Path(inputs))
        trials = Trials(arguments.weir.resolve(), inputs, arguments.seed)
        for count, job in enumerate(itertools.cycle([None, *JOBS]), 1):
            with tempfile.TemporaryDirectory() as folder:
                trials.on_files(Path(folder), *job) if job else trials.on_requests(Path(folder))
            if trials.kills >= arguments.kills and count > len(JOBS):
                break
    print(f"{trials.kills} kills in {count} jobs, {trials.midway} of which restored events")
    return 0 if trials.midway else 1


if __name__ == "__main__":
    sys.exit(main())
