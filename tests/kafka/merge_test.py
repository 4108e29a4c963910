"""`weir group --partials` and `weir merge`, with a topic between them."""

import json
import random
import signal

from cluster import OFFSET_COMMIT
from harness import KafkaTest, in_order, mock_only

WINDOWS = ["--by", "k", "--time", "t", "--every", "1m"]
AGGREGATIONS = ["count()", "sum(v)", "first(v)", "last(v)", "collect(v)", "countDistinct(v)"]
JOB = [*WINDOWS, *(f"--agg={each}" for each in AGGREGATIONS)]
STREAM = ["--lateness", "30s", "--idle", "1h"]


def events_between(begin, end, partitions, seed=0):
    """For each partition, out of order by less than the lateness."""
    draw = random.Random(begin + seed).randrange
    return [
        [
            {"t": 1000 + tenths // 10 - draw(25), "k": draw(40), "v": draw(1000)}
            for tenths in range(10 * begin, 10 * end, 3 + partition)
        ]
        for partition in range(partitions)
    ]


def joined(*stages):
    return [[event for part in parts for event in part] for parts in zip(*stages, strict=True)]


class Merging(KafkaTest):
    def set_up_topics(self, partitions, splits):
        self.events = self.cluster.new_topic(partitions)
        self.partials = self.cluster.new_topic(splits)
        self.stages = []

    def feed(self, stage):
        self.stages.append(stage)
        self.send(self.events, stage)

    def start_group(self, *flags, job=JOB):
        output = ["--partials", "--output-topic", self.partials]
        return self.start("group", *self.on(self.events, self.group), *job, *output, *flags)

    def start_merge(self, *flags, group="-merge"):
        return self.start("merge", *self.on(self.partials, group and self.group + group), *flags)

    def runs(self):
        """For each source, the owners that have reported it."""
        found = {}
        for header in self.cluster.consume(self.partials, "%h"):
            note = dict(word.split("=")[-2:] for word in header.split())
            if header.startswith("weir-report"):
                found.setdefault(int(note.get("source", 0)), set()).add(note["run"])
        return found

    def expected(self, job=JOB):
        return self.one_run(joined(*self.stages), *job).rows()

    def until_rows_reach(self, rows, clock):
        self.until(lambda: any(row["window_end"][11:16] >= clock for row in rows()))

    def test_instances_that_die_and_join_give_the_rows_of_one_run(self):
        self.set_up_topics(partitions=6, splits=2)
        rows = self.cluster.new_topic(1)
        merged = lambda: [json.loads(line) for line in self.cluster.consume(rows, "%s")]  # noqa: E731
        merges = [self.start_merge("--output-topic", rows)]
        groups = [self.start_group(*STREAM, "--stats", f"stats{n}") for n in range(3)]
        self.feed(events_between(0, 200, 6))
        self.until_rows_reach(merged, "00:19")
        self.feed(events_between(200, 400, 6))
        groups.pop(0).kill()
        self.feed(events_between(400, 600, 6))
        self.until_rows_reach(merged, "00:26")
        before = self.runs()
        groups.append(self.start_group(*STREAM, "--stats", "stats3"))
        self.feed(events_between(600, 800, 6))
        self.until(lambda: all(runs > before[source] for source, runs in self.runs().items()))
        self.feed(events_between(800, 900, 6))
        expected = self.expected()
        self.send(self.events, [[{"t": 9000}]] * 6)
        self.until(lambda: len(merged()) >= len(expected))
        for each in merges + groups:
            each.process.send_signal(signal.SIGTERM)
        for each in merges + groups:
            each.wait()
        self.assertEqual(in_order(merged()), in_order(expected))
        stats = [self.lines_of(f"stats{n}")[0] for n in (1, 2, 3)]
        self.assertTrue(all(each["resumed"] > 0 for each in stats), stats)

    def test_a_merge_that_dies_writes_no_row_from_part_of_its_events(self):
        self.set_up_topics(partitions=2, splits=2)
        self.start_group(*STREAM)
        first = self.start_merge()
        # One partition is far ahead, so its partials wait in the merge.
        self.feed([events_between(0, 600, 1)[0], events_between(0, 200, 1, seed=1)[0]])
        self.until_rows_reach(first.rows, "00:19")
        first.kill()
        second = self.start_merge()
        self.feed([[], events_between(200, 600, 1)[0]])
        expected = {json.dumps(row) for row in self.expected()}
        self.send(self.events, [[{"t": 9000}]] * 2)
        seen = lambda: {json.dumps(row) for row in first.rows() + second.rows()}  # noqa: E731
        self.until(lambda: len(seen()) >= len(expected))
        self.assertEqual(seen(), expected)

    @mock_only
    def test_partials_that_were_never_committed_do_not_count(self):
        self.set_up_topics(partitions=2, splits=1)
        self.feed(events_between(0, 300, 2))
        self.cluster.fail_requests(OFFSET_COMMIT, error=27, count=10_000)
        first = self.start_group(*STREAM)
        self.until(lambda: self.cluster.consume(self.partials, "%h"))
        first.kill()
        self.assertEqual(self.runs(), {})
        self.cluster.fail_requests(OFFSET_COMMIT, error=0, count=0)
        self.feed(events_between(300, 400, 2))
        self.start_group(*STREAM, "--until-end").wait()
        merge = self.start_merge("--until-end", group=None).wait()
        self.assertEqual(merge.rows(), self.expected())

    def test_an_instance_that_wakes_after_losing_its_partitions_counts_nothing(self):
        self.set_up_topics(partitions=2, splits=1)
        merge, sleeper = self.start_merge(group=None), self.start_group(*STREAM)
        self.feed(events_between(0, 200, 2))
        self.until_rows_reach(merge.rows, "00:19")
        sleeper.process.send_signal(signal.SIGSTOP)
        self.feed(events_between(200, 400, 2))
        self.start_group(*STREAM)
        self.until_rows_reach(merge.rows, "00:22")
        sleeper.process.send_signal(signal.SIGCONT)
        self.feed(events_between(400, 600, 2))
        expected = self.expected()
        self.send(self.events, [[{"t": 9000}]] * 2)
        self.until(lambda: len(merge.rows()) >= len(expected))
        self.assertEqual(merge.rows(), expected)

    def test_empty_windows_are_filled(self):
        self.set_up_topics(partitions=2, splits=2)
        job = ["--time=t", "--every=1m", "--fill"]
        self.feed([[{"t": 10}, {"t": 200}], [{"t": 330}]])
        self.start_group("--until-end", job=job).wait()
        merge = self.start_merge("--until-end", group=None).wait()
        self.assertEqual(merge.rows(), self.expected(job))

    def test_idle_partitions_and_their_later_events(self):
        self.set_up_topics(partitions=3, splits=2)
        self.start_group("--lateness=0s", "--idle=500ms", "--late=emit", job=WINDOWS)
        merge = self.start_merge(group=None)
        self.feed([[{"t": 10}, {"t": 70}], [], [{"t": 20}]])
        self.until(merge.rows)
        self.feed([[{"t": 15}], [{"t": 30}, {"t": 80}], []])
        self.until(lambda: sum(row["count"] for row in merge.rows()) == 4)
        self.feed([[{"t": 200}], [], []])
        self.until(lambda: sum(row["count"] for row in merge.rows()) == 6)
        rows = [(row["window_end"][15], row["count"], "partial" in row) for row in merge.rows()]
        self.assertEqual([row for row in rows if not row[2]], [("1", 2, False), ("2", 2, False)])

    def test_a_group_larger_than_a_message_and_rows_finished_in_the_merge(self):
        self.set_up_topics(partitions=1, splits=2)
        job = ["--by", "k", "--agg", "n=countDistinct(v)"]
        draw = random.Random(2).randbytes
        self.feed([[{"k": n % 100 == 0, "v": draw(500).hex()} for n in range(1500)]])
        self.start_group("--until-end", "--splits=1", job=job).wait()
        merge = self.start_merge("--until-end", "--sort=-n", "--limit=1", group=None).wait()
        self.assertEqual(merge.rows(), [{"k": False, "n": 1485}])

    def test_foreign_messages_and_orders_across_splits_are_refused(self):
        self.set_up_topics(partitions=1, splits=2)
        self.feed(events_between(0, 10, 1))
        self.start_group("--until-end").wait()
        merge = self.start_merge("--until-end", "--sort=k", group=None)
        self.assertIn("--splits 1", merge.wait(2).messages())
        self.cluster.produce(self.partials, 1, ["{}"])
        merge = self.start_merge("--until-end", group=None)
        self.assertIn("not from weir group --partials", merge.wait(1).messages())
