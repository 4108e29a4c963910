// What a memory limit does. The model tests also run half of their jobs under one.

#include "engine/common/text.h"
#include "tests/engine/generator.h"
#include "tests/engine/harness.h"

namespace weir::test {
namespace {

std::string DistinctValues(int key, int from, int count, int time = 0) {
  std::string text;
  for (int at = from; at < from + count; ++at) {
    text += Concat(R"({"t":)", time, R"(,"k":)", key, R"(,"v":"a value that takes some room )", at,
                   "\"}\n");
  }
  return text;
}

TEST(Memory, ChangesNoRow) {
  Random random(1);
  const std::string input = WideEvents(random, 900, 200, 2);
  for (const char* shape :
       {"", "--by k", "--by id", "--by k --sort -a2,k --limit 150", "--by k,v --sort v,-k",
        "--by k --having a0 > 4 --wrap rows", "--by v --time t --every 1s --fill --format csv",
        "--by k --time t --every 5m --format json --wrap rows",
        "--by v --time t --every 100s --slide 4s",
        "--by v --time t --every 100s --slide 4s --lateness 0s", "--by k --no-merge --shard key"}) {
    const std::string flags = Concat(shape, EveryAggregation(), " --workers 2 --block 4000");
    const Outcome free = RunJob(ParseJob(flags), input);
    const Outcome bound = RunJob(ParseJob(flags + " --memory 150000"), input);
    EXPECT_OK(bound.status) << shape;
    EXPECT_TRUE(bound.text == free.text) << shape;
    EXPECT_EQ(free.counters.spilled_bytes, 0);
    EXPECT_GT(bound.counters.spilled_bytes, 0) << shape;
    EXPECT_EQ(bound.counters.spill_bytes, 0) << shape;
  }
}

// From some thousand windows on, or where one block closes many, workers keep them in another way.
TEST(Memory, VeryManySmallWindowsGiveTheRowsOfATrickle) {
  Random random(3);
  const std::string input = WideEvents(random, 20'000, 2, 2);
  for (const char* shape :
       {"--by k --sort -k --limit 1", "--fill --where id % 10 > 2", "--by k --wrap rows",
        "--by k --every 5s --slide 2s", "--by k --calc at=window_end --shard key"}) {
    const std::string job = Concat("--agg collect(v) --agg last(id) --time t --every 1s ", shape);
    const std::string wanted = RunJob(ParseJob(job + " --lateness 0s --block 500"), input).text;
    const std::string flags = job + " --block 30000 --workers 2";
    EXPECT_TRUE(RunJob(ParseJob(flags + " --lateness 0s"), input).text == wanted) << shape;
    EXPECT_TRUE(RunJob(ParseJob(flags + " --memory 1000000"), input).text == wanted) << shape;
    Session session(flags);
    Producer producer = session.NewProducer();
    ASSERT_OK(producer.Push(input));
    ASSERT_OK(session.engine().Peek([](const Rows& /*rows*/) { return absl::OkStatus(); }));
    EXPECT_TRUE(session.Close().text == wanted) << shape;
  }
}

TEST(Memory, KeepsSpreadsAndFullSketches) {
  Random random(2);
  const std::string input = WideEvents(random, 12'000, 2);
  const std::string flags =
      "--by k --agg d=approxDistinct(id) --agg s=stddev(n) --agg v=variance(id)"
      " --calc rs=(s * 1000).round() --calc rv=v.round() --workers 2 --block 300000";
  const auto rounded = [&](const std::string& more) {
    std::string kept;
    for (const std::string& row : LinesOf(RunJob(ParseJob(flags + more), input).text)) {
      kept += row.substr(0, row.find("\"s\"")) + row.substr(row.find("\"rs\""));
    }
    return kept;
  };
  EXPECT_TRUE(Mentions(rounded(""), "\"d\":"));
  EXPECT_EQ(rounded(" --memory 1"), rounded(""));
  EXPECT_EQ(rounded(" --memory 70000"), rounded(""));
}

TEST(Memory, BoundsTheStateAndTheDiskOfAStreamWhoseKeysRecur) {
  Session session("--by k --time t --every 1d --lateness 0s --workers 1 --memory 40000");
  Producer producer = session.NewProducer();
  std::string round;
  for (int key = 0; key < 600; ++key) round += DistinctValues(key, 0, 1);
  uint64_t most_on_disk = 0;
  for (int count = 0; count < 100; ++count) {
    ASSERT_OK(producer.Push(round));
    ASSERT_OK(session.engine().Sync());
    EXPECT_LE(session.engine().counters().state_bytes, 40'000);
    most_on_disk = std::max(most_on_disk, session.engine().counters().spill_bytes);
  }
  EXPECT_LT(most_on_disk, session.engine().counters().spilled_bytes / 4);
  std::string peeked;
  ASSERT_OK(session.engine().Peek([&](const Rows& rows) {
    peeked += rows.text;
    return absl::OkStatus();
  }));
  const Outcome outcome = session.Close(Engine::Ending::kInterrupted);
  EXPECT_EQ(peeked, outcome.text);
  ASSERT_EQ(LinesOf(outcome.text).size(), 600);
  for (const std::string& row : LinesOf(outcome.text)) EXPECT_TRUE(Mentions(row, "\"count\":100,"));
}

TEST(Memory, AGroupThatCannotFitFailsAFiniteRun) {
  const Outcome outcome = RunJob(ParseJob("--by k --agg countDistinct(v) --memory 1000000"),
                                 DistinctValues(1, 0, 10) + DistinctValues(42, 0, 30'000));
  EXPECT_TRUE(absl::IsResourceExhausted(outcome.status));
  EXPECT_TRUE(Mentions(outcome.Messages(), "the group k=42 needs more than half of --memory"));
}

TEST(Memory, AGroupThatIsFullRefusesEventsUntilItsWindowCloses) {
  const Outcome outcome = RunJob(
      ParseJob("--by k --agg n=countDistinct(v) --time t --every 1m --lateness 0s --memory 1000000"
               " --workers 2 --block 20000"),
      DistinctValues(42, 0, 40'000) + DistinctValues(1, 0, 3) + DistinctValues(42, 0, 5, 60));
  EXPECT_OK(outcome.status);
  ASSERT_GT(outcome.rejects.size(), 10'000);
  EXPECT_EQ(outcome.counters.rejected_by_reason[0], outcome.rejects.size());
  EXPECT_TRUE(Mentions(outcome.rejects[0].message, "the group k=42"));
  const std::vector<std::string> rows = LinesOf(outcome.text);
  ASSERT_EQ(rows.size(), 3);
  EXPECT_TRUE(Mentions(rows[0], Concat("\"k\":42,\"n\":", 40'000 - outcome.rejects.size(), "}")));
  EXPECT_TRUE(Mentions(rows[1], "\"k\":1,\"n\":3}"));
  EXPECT_TRUE(Mentions(rows[2], "\"k\":42,\"n\":5}"));
}

TEST(Memory, ValuesThatRepeatDoNotFillAGroup) {
  const Outcome outcome =
      RunJob(ParseJob("--agg n=countDistinct(v) --time t --every 1m --lateness 0s --memory 200000"),
             Repeat(DistinctValues(1, 0, 2000), 25));
  EXPECT_EQ(outcome.RejectedLines(), "");
  EXPECT_TRUE(Mentions(outcome.text, "\"n\":2000}"));
}

TEST(Memory, AFullSpillFailsAFiniteRunAndMakesAStreamRefuseNewKeys) {
  std::string input;
  for (int key = 0; key < 5000; ++key) input += DistinctValues(key, 0, 1);
  input += DistinctValues(7, 0, 2, 60) + DistinctValues(8, 0, 1, 120);
  const std::string flags =
      "--by k --time t --every 1m --memory 100000 --max-spill 20000 --workers 1";
  EXPECT_TRUE(Mentions(RunJob(ParseJob(flags), input).Messages(), "--max-spill"));

  Session session(flags + " --lateness 0s --block 1000");
  Producer producer = session.NewProducer();
  ASSERT_OK(producer.Push(input));
  ASSERT_OK(session.engine().Sync());
  ASSERT_OK(producer.Push(DistinctValues(9, 0, 3, 180)));
  const Outcome outcome = session.Close();
  EXPECT_OK(outcome.status);
  ASSERT_GT(outcome.rejects.size(), 1000);
  EXPECT_EQ(outcome.rejects[0].reason, Reason::kLimit);
  EXPECT_TRUE(Mentions(outcome.rejects[0].message, "--max-spill"));
  uint64_t counted = 0;
  for (const std::string& row : LinesOf(outcome.text))
    counted += std::stoul(row.substr(row.rfind(':') + 1));
  EXPECT_EQ(counted + outcome.rejects.size(), 5006);
  EXPECT_TRUE(Mentions(outcome.text, "\"k\":9,\"count\":3}"));
}

TEST(Memory, ADirectoryThatCannotBeWrittenIsNamed) {
  Job job = ParseJob("--by k --memory 1");
  job.options.spill_directory = "/no/such/directory";
  EXPECT_TRUE(Mentions(StartStatus(job).ToString(), "/no/such/directory"));
}

struct Unsaved {
  static constexpr std::array kOperands{Operand::kOptional};
  using State = int64_t;

  void Add(State& /*state*/, const Input& /*input*/) const {}
  void Merge(State& /*into*/, const State& /*from*/, Arena& /*arena*/) const {}
  Value Finish(const State& state, Arena& /*scratch*/) const { return Value::Int(state); }
};

TEST(Memory, AnOpWithoutSaveCannotBeGivenALimit) {
  Job job = ParseJob("--agg mine()");
  job.options.aggregators.Register<Unsaved>("mine");
  EXPECT_OK(StartStatus(job));
  job.options.memory_bytes = size_t{1} << 30;
  EXPECT_TRUE(Mentions(StartStatus(job).ToString(), "mine() has no Save and Load"));
}

}  // namespace
}  // namespace weir::test
