"""Runs the command against a cluster."""

import json
import os
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from cluster import REAL_BROKERS, Cluster

WEIR = os.environ["WEIR"]
PATIENCE = 90

mock_only = unittest.skipIf(REAL_BROKERS, "it needs the mock cluster")


def parsed(text):
    return [json.loads(line) for line in text.split("\n")[:-1]]


def in_order(rows):
    return sorted(rows, key=json.dumps)


class Instance:
    def __init__(self, folder, arguments, environment):
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        with (self.folder / "out").open("w") as out, (self.folder / "err").open("w") as err:
            self.process = subprocess.Popen(
                [WEIR, *map(str, arguments)],
                cwd=folder,
                env={**os.environ, **environment},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )

    def text(self):
        return (self.folder / "out").read_text()

    def rows(self):
        return parsed(self.text())

    def messages(self):
        return (self.folder / "err").read_text()

    def wait(self, status=0):
        assert self.process.wait(PATIENCE) == status, (self.process.returncode, self.messages())
        return self

    def stop(self, status=0):
        self.process.send_signal(signal.SIGTERM)
        return self.wait(status)

    def kill(self):
        self.process.kill()
        self.process.wait()
        return self


class KafkaTest(unittest.TestCase):
    maxDiff = 4000

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.cluster = Cluster()
        self.addCleanup(self.cluster.close)
        self.group = self.cluster.new_name()
        self.instances = []

    def start(self, *arguments, **environment):
        self.instances.append(Instance(self.folder, arguments, environment))
        self.addCleanup(self.instances[-1].kill)
        return self.instances[-1]

    def on(self, topic, group=None):
        """The flags that read a topic."""
        flags = ["--brokers", self.cluster.brokers, "--topic", topic]
        flags += [f"--kafka-option={name}={value}" for name, value in self.cluster.timing.items()]
        return [*flags, "--consumer-group", group] if group else flags

    def filled_topic(self, partitions):
        topic = self.cluster.new_topic(len(partitions))
        self.send(topic, partitions)
        return topic

    def send(self, topic, partitions):
        for partition, events in enumerate(partitions):
            if events:
                self.cluster.produce(topic, partition, events)

    def one_run(self, partitions, *job):
        """The same events from a file, a partition after another."""
        lines = [json.dumps(event) + "\n" for events in partitions for event in events]
        (self.folder / "all.ndjson").write_text("".join(lines))
        return self.start("group", "all.ndjson", *job).wait()

    def lines_of(self, name):
        path = self.folder / name
        return parsed(path.read_text()) if path.exists() else []

    def until(self, holds):
        deadline = time.monotonic() + PATIENCE
        while not holds():
            said = "".join(each.messages() for each in self.instances)
            self.assertLess(time.monotonic(), deadline, said)
            self.assertTrue(any(each.process.poll() is None for each in self.instances), said)
            time.sleep(0.1)
