"""`weir group` on a topic."""

import json
import random
import socket

from cluster import FIND_COORDINATOR, PRODUCE
from harness import KafkaTest, in_order, mock_only

MINUTES = ["--time", "t", "--every", "1m"]
JOB = ["--by", "k", "--agg", "n=count()", "--agg", "first(v)", "--agg", "last(v)", *MINUTES]


def at(*times):
    return [{"t": time} for time in times]


def counts(rows):
    """Each row as its minute and count, with a star if it is partial."""
    return " ".join(
        f"{int(row['window_start'][14:16])}={row['count']}{'*' * ('partial' in row)}"
        for row in rows
    )


class Reading(KafkaTest):
    def test_gives_the_rows_of_one_run(self):
        draw = random.Random(1).randrange
        events = [
            [{"t": n // 5 + draw(30), "k": draw(20), "v": draw(1000)} for n in range(size)]
            for size in (2000, 0, 900, 1)
        ]
        topic = self.filled_topic(events)
        for job in (
            JOB,
            [*JOB, "--slide", "20s", "--sort=-n", "--limit", "3"],
            [*JOB, "--where", "v > 500", "--wrap", "rows", "--workers", "5"],
            ["--by", "k", "--agg", "collect(v)", "--format", "json"],
            ["--agg", "median(v)"],
        ):
            run = self.start("group", *self.on(topic), "--until-end", *job).wait()
            self.assertEqual(run.text(), self.one_run(events, *job).text(), job)

    def test_an_empty_topic_is_an_empty_input(self):
        run = self.start("group", *self.on(self.cluster.new_topic(2)), "--until-end").wait()
        self.assertEqual(run.rows(), [{"count": 0}])

    def test_a_file_of_partials_is_private(self):
        flags = [*self.on(self.filled_topic([at(1, 2), at(3)])), "--until-end", "--partials"]
        self.start("group", *flags, *MINUTES, "--output", "p").wait()
        self.assertEqual((self.folder / "p").stat().st_mode & 0o777, 0o600)
        self.assertEqual(counts(self.start("merge", "p").wait().rows()), "0=3")

    @mock_only
    def test_reading_alone_needs_no_right_to_a_group(self):
        topic = self.filled_topic([at(1, 2)])
        self.cluster.fail_requests(FIND_COORDINATOR, error=30, count=100)
        run = self.start("group", *self.on(topic), *MINUTES, "--idle=1s", "--lateness=0s")
        self.send(topic, [at(70)])
        self.until(run.rows)
        self.assertEqual(counts(run.stop().rows()), "0=2 1=1*")

    def test_topics_come_in_the_order_given(self):
        topics = [self.filled_topic([[{"v": n}], [{"v": n + 1}]]) for n in (0, 2)]
        flags = [*self.on(topics[1]), "--topic", topics[0], "--until-end", "--agg", "v=collect(v)"]
        self.assertEqual(self.start("group", *flags).wait().rows(), [{"v": [2, 3, 0, 1]}])

    def test_rows_and_rejects_go_to_topics(self):
        topic, rows, errors = (self.cluster.new_topic(2) for _ in range(3))
        # A message of several lines, a tombstone, two events in one message, and a late event.
        text = b'k:{\n"t": 200, "k": "a"\n}|k:|k:{"t":1}\n{"t":2}|k:{"t":3}|k:{"t":201,"k":"a"}'
        self.cluster.kcat("-P", "-t", topic, "-p", 1, "-D|", "-K:", "-Z", text=text)
        flags = ["--output-topic", rows, "--errors-topic", errors, "--stats", "stats"]
        self.start("group", *self.on(topic), "--until-end", "--by", "k", *MINUTES, *flags).wait()
        [row] = self.cluster.consume(rows)
        self.assertEqual((row["key"], counts([json.loads(row["payload"])])), ('["a"]', "3=2"))
        rejects = [json.loads(each["payload"]) for each in self.cluster.consume(errors)]
        self.assertCountEqual(
            [(r["reason"], r["source"], r["partition"], r["offset"], r["event"]) for r in rejects],
            [("syntax", topic, 1, 2, '{"t":1}\n{"t":2}'), ("late", topic, 1, 3, '{"t":3}')],
        )
        [stats] = self.lines_of("stats")
        self.assertEqual([stats[name] for name in ("events", "rejected", "rows")], [4, 2, 1])

    def test_an_idle_partition_holds_nothing_back_and_loses_nothing(self):
        topic = self.filled_topic([at(10, 70), [], at(20)])
        run = self.start("group", *self.on(topic), *MINUTES, "--lateness=0s", "--idle=500ms")
        self.until(run.rows)
        self.assertEqual(counts(run.rows()), "0=2")
        self.send(topic, [[], at(30)])
        self.until(lambda: len(run.rows()) == 2)
        self.assertEqual(counts(run.stop().rows()), "0=2 0=1* 1=1*")

    def test_the_clock_closes_windows_of_arrival(self):
        topic = self.filled_topic([at(1, 2), at(3)])
        run = self.start("group", *self.on(topic), "--every", "200ms")
        self.until(lambda: sum(row["count"] for row in run.rows()) == 3)
        self.assertNotIn("partial", run.stop().text())

    def test_empty_windows_are_filled(self):
        events = [at(10, 200), at(330)]
        run = self.start(
            "group", *self.on(self.filled_topic(events)), "--until-end", *MINUTES, "--fill"
        )
        self.assertEqual(counts(run.wait().rows()), "0=1 1=0 2=0 3=1 4=0 5=1")

    def test_partitions_share_the_memory_and_spill(self):
        events = [[{"k": f"{n * step % 30_011:040}"} for n in range(20_000)] for step in (1, 7, 11)]
        flags = ["--until-end", "--by=k", "--memory=2M", "--spill-dir=.", "--stats=stats"]
        run = self.start("group", *self.on(self.filled_topic(events)), *flags).wait()
        self.assertEqual(run.text(), self.one_run(events, "--by=k").text())
        self.assertGreater(self.lines_of("stats")[0]["spilled_bytes"], 0)

    def test_partials_go_to_a_file(self):
        events = [at(10, 200), at(20)]
        flags = [*self.on(self.filled_topic(events)), "--until-end", "--partials", "--output=p"]
        self.start("group", *flags, *MINUTES).wait()
        self.assertEqual(counts(self.start("merge", "p").wait().rows()), "0=2 3=1")


class Committing(KafkaTest):
    def test_a_run_after_a_crash_completes_the_open_windows(self):
        topic = self.filled_topic([at(10, 20, 65, 30), at(15, 70)])
        job = [*self.on(topic, self.group), *MINUTES, "--lateness=0s", "--idle=1h"]
        job += ["--output", "rows.csv", "--errors", "errors"]
        first = self.start("group", *job)
        self.until(lambda: "watermark=65000" in self.cluster.committed(self.group, topic)[1])
        # This partition runs ahead, so its second window is closed but has not been written.
        self.send(topic, [at(130, 100)])
        self.until(lambda: "read_to=6" in self.cluster.committed(self.group, topic)[1])
        first.kill()
        self.assertEqual(self.cluster.committed(self.group, topic, 0)[0], 2)
        self.assertEqual(self.cluster.committed(self.group, topic, 1)[0], 1)

        self.send(topic, [at(110, 140), at(80)])
        self.start("group", *job, "--until-end", "--stats", "stats").wait()
        rows = (self.folder / "rows.csv").read_text().splitlines()
        self.assertEqual([row.split(",")[2] for row in rows], ["count", "3", "3", "2"])
        self.assertEqual([reject["offset"] for reject in self.lines_of("errors")], [3, 5, 6])
        self.assertEqual(self.lines_of("stats")[0]["resumed"], 5)
        self.assertEqual(self.cluster.committed(self.group, topic)[0], 8)

    def test_a_stop_leaves_open_windows_to_the_next_run(self):
        topic = self.filled_topic([at(10, 70)])
        job = [*self.on(topic, self.group), *MINUTES, "--idle=1h"]
        first = self.start("group", *job, "--lateness=0s")
        self.until(first.rows)
        self.assertEqual(counts(first.stop().rows()), "0=1")
        self.send(topic, [at(80, 5)])
        second = self.start("group", *job, "--lateness=5m", "--until-end").wait()
        self.assertEqual(counts(second.rows()), "0=1* 1=2")

    def test_from_the_end_holds_only_for_the_first_run(self):
        topic = self.filled_topic([at(1, 2)])
        job = [*self.on(topic, self.group), "--from=end", "--until-end"]
        self.assertEqual(self.start("group", *job).wait().rows(), [{"count": 0}])
        self.send(topic, [at(3)])
        self.assertEqual(self.start("group", *job).wait().rows(), [{"count": 1}])

    def test_the_end_is_committed_as_soon_as_it_is_known(self):
        topic = self.cluster.new_topic(1)
        self.start("group", *self.on(topic, self.group), "--from=end", "--errors=errors")
        for seen in (0, 1):
            self.until(lambda n=seen: self.send(topic, [["?"]]) or len(self.lines_of("errors")) > n)
        self.assertGreaterEqual(self.cluster.committed(self.group, topic)[0], 0)

    @mock_only
    def test_messages_that_were_deleted_unread_stop_the_run(self):
        topic = self.filled_topic([at(1)])
        job = [*self.on(topic, self.group), "--until-end"]
        self.start("group", *job).wait()
        # The mock keeps 5 MB.
        self.send(topic, [[{"v": "x" * 500_000}] * 14])
        self.assertIn("deleted before they were read", self.start("group", *job).wait(1).messages())

    def test_a_group_belongs_to_one_job(self):
        job = [*self.on(self.filled_topic([at(10)]), self.group), "--until-end"]
        self.start("group", *job).wait()
        self.assertIn("a group of its own", self.start("group", *job, "--by=t").wait(2).messages())

    def test_nothing_is_committed_if_the_output_fails(self):
        topic = self.filled_topic([at(10, 200)])
        self.start("group", *self.on(topic, self.group), *MINUTES, "--output=/dev/full").wait(1)
        self.assertLessEqual(self.cluster.committed(self.group, topic)[0], 0)

    @mock_only
    def test_nothing_is_committed_if_a_topic_refuses(self):
        topic, rows = self.filled_topic([at(10, 200)]), self.cluster.new_topic(1)
        self.cluster.fail_requests(PRODUCE, error=29, count=100)
        run = self.start("group", *self.on(topic, self.group), *MINUTES, "--output-topic", rows)
        self.assertIn(f"cannot write to the topic {rows}", run.wait(1).messages())
        self.assertLessEqual(self.cluster.committed(self.group, topic)[0], 0)


class Settings(KafkaTest):
    def test_properties_come_from_a_file_and_the_environment(self):
        topic = self.filled_topic([[{"k": 1}]])
        (self.folder / "client").write_text("# ours\r\nbootstrap.servers = ${BROKERS}\r\n")
        flags = ["--topic", topic, "--kafka-config", "client", "--until-end", "--by=k"]
        run = self.start("group", *flags, BROKERS=self.cluster.brokers).wait()
        self.assertEqual(in_order(run.rows()), [{"k": 1, "count": 1}])

    def test_mistakes_are_named_and_secrets_are_not(self):
        (self.folder / "client").write_text("\nsasl.password hunter2=\n")
        on = self.on("events")
        for flags, message in (
            (["--topic", "events"], "needs --brokers"),
            (["--consumer-group", "g"], "needs --topic"),
            (self.on("a b"), "a topic's name"),
            ([*on, "--kafka-config", "client"], "client:2: expected NAME=VALUE"),
            ([*on, "--kafka-option", "sasl.pasword=hunter2"], '"sasl.pasword"'),
            ([*on, "--kafka-option", "security.protocol=hunter2"], "for security.protocol"),
            ([*on, "--kafka-option", "enable.auto.commit=true"], "itself"),
            ([*on, "--output-topic", "events"], "named twice"),
            ([*on, "--output-topic", "rows", "--format=csv"], "ndjson"),
            ([*on, "--output-topic", "rows", "--partials"], "--consumer-group"),
            ([*on, "--input-format=csv"], "JSON event"),
            ([*on, "--agg", "nothing(v)"], "nothing"),
            ([*on, "client"], "files"),
        ):
            said = self.start("group", *flags).wait(2).messages()
            self.assertIn(message, said)
            self.assertNotIn("hunter2", said)

    def test_a_broker_that_refuses_is_reported_and_a_stop_is_heard(self):
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))
        run = self.start("group", f"--brokers=127.0.0.1:{closed.getsockname()[1]}", "--topic=t")
        self.until(lambda: "refused" in run.messages())
        self.assertEqual(run.stop().messages().count("refused"), 1)
