"""The inputs and outputs `kafka_franz` and `redpanda`."""

import json

from cluster import PRODUCE
from harness import KafkaTest, mock_only


class Pipelines(KafkaTest):
    def end(self, kind="kafka_franz", **fields):
        return {kind: {"seed_brokers": [self.cluster.brokers], **fields}}

    def shared(self, topic, **fields):
        fields = {"consumer_group": self.group, "properties": self.cluster.timing, **fields}
        return self.end(topics=[topic], commit_period="50ms", **fields)

    def run_config(self, source, processors=(), output=None, *flags, command="run"):
        config = {"input": source, "pipeline": {"processors": list(processors)}}
        name = f"{len(self.instances)}.yaml"
        (self.folder / name).write_text(json.dumps({**config, "output": output or {"stdout": {}}}))
        return self.start(command, name, *flags)

    def committed(self, topic):
        return self.cluster.committed(self.group, topic)[0]

    def test_metadata(self):
        topic = self.cluster.new_topic(2)
        self.cluster.produce(topic, 1, ["a:{}", 'b:{"v":1}', "c:"], "-K:", "-Z", "-H", "trace=7")
        stamps = [each["ts"] for each in self.cluster.consume(topic)]
        mapping = {"mapping": "root = @\nroot.kafka_key = @kafka_key.type() + @kafka_key.string()"}
        for kind, key in (("kafka_franz", "string"), ("redpanda", "bytes")):
            source = self.end(kind, topics=[f"{topic}:1:1"], until_end=True)
            expected = [
                {
                    "kafka_key": key + "abc"[offset],
                    "kafka_lag": 2 - offset,
                    "kafka_offset": offset,
                    "kafka_partition": 1,
                    "kafka_timestamp_ms": stamps[offset],
                    "kafka_timestamp_unix": stamps[offset] // 1000,
                    "kafka_tombstone_message": offset == 2,
                    "kafka_topic": topic,
                    "trace": "7",
                }
                for offset in (1, 2)
            ]
            self.assertEqual(self.run_config(source, [mapping]).wait().rows(), expected)

    def test_values_of_several_lines_are_one_message(self):
        topic = self.cluster.new_topic(1)
        text = b'{"v":1}|{\n"v":2\n}|{"v":3}\n{"v":4}|{"v":5}\n|{"v":6}'
        self.cluster.kcat("-P", "-t", topic, "-D|", text=text)
        source = self.end(topics=[topic], until_end=True)
        run = self.run_config(source, [{"mapping": "root = this.v.catch(0)"}]).wait()
        self.assertEqual(run.rows(), [1, 2, 0, 5, 6])

    def test_topics_by_pattern(self):
        topic = self.filled_topic([list("12")])
        self.filled_topic([list("3")])
        source = self.shared(topic[-8:] + "$", regexp_topics=True, until_end=True)
        self.assertEqual(self.run_config(source).wait().rows(), [1, 2])

    def test_a_batch_is_of_one_partition(self):
        topic = self.filled_topic([list("123"), list("456")])
        archive = [{"archive": {"format": "json_array"}}]
        for source in (
            self.end(topics=[topic], until_end=True, batching={"count": 2}),
            self.end("redpanda", topics=[topic], until_end=True, max_yield_batch_bytes="2B"),
        ):
            rows = self.run_config(source, archive).wait().rows()
            self.assertCountEqual(rows, [[1, 2], [3], [4, 5], [6]])

    def test_output(self):
        topic, out = (
            self.filled_topic([[{"p": 2}, {"p": "x"}, {"p": 9}]]),
            self.cluster.new_topic(3),
        )
        output = self.end(
            "redpanda",
            topic=out,
            key="k${! @kafka_offset }",
            partitioner="manual",
            partition="${! this.p }",
            timestamp_ms="${! timestamp_unix() * 1000 + 7 }",
            compression="zstd",
            metadata={"include_prefixes": ["kafka_off"], "include_patterns": ["^m.ne$"]},
        )
        source = self.end(topics=[topic], until_end=True)
        self.run_config(source, [{"mapping": "meta mine = 1"}], output, "--errors", "e").wait()
        [message] = self.cluster.consume(out)
        self.assertEqual(
            [message[name] for name in ("partition", "key", "headers", "payload")],
            [2, "k0", ["kafka_offset", "0", "mine", "1"], '{"p": 2}'],
        )
        self.assertEqual(message["ts"] % 1000, 7)
        self.assertEqual(
            [(r["reason"], r["source"], r["partition"], r["offset"]) for r in self.lines_of("e")],
            [("undelivered", topic, 0, 1), ("undelivered", topic, 0, 2)],
        )

    def test_keys_go_where_other_clients_put_them(self):
        ours, theirs = self.cluster.new_topic(5), self.cluster.new_topic(5)
        source = {"generate": {"mapping": "root = counter()", "count": 30, "interval": ""}}
        self.run_config(source, [], self.end(topic=ours, key="${! this }")).wait()
        keyed = [f"{n}:{n}" for n in range(1, 31)]
        self.cluster.produce(theirs, -1, keyed, "-K:", "-X", "partitioner=murmur2")
        placed = [self.cluster.consume(topic, "%p %o %k %s") for topic in (ours, theirs)]
        self.assertCountEqual(*placed)

    def test_what_a_batch_still_holds_is_not_committed(self):
        topic = self.filled_topic([list("12")])
        source = {"batched": {"child": self.shared(topic), "policy": {"count": 2}}}
        first = self.run_config(source)
        self.until(lambda: self.committed(topic) == 2)
        self.send(topic, [list("345")])
        self.until(lambda: len(first.rows()) == 4)
        self.assertLessEqual(self.committed(topic), 4)
        first.kill()
        second = self.run_config(self.shared(topic, until_end=True)).wait()
        self.assertIn(second.rows(), ([3, 4, 5], [4, 5], [5]))
        self.assertEqual(self.committed(topic), 5)

    def test_what_an_open_window_holds_is_not_committed(self):
        topic = self.filled_topic([[{"t": 1}]])
        settings = {"time": "t", "every": "1m", "lateness": "0s", "idle": "1h"}
        source = self.shared(topic)
        source["processors"] = [{"log": {"message": "taken"}}]
        run = self.run_config(source, [{"aggregate": settings}])
        self.until(lambda: "taken" in run.messages())
        self.send(topic, [[{"t": 61}]])
        self.until(lambda: self.committed(topic) > 0)
        self.assertEqual((self.committed(topic), len(run.rows())), (1, 1))
        self.assertEqual((len(run.stop().rows()), self.committed(topic)), (2, 2))

    def test_nothing_is_committed_if_the_output_fails(self):
        topic = self.filled_topic([list("12")])
        self.run_config(self.shared(topic), [], {"file": {"path": "/dev/full"}}).wait(1)
        self.assertLess(self.committed(topic), 0)

    @mock_only
    def test_a_fallback_takes_over_from_brokers_that_do_not_answer(self):
        source = self.end(topics=[self.filled_topic([list("12")])], until_end=True)
        self.cluster.fail_requests(PRODUCE, error=19, count=10_000)
        output = self.end(topic=self.cluster.new_topic(1), timeout="300ms")
        run = self.run_config(source, [], {"fallback": [output, {"stdout": {}}]})
        self.assertEqual(run.wait().rows(), [1, 2])

    def test_lint(self):
        sasl = [{"mechanism": "SCRAM-SHA-512", "username": "u", "password": "hunter2"}]
        secure = self.end(topics=["t:0-3"], tls={"enabled": True}, sasl=sasl)
        self.run_config(secure, command="lint").wait()
        for source, message in (
            ({"redpanda": {"topics": ["t"]}}, "seed_brokers"),
            (self.end(topics=["t:0"], consumer_group="g"), "chooses the partitions"),
            (self.end(topics=["t:x"]), "topic:partition"),
            (self.end(topics=["t"], sasl=[{"mechanism": "AWS_MSK_IAM"}]), "AWS_MSK_IAM"),
            (self.end(topics=["t"], properties={"sasl.pasword": "hunter2"}), "sasl.pasword"),
        ):
            said = self.run_config(source, command="lint").wait(2).messages()
            self.assertIn(message, said)
            self.assertNotIn("hunter2", said)
