// Producers, lifetimes, counters, and what a host can bring of its own.

#include <tbb/task_arena.h>

#include <atomic>
#include <deque>
#include <future>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "engine/common/text.h"
#include "tests/engine/harness.h"

namespace weir::test {
namespace {

void OnThreads(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) threads.emplace_back(work, index);
}

// Pushes {"k":key,"v":value} in a form that depends on the key.
absl::Status PushPair(Engine& engine, Producer& producer, int key, int value) {
  const std::string json = Concat("{\"k\":", key, ",\"v\":", value, "}");
  std::vector<Value> values;
  for (const std::string& field : engine.fields()) {
    values.push_back(Value::Int(field == "k" ? key : value));
  }
  const std::array<std::function<absl::Status()>, 6> forms{
      [&] { return producer.Push(json + "\n", value); },
      [&] { return producer.PushEvent(json, value); },
      [&] { return producer.PushValues(values, value); },
      [&] { return producer.TryPush(json + "\n", value); },
      [&] { return producer.TryPushEvent(json, value); },
      [&] { return producer.TryPushValues(values, value); }};
  absl::Status status;
  while (IsTryLater(status = forms.at(key % forms.size())())) std::this_thread::yield();
  return status;
}

TEST(Producers, ManyPushAtOnceInEveryForm) {
  for (const char* shard : {"balanced", "round-robin", "key"}) {
    Session session(
        Concat("--by k --agg count() --agg first(v) --agg last(v) --agg sum(v) --sort k "
               "--workers 4 --block 200 --shard ",
               shard));
    OnThreads(6, [&](int key) {
      Producer producer = session.NewProducer({.name = Concat("p", key)});
      for (int value = 1; value <= 1000; ++value) {
        ASSERT_OK(PushPair(session.engine(), producer, key, value));
      }
    });
    const Outcome outcome = session.Close();
    std::string expected;
    for (int key = 0; key < 6; ++key) {
      expected += Concat("{\"k\":", key,
                         R"(,"count":1000,"first_v":1,"last_v":1000,"sum_v":500500})", "\n");
      const std::vector<std::string>& tokens = outcome.acknowledged;
      EXPECT_EQ(std::count(tokens.begin(), tokens.end(), Concat("p", key, ":1000")), 1);
    }
    EXPECT_EQ(outcome.text, expected);
  }
}

TEST(Producers, NothingIsLostAmidFlushesPeeksAndSnapshots) {
  int64_t total = 0;
  Session session(ParseJob("--by v --workers 3 --block 100"), {.rows = [&](const Rows& rows) {
                    for (const Row& row : rows.rows) total += row.values[1].as_int();
                    return absl::OkStatus();
                  }});
  Engine& engine = session.engine();
  OnThreads(5, [&](int role) {
    Producer producer = session.NewProducer();
    for (int step = 0; step < (role < 3 ? 2000 : 30); ++step) {
      if (role < 3) {
        ASSERT_OK(PushPair(engine, producer, role, step % 50));
        continue;
      }
      EXPECT_OK(role == 3 ? engine.Flush()
                          : engine.Peek([](const Rows&) { return absl::OkStatus(); }));
      const Counters now = engine.counters();
      EXPECT_EQ(now.events, now.grouped + now.filtered + now.rejected);
    }
  });
  EXPECT_OK(engine.Close());
  EXPECT_EQ(total, 6000);
}

TEST(Producers, WhatWasAcceptedBeforeCloseIsCounted) {
  for (int round = 0; round < 10; ++round) {
    Session session("--workers 2 --block 100");
    std::atomic<uint64_t> accepted = 0;
    std::vector<Producer> producers;
    producers.reserve(3);
    for (int key = 0; key < 3; ++key) producers.push_back(session.NewProducer());
    OnThreads(4, [&](int role) {
      if (role < 3) {
        while (PushPair(session.engine(), producers[role], role, 0).ok()) ++accepted;
        return;
      }
      while (accepted < 300) std::this_thread::yield();
      EXPECT_OK(session.engine().Close());
    });
    EXPECT_EQ(session.outcome().text, Concat("{\"count\":", accepted.load(), "}\n"));
  }
}

TEST(Producers, AnEventMaySpanLinesAndCountsAsOne) {
  Session session("--by k");
  Producer producer = session.NewProducer();
  for (const char* event : {"{\n\"k\":1\n}\n", "{\"k\":\"a\nb\"}", "{}\n{}", "", "{\"k\":1}"}) {
    EXPECT_OK(producer.PushEvent(event));
  }
  const Outcome outcome = session.Close();
  EXPECT_EQ(outcome.text, "{\"k\":1,\"count\":2}\n");
  ASSERT_EQ(outcome.RejectedLines(), "syntax:2 syntax:3 syntax:4");
  EXPECT_EQ(outcome.rejects[1].event, "{}\n{}");
}

TEST(Producers, LinesMayBeTakenAsEvents) {
  Session session("");
  Producer producer =
      session.NewProducer({.input = {InputFormat::kLines}, .lines_are_events = true});
  const std::string deep(2000, '[');
  EXPECT_OK(producer.PushEvent("{\n}"));
  EXPECT_OK(producer.Push("\n" + deep + std::string(deep.size(), ']') + "\n{"));
  EXPECT_FALSE(producer.PushEvent("{}").ok());
  EXPECT_OK(producer.Push("}\n"));
  EXPECT_OK(producer.PushEvent(""));
  const Outcome outcome = session.Close();
  EXPECT_EQ(outcome.text, "{\"count\":2}\n");
  ASSERT_EQ(outcome.RejectedLines(), "syntax:2 limit:3 syntax:5");
  EXPECT_EQ(outcome.rejects[0].message, outcome.rejects[2].message);
  EXPECT_EQ(outcome.rejects[1].event.size(), 2 * deep.size());
}

TEST(Producers, ValuesAreCopiedAndMeetTheirEqualsInJson) {
  Session session("--by k");
  EXPECT_EQ(session.engine().fields(), std::vector<std::string>{"k"});
  EXPECT_EQ(session.engine().columns(), (std::vector<std::string>{"k", "count"}));
  EXPECT_OK(session.NewProducer().Push(R"([{"k":"é"},{"k":2},{"k":{"a":1,"b":2}},{}])"));
  Producer producer = session.NewProducer();
  const auto push = [&](Value value) { EXPECT_OK(producer.PushValues({&value, 1})); };
  std::string text = "é";
  push(Value::String(text));
  text = "xx";
  push(Value::Number(2.0));
  push(Value::Text(Kind::kNumberText, "20e-1"));
  push(Value::Text(Kind::kJson, R"({"b":2, "a":1})"));
  push(Value::Null());
  push(Value::String("\xFF"));
  push(Value::Text(Kind::kJson, "{"));
  const Outcome outcome = session.Close();
  EXPECT_EQ(
      LinesOf(outcome.text),
      (std::vector<std::string>{R"({"k":"é","count":2})", R"({"k":2,"count":3})",
                                R"({"k":{"a":1,"b":2},"count":2})", R"({"k":null,"count":2})"}));
  EXPECT_EQ(outcome.RejectedLines(), "syntax:6 syntax:7");
}

TEST(Producers, MisuseIsRefusedAndCostsNothing) {
  Session session("--by k");
  EXPECT_FALSE(session.NewProducer().PushValues({}).ok());
  EXPECT_FALSE(session.engine().NewProducer({.input = {.encoding = "no-such"}}).ok());
  Producer producer = session.NewProducer();
  EXPECT_OK(producer.PushEvent("{}"));
  EXPECT_FALSE(producer.Push("{}\n").ok());
  EXPECT_OK(producer.Close());
  EXPECT_FALSE(producer.PushEvent("{}").ok());
  EXPECT_EQ(session.Close().text, "{\"k\":null,\"count\":1}\n");
  EXPECT_FALSE(session.engine().NewProducer().ok());
}

TEST(Producers, AssignmentClosesTheOneThatIsReplaced) {
  Session session("");
  Producer producer = session.NewProducer();
  EXPECT_OK(producer.Push("{}"));
  producer = session.NewProducer();
  EXPECT_OK(session.engine().Flush());
  EXPECT_EQ(session.Emitted(), "{\"count\":1,\"partial\":true}\n");
}

TEST(Lifetime, DestructionEmitsWhatIsOpenAndProducersMayOutliveIt) {
  std::string text;
  std::optional<Producer> producer;
  {
    Session session(ParseJob(""), {.rows = [&](const Rows& rows) {
                      text += rows.text;
                      return absl::OkStatus();
                    }});
    producer = session.NewProducer();
    EXPECT_OK(producer->Push("{}\n{}"));
  }
  EXPECT_EQ(text, "{\"count\":2,\"partial\":true}\n");
  EXPECT_FALSE(producer->Push("{}\n").ok());
}

TEST(Lifetime, CancelEmitsNothing) {
  Session session("--block 50");
  Producer producer = session.NewProducer();
  EXPECT_OK(producer.Push(Repeat("{}\n", 1000), 1));
  session.engine().Cancel();
  EXPECT_TRUE(absl::IsCancelled(producer.Push("{}\n")));
  const Outcome outcome = session.Close();
  EXPECT_TRUE(absl::IsCancelled(outcome.status));
  EXPECT_EQ(outcome.text, "");
  EXPECT_EQ(outcome.acknowledged.size(), 0U);
}

TEST(Lifetime, PeekLeavesEveryStateAsItWas) {
  const Job job = ParseJob(
      "--agg collect(v) --agg collectDistinct(v) --agg sum(v) --agg last(v) "
      "--format json --workers 3 --shard round-robin --block 1");
  const std::string events = "{\"v\":1}\n{\"v\":\"2\"}\n{\"v\":0.5}\n{\"v\":1}\n";
  Session session(job);
  Producer producer = session.NewProducer();
  for (int round = 0; round < 5; ++round) {
    EXPECT_OK(producer.Push(events));
    EXPECT_OK(session.engine().Peek([](const Rows&) { return absl::OkStatus(); }));
  }
  EXPECT_EQ(session.Close().text, RunJob(job, Repeat(events, 5)).text);
}

TEST(Counters, DescribeTheRun) {
  const std::string input = Repeat("{\"k\":1}\n{\"k\":2}\n{\"k\":3}\noops\n", 30);
  const std::string packed = Gzip(input);
  Session session("--by k --where k < 3 --workers 3 --shard key --block 40");
  EXPECT_OK(session.NewProducer().Push(packed));
  EXPECT_EQ(session.Emitted(), "");
  EXPECT_EQ(session.outcome().counters.open_groups, 2U);
  EXPECT_GT(session.outcome().counters.state_bytes, 0U);
  const Counters counters = session.Close().counters;
  EXPECT_EQ(counters.events, 120U);
  EXPECT_EQ(counters.filtered, 30U);
  EXPECT_EQ(counters.rejected_by_reason[static_cast<size_t>(Reason::kSyntax)], 30U);
  EXPECT_EQ(counters.rows, 2U);
  EXPECT_EQ(counters.bytes, input.size());
  EXPECT_EQ(counters.input_bytes, packed.size());
  EXPECT_EQ(counters.open_groups, 0U);
  ASSERT_EQ(counters.workers.size(), 3U);
  EXPECT_EQ(counters.workers[0].events + counters.workers[1].events + counters.workers[2].events,
            60U);
}

// The greatest common divisor of the values and a constant. It throws on 13.
struct CommonDivisor {
  static constexpr std::array kOperands{Operand::kNumber};
  struct State {
    int64_t divisor;
  };

