"""Times `weir group` on a topic against `kcat | weir group`, and prices partials on a topic.

The topic is on librdkafka's mock cluster, on loopback. The mock keeps 5 MB of each partition, so
the events are packed with lz4 and dealt out to many.

    bench/live/kafka.py build/weir access.ndjson --by status --time ts --every 1m
"""

import ctypes
import itertools
import json
import os
import resource
import shlex
import socket
import subprocess
import sys
import time
from contextlib import suppress

EVENTS = 2_000_000
PARTITIONS = 32
RUNS = 3


def start_cluster() -> str:
    """With the topics `events` and `partials`. Gives its address."""
    library = ctypes.CDLL("librdkafka.so.1")

    def pointer(name: str, *arguments: object) -> ctypes.c_void_p:
        function = library["rd_kafka_" + name]
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    cluster = pointer("mock_cluster_new", pointer("new", 0, None, None, None), 1)
    for topic in (b"events", b"partials"):
        library.rd_kafka_mock_topic_create(cluster, topic, PARTITIONS, 1)
    address = ctypes.string_at(pointer("mock_cluster_bootstraps", cluster)).decode()
    answer_at_once(int(address.split(":")[1]))
    return address


def answer_at_once(port: int) -> None:
    """Turns off Nagle's algorithm on this process's port, as a real broker does.

    With it, the mock's second answer in a row waits 40 ms for the client to acknowledge the first.
    """
    for name in os.listdir("/proc/self/fd"):
        with suppress(OSError), socket.fromfd(int(name), socket.AF_INET, socket.SOCK_STREAM) as own:
            if own.getsockname() == ("127.0.0.1", port):
                own.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def fill_topic(brokers: str, lines: list[bytes]) -> None:
    for partition in range(PARTITIONS):
        write = f"kcat -P -b {brokers} -t events -z lz4 -X linger.ms=100 -p {partition}"
        subprocess.run(write.split(), input=b"".join(lines[partition::PARTITIONS]), check=True)


def consumer(brokers: str) -> str:
    """kcat, without the pauses that its defaults would make."""
    eager = "-X fetch.wait.max.ms=10 -X queued.min.messages=10000000 -X socket.nagle.disable=true"
    return f"kcat -C -q -e -b {brokers} {eager}"


def timed(command: str) -> tuple[float, float, bytes]:
    """Seconds, CPU seconds and output."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    output = subprocess.check_output(["bash", "-o", "pipefail", "-c", command])
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def rows_of(output: bytes) -> list[str]:
    """Without what the order of the events may change."""
    rows = (
        json.loads(line, parse_float=lambda t: f"{float(t):.6g}") for line in output.splitlines()
    )
    return sorted(map(json.dumps, rows))


def main() -> None:
    weir, path, job = shlex.quote(sys.argv[1]), sys.argv[2], shlex.join(sys.argv[3:])
    brokers = start_cluster()
    with open(path, "rb") as file:
        lines = list(itertools.islice(file, EVENTS))
    fill_topic(brokers, lines)
    print(f"{len(lines):,} events of {sum(map(len, lines)) / len(lines):.0f} bytes")
    group = [sys.argv[1], "group", *sys.argv[3:]]
    expected = rows_of(subprocess.check_output(group, input=b"".join(lines)))

    def report(name: str, command: str, runs: int = RUNS, has_rows: bool = True) -> None:
        seconds, cpu, output = min(timed(command) for _ in range(runs))
        if has_rows and rows_of(output) != expected:
            raise SystemExit(f"{name}: the rows differ from those of the file")
        print(f"{name:34}{seconds:6.2f} s {cpu / len(lines) * 1e9:6.0f} ns of CPU an event")

    kcat = consumer(brokers)
    on = f"--brokers {brokers} --until-end --topic"
    report("kcat | weir group", f"{kcat} -t events | {weir} group {job}")
    report("weir group --topic", f"{weir} group {on} events {job}")
    publish = "--consumer-group bench --partials --output-topic partials"
    report(
        "--partials (3 s to join a group)", f"{weir} group {on} events {job} {publish}", 1, False
    )
    report("weir merge --topic", f"{weir} merge {on} partials")
    sizes = timed(f"{kcat} -t partials -f '%S %h\\n'")[2].splitlines()
    stored = sum(
        int(size) + len(header) for size, header in (each.split(b" ", 1) for each in sizes)
    )
    print(f"partials: {len(sizes):,} messages, {stored:,} bytes, for {len(expected):,} rows")


if __name__ == "__main__":
    main()
