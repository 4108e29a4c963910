"""A Kafka cluster for tests: librdkafka's mock, or the one in WEIR_TEST_KAFKA_BROKERS.

Messages go in and out through kcat. librdkafka is called only for what kcat cannot do.
"""

import ctypes as c
import json
import os
import subprocess
import uuid

REAL_BROKERS = os.environ.get("WEIR_TEST_KAFKA_BROKERS")
LIBRARY = c.CDLL("librdkafka.so.1")
POINTER = c.c_void_p
PRODUCE, FETCH, OFFSET_COMMIT, FIND_COORDINATOR = 0, 1, 8, 10


class Partition(c.Structure):
    _fields_ = (
        ("topic", c.c_char_p),
        ("partition", c.c_int32),
        ("offset", c.c_int64),
        ("metadata", POINTER),
        ("metadata_size", c.c_size_t),
    )


def call(name, *arguments, gives=c.c_int):
    function = LIBRARY["rd_kafka_" + name]
    function.restype = gives
    result = function(*(each.encode() if isinstance(each, str) else each for each in arguments))
    return POINTER(result) if gives is POINTER else result


def new_client(is_consumer, settings):
    conf = call("conf_new", gives=POINTER)
    for name, value in {"log_level": "2", **settings}.items():
        call("conf_set", conf, name, value, None, c.c_size_t(0))
    return call("new", int(is_consumer), conf, None, c.c_size_t(0), gives=POINTER)


class Cluster:
    def __init__(self, brokers=3):
        self.mock = None
        self.client = new_client(False, {"bootstrap.servers": REAL_BROKERS} if REAL_BROKERS else {})
        if not REAL_BROKERS:
            self.mock = call("mock_cluster_new", self.client, brokers, gives=POINTER)
        self.brokers = (
            REAL_BROKERS or call("mock_cluster_bootstraps", self.mock, gives=c.c_char_p).decode()
        )
        # A real broker allows no shorter session.
        self.timing = {
            "session.timeout.ms": "6000" if REAL_BROKERS else "3000",
            "heartbeat.interval.ms": "300",
        }

    def close(self):
        if self.mock:
            call("mock_cluster_destroy", self.mock)
        call("destroy", self.client)

    @staticmethod
    def new_name():
        return f"weir-test-{uuid.uuid4().hex[:12]}"

    def new_topic(self, partitions, name=None):
        name = name or self.new_name()
        if self.mock:
            assert call("mock_topic_create", self.mock, name, partitions, 1) == 0
            return name
        topic = call("NewTopic_new", name, partitions, 1, None, c.c_size_t(0), gives=POINTER)
        queue = call("queue_new", self.client, gives=POINTER)
        call("CreateTopics", self.client, c.byref(topic), c.c_size_t(1), None, queue)
        answer = call("queue_poll", queue, 60_000, gives=POINTER)
        assert answer and call("event_error", answer) == 0
        call("event_destroy", answer)
        call("queue_destroy", queue)
        call("NewTopic_destroy", topic)
        return name

    def kcat(self, *flags, text=b""):
        command = ["kcat", "-q", "-b", self.brokers, *map(str, flags)]
        done = subprocess.run(command, input=text, capture_output=True, timeout=120, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def produce(self, topic, partition, events, *flags):
        lines = (each if isinstance(each, str) else json.dumps(each) for each in events)
        self.kcat("-P", "-t", topic, "-p", partition, *flags, text="\n".join(lines).encode())

    def consume(self, topic, form=None):
        """Every message so far: as kcat's JSON, or as a line of that format."""
        shape = ["-f", form + "\n"] if form else ["-J"]
        text = self.kcat("-C", "-t", topic, "-e", "-X", "fetch.wait.max.ms=10", *shape)
        return [line.decode() if form else json.loads(line) for line in text.splitlines()]

    def committed(self, group, topic, partition=0):
        """The offset, which is negative if there is none, and its metadata."""
        client = new_client(True, {"bootstrap.servers": self.brokers, "group.id": group})
        asked = call("topic_partition_list_new", 1, gives=POINTER)
        entry = call("topic_partition_list_add", asked, topic, partition, gives=POINTER)
        assert call("committed", client, asked, 30_000) == 0
        found = Partition.from_address(entry.value)
        result = found.offset, c.string_at(found.metadata, found.metadata_size).decode()
        call("topic_partition_list_destroy", asked)
        call("destroy", client)
        return result

    def fail_requests(self, kind, error, count):
        """Only the mock can. A count of 0 ends the failures."""
        call("mock_clear_request_errors", self.mock, c.c_int16(kind))
        errors = (c.c_int * count)(*[error] * count)
        call("mock_push_request_errors_array", self.mock, kind, c.c_size_t(count), errors)