  static absl::StatusOr<CommonDivisor> Make(std::span<const std::string> arguments) {
    if (arguments.size() != 1) return absl::InvalidArgumentError("needs a constant");
    return CommonDivisor{std::stoi(arguments[0])};
  }
  void Add(State& state, const Input& input) const {
    if (input.value.kind() != Kind::kInt) return;
    if (input.value.as_int() == 13) throw std::runtime_error("unlucky");
    state.divisor = std::gcd(state.divisor, input.value.as_int());
  }
  void Merge(State& into, const State& from, Arena& /*arena*/) const {
    into.divisor = std::gcd(into.divisor, from.divisor);
  }
  Value Finish(const State& state, Arena& /*scratch*/) const {
    return Value::Int(std::gcd(state.divisor, constant));
  }

  int64_t constant;
};

TEST(Hosts, RegisterTheirOwnAggregators) {
  Job job = ParseJob("--agg g=GCD(v, 90) --workers 3 --block 1");
  EXPECT_FALSE(StartStatus(job).ok());
  job.options.aggregators.Register<CommonDivisor>("gcd");
  const Outcome outcome = RunJob(job, "{\"v\":24}\n{\"v\":\"36\"}\n{\"v\":[]}\n{}\n");
  EXPECT_EQ(outcome.text, "{\"g\":6}\n");
  EXPECT_EQ(outcome.RejectedLines(), "type:3");
  EXPECT_TRUE(Mentions(RunJob(job, "{\"v\":13}\n").status.ToString(), "unlucky"));
  job.spec.aggregations[0].arguments.pop_back();
  EXPECT_TRUE(Mentions(StartStatus(job).ToString(), "needs a constant"));
}

void RunEnginesAtOnce(SharedArena arena) {
  OnThreads(4, [&](int index) {
    Job job = ParseJob("--agg s=sum(v) --workers 3 --block 100");
    job.options.arena = arena;
    const std::string input = Repeat(Concat("{\"v\":", index, "}\n"), 1000);
    EXPECT_EQ(RunJob(job, input).text, Concat("{\"s\":", index * 1000, "}\n"));
  });
}

TEST(Hosts, RunSeveralEngines) { RunEnginesAtOnce({}); }

TEST(Hosts, EnginesThatWaitInCallbacksHoldNoOtherBack) {
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future();
  std::atomic<int> waiting = 0;
  const auto wait = [&](std::span<const Reject>) {
    ++waiting;
    released.wait();
    return absl::OkStatus();
  };
  std::deque<Session> stuck;
  for (int count = 1; count <= std::min(AvailableCpus(), 32) + 1; ++count) {
    stuck.emplace_back(ParseJob("--workers 1"), Ports{.rejects = wait});
    EXPECT_OK(stuck.back().NewProducer().PushEvent("oops"));
    while (waiting < count) std::this_thread::yield();
  }
  EXPECT_EQ(RunJob(ParseJob(""), "{}").text, "{\"count\":1}\n");
  release.set_value();
}

TEST(Hosts, ShareTheirArena) {
  for (const int threads : {1, 2}) {
    tbb::task_arena arena(threads);
    arena.initialize();
    RunEnginesAtOnce(SharedArena(arena));
  }
}

}  // namespace
}  // namespace weir::test
