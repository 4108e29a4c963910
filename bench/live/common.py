"""What the measurements of live streams share."""

import http.client
import re
import subprocess
import time
from pathlib import Path

GROUPS = 10_000
FIRST_SECOND = 1_700_000_040  # The start of a minute.

_TEMPLATE = "".join(
    f'{{"ts":{FIRST_SECOND},"client":"10.{n * 7919 % GROUPS // 250}.{n * 7919 % 250}.1",'
    f'"method":"{"POST" if n % 5 == 0 else "GET"}","path":"/items/{n % 977}",'
    f'"status":200,"bytes":{n * 31 % 9973}}}\n'
    for n in range(GROUPS)
).encode()

JOB = ["--by", "client", "--time", "ts", "--agg", "count()", "--agg", "sum(bytes)"]


def events_at(second: int) -> bytes:
    """One event for each group, stamped `second` after the first."""
    return _TEMPLATE.replace(b"%d" % FIRST_SECOND, b"%d" % (FIRST_SECOND + second))


def listen(weir: Path, flags: list[str], stdout: int) -> tuple["subprocess.Popen[bytes]", int]:
    """Starts `weir group --listen` on loopback, and gives its port."""
    command = [str(weir), "group", "--listen", "127.0.0.1:0", "--errors", "/dev/null", *flags]
    process = subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE)
    assert process.stderr is not None
    line = process.stderr.readline()
    found = re.search(rb"listening on .*:(\d+)", line)
    if found is None:
        raise SystemExit(f"weir did not start: {line!r}")
    return process, int(found[1])


def post(connection: http.client.HTTPConnection, body: bytes) -> None:
    """Sends `body` until it is taken."""
    for _ in range(30):
        connection.request("POST", "/", body)
        response = connection.getresponse()
        answer = response.read()
        if response.status == 200:
            return
        if response.status != 503:
            raise SystemExit(f"{response.status}: {answer!r}")
        time.sleep(int(response.headers["Retry-After"]))
    raise SystemExit("weir stayed full")


def sleep_until(moment: float) -> None:
    if (wait := moment - time.perf_counter()) > 0:
        time.sleep(wait)
