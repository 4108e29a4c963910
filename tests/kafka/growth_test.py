"""A topic gains a partition. The mock cannot add one, so a relay swaps it for a larger mock."""

import json
import select
import socket
import struct
import threading
from contextlib import suppress

from cluster import Cluster
from group_test import MINUTES, at, counts
from harness import KafkaTest, mock_only

SOON = {"topic.metadata.refresh.interval.ms": "200"}


class Relay:
    """Stands in front of the one broker of `cluster`, whose address it replaces by its own."""

    def __init__(self, listener, cluster):
        self.listener, self.cluster = listener, cluster
        self.port = listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while client := self.listener.accept()[0]:
                threading.Thread(target=self.carry, args=[client], daemon=True).start()

    def carry(self, client):
        cluster = self.cluster
        port = int(cluster.brokers.split(":")[1])
        theirs, ours = (b"127.0.0.1" + struct.pack(">i", each) for each in (port, self.port))
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", port)) as broker:
            while self.cluster is cluster:
                for end in select.select([client, broker], [], [], 0.1)[0]:
                    if not (data := end.recv(1 << 20)):
                        return
                    (client if end is broker else broker).sendall(data.replace(theirs, ours))


@mock_only
class Growth(KafkaTest):
    def setUp(self):
        super().setUp()
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.relay = Relay(listener, self.holding([at(10, 70)]))
        self.address = f"127.0.0.1:{self.relay.port}"

    def holding(self, partitions):
        cluster = Cluster(brokers=1)
        self.addCleanup(cluster.close)
        cluster.new_topic(len(partitions), "events")
        for partition, events in enumerate(partitions):
            cluster.produce("events", partition, events)
        return cluster

    def grow(self):
        self.relay.cluster = self.holding([at(10, 70, 190), at(80, 200)])

    def start_group(self, *flags):
        on = ["--brokers", self.address, "--topic=events"]
        on += [f"--kafka-option={name}={value}" for name, value in SOON.items()]
        return self.start("group", *on, *MINUTES, "--lateness=0s", "--idle=1h", *flags)

    def test_a_job_without_a_group_reads_it(self):
        run = self.start_group()
        self.until(run.rows)
        self.relay.cluster = self.holding([at(10, 70), at(80, 200)])
        self.until(lambda: "gained" in run.messages())
        self.relay.cluster.produce("events", 0, at(190))
        self.until(lambda: len(run.rows()) == 2)
        self.assertEqual(counts(run.stop().rows()), "0=1 1=2 3=2*")

    def test_an_array_cannot_go_on(self):
        run = self.start_group("--format=json")
        self.until(run.text)
        self.grow()
        self.assertIn("JSON array", run.wait(1).messages())

    def test_a_pipeline_reads_it_and_nothing_twice(self):
        source = {"seed_brokers": [self.address], "topics": ["events"], "properties": SOON}
        config = {"input": {"kafka_franz": source}, "output": {"stdout": {}}}
        (self.folder / "config.yaml").write_text(json.dumps(config))
        run = self.start("run", "config.yaml")
        self.until(lambda: len(run.rows()) == 2)
        self.grow()
        self.until(lambda: len(run.rows()) >= 5)
        self.assertCountEqual(run.stop().rows(), at(10, 70, 80, 190, 200))
