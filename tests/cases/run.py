#!/usr/bin/env python3
"""Runs case files against the command:  tests/cases/run.py build/weir tests/cases/*.cases

A case is `=== name`, a bash script whose lines start with `$ `, and then any of the sections
`--- file NAME` (an input), `--- stdout`, `--- stderr` (lines that occur in it) and `--- exit N`.
Lines of stdout that are JSON compare by value and member order, floats to one part in a billion.
The script runs in an empty folder, after prelude.sh, with $PROJECT naming the source tree.
"""

import contextlib
import json
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
PATIENCE_SECONDS = 300
AT_ONCE = 4  # Many cases mostly wait.


def parse(line):
    try:
        return json.loads(line, object_pairs_hook=tuple)
    except ValueError:
        return ("text", line)


def same(got, want):
    if isinstance(want, float) and type(got) in (int, float):
        return math.isclose(got, want, rel_tol=1e-9)
    if isinstance(want, list | tuple):
        return type(got) is type(want) and len(got) == len(want) and all(map(same, got, want))
    return got == want and isinstance(got, bool) == isinstance(want, bool)


def run_script(weir, script, folder):
    """The exit status, standard output and standard error. Nothing of the script outlives it."""
    env = os.environ | {
        "PATH": f"{weir.parent}:{os.environ['PATH']}",
        "PROJECT": str(HERE.parent.parent),
    }
    env.pop("WEIR_TOKEN", None)
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        shell = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", '. "$PROJECT/tests/cases/prelude.sh"\n' + script],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        with contextlib.suppress(subprocess.TimeoutExpired):
            shell.wait(PATIENCE_SECONDS)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        out.seek(0)
        err.seek(0)
        return shell.wait(), *(file.read().decode(errors="replace") for file in (out, err))


def fault(weir, case):
    """What is wrong with one case's run; empty when it passes."""
    script, *parts = re.split(r"^--- (.*)\n", case, flags=re.M)
    sections = {head: body.rstrip("\n") for head, body in zip(parts[::2], parts[1::2], strict=True)}
    commands = "\n".join(line[2:] for line in script.splitlines() if line.startswith("$ "))
    with tempfile.TemporaryDirectory() as folder:
        for head, body in sections.items():
            if head.startswith("file "):
                Path(folder, head[5:]).write_text(body + "\n")
        status, stdout, stderr = run_script(weir, commands, folder)
    wanted = next((int(head[5:]) for head in sections if head.startswith("exit ")), 0)
    if status != wanted:
        return f"exit {status}, not {wanted}\n{stdout[:900]}{stderr[:900]}"
    if "stdout" in sections:
        got, want = (list(map(parse, text.splitlines())) for text in (stdout, sections["stdout"]))
        if not same(got, want):
            return f"got\n{stdout[:2000]}want\n{sections['stdout']}\n{stderr[:900]}"
    missing = [line for line in sections.get("stderr", "").splitlines() if line not in stderr]
    return f"stderr lacks {missing}\n{stderr[:2000]}" if missing else ""


def main():
    weir, cases = Path(sys.argv[1]).resolve(), []
    for path in map(Path, sys.argv[2:]):
        _, *parts = re.split(r"^=== (.*)\n", path.read_text(), flags=re.M)
        cases += zip(parts[::2], parts[1::2], strict=True)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        faults = list(pool.map(lambda case: fault(weir, case[1]), cases))
    for (name, _), found in zip(cases, faults, strict=True):
        if found:
            print(f"FAIL {name}: {found}")
    print(f"{faults.count('')} of {len(faults)} passed")
    return int(any(faults) or not faults)


if __name__ == "__main__":
    sys.exit(main())
