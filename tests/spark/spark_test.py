"""The Spark job on real executors, against one run of weir:

WEIR=build/weir tools/spark/local.sh tests/spark/spark_test.py
"""

import contextlib
import gzip
import io
import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools" / "spark"))
import weir_spark

WEIR = str(Path(os.environ["WEIR"]).resolve())
JOB = shlex.split(
    "--by k --time t --every 1m --agg 'sum(v)' --agg 'first(v)' --agg 'last(v)' "
    "--agg 'collect(v)' --agg 'median(v)' --agg 'n=count() if v > 5'"
)

# Stands in for weir. In each stage, the first attempt does all its work and then fails. The first
# merge also takes its executor with it, so that finished shares must be grouped again.
FLAKY = """#!/bin/bash
"$WEIR" "$@" || exit
[[ $* == *--stats* ]] || exit 0
echo "$1" >> "$FOLDER/attempts"
mkdir "$FOLDER/failed-$1" 2> /dev/null || exit 0
if [[ $1 == merge ]]; then
  for ((pid = PPID; pid > 1; pid = $(awk '/^PPid/ {print $2}' /proc/$pid/status))); do
    if grep -qa CoarseGrainedExecutorBackend /proc/$pid/cmdline; then kill -KILL $pid; break; fi
  done
fi
exit 1
"""


class SparkJob(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.output = self.folder / "rows"

    def write(self, name, text):
        path = self.folder / name
        path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return str(path)

    def events(self, name, count, broken=0.0):
        chance = random.Random(name)
        lines = (
            json.dumps({"t": chance.randrange(300), "k": chance.randrange(900), "v": i % 11})
            if chance.random() >= broken
            else "{broken"
            for i in range(count)
        )
        return self.write(name, "".join(f"{line}\n" for line in lines))

    def spark(self, *arguments, weir=WEIR):
        with contextlib.redirect_stderr(io.StringIO()) as said:
            status = weir_spark.main(["--weir", weir, "--output", str(self.output), *arguments])
        self.said = said.getvalue()
        return status

    def one_machine(self, *arguments):
        return subprocess.run([WEIR, "group", *arguments], capture_output=True, text=True).stdout

    def parts(self):
        return [part.read_text() for part in sorted(self.output.glob("part-*"))]

    def test_failed_tasks_and_a_lost_executor_count_nothing_twice(self):
        files = [self.events(name, 20_000, 0.01) for name in ("a", "b.gz", "-c d")]
        files += [self.events("all broken", 3, 1), self.write("empty", "")]
        names = f"WEIR={shlex.quote(WEIR)} FOLDER={shlex.quote(str(self.folder))}\n"
        flaky = self.write("flaky", FLAKY.replace("\n", f"\n{names}", 1))
        os.chmod(flaky, 0o700)
        errors, stats = self.folder / "errors", self.folder / "stats"
        flags = [*files, *JOB, "--errors", str(errors), "--stats", str(stats)]
        rows = self.one_machine(*flags).splitlines()
        rejects, counts = errors.read_text(), json.loads(stats.read_text())
        errors.unlink()

        self.assertEqual(self.spark(*flags, "--tasks", "5", "--splits", "3", weir=flaky), 0)
        self.assertEqual(len(self.parts()), 3)
        self.assertEqual(sorted("".join(self.parts()).splitlines()), sorted(rows))
        self.assertEqual(errors.read_text(), rejects)
        self.assertEqual(errors.stat().st_mode & 0o777, 0o600)
        for name, count in json.loads(stats.read_text()).items():
            self.assertTrue(name == "seconds" or count == counts[name], name)
        self.assertEqual([path.name for path in self.output.glob("_*")], ["_SUCCESS"])
        attempts = (self.folder / "attempts").read_text().split()
        self.assertGreater(attempts.count("group"), 5)
        self.assertGreater(attempts.count("merge"), 3)

    def test_a_config_that_sorts_gives_the_very_bytes_and_rejects_are_kept(self):
        config = "by: k\nnull: ['']\nagg: {n: count(), last: last(v)}\nlimit: 1\nformat: csv"
        flags = ["--config", self.write("job.yaml", config), "--sort=-n", "--limit", "40"]
        flags += [self.events(name, 2000, 0.01) for name in "abc"]
        self.assertEqual(self.spark(*flags), 3)
        self.assertEqual((self.output / "part-00000.csv").read_text(), self.one_machine(*flags))
        self.assertIn("{broken", (self.output / "_rejects.ndjson").read_text())

    def test_an_input_that_cannot_be_read_leaves_no_output(self):
        self.assertEqual(self.spark(self.write("cut.json", '[{"k":1},'), "--by", "k"), 1)
        self.assertRegex(self.said, r"\Aweir: .*cut\.json.*\n\Z")
        self.assertFalse(self.output.exists())

    def test_mistakes_are_found_on_the_driver(self):
        file = self.events("a", 1)
        for flags, message in {
            "--agg 'summ(v)'": "sum",
            "--format cvs": "csv",
            "--every 1m": "needs --time",
            "--limit 3 --splits 2": "whole windows",
            "--no-merge": "no meaning",
            f"--errors {file}": "is an input",
            f"--output {self.folder}": "exists",
        }.items():
            self.assertEqual(self.spark(file, *shlex.split(flags)), 2, flags)
            self.assertIn(message, self.said)


if __name__ == "__main__":
    unittest.main()
