// Back-pressure, and callbacks that are slow, busy or broken.

#include <algorithm>
#include <atomic>
#include <future>
#include <stdexcept>
#include <thread>

#include "engine/common/text.h"
#include "tests/engine/generator.h"
#include "tests/engine/harness.h"

namespace weir::test {
namespace {

constexpr std::string_view kRowPerEvent =
    "--time t --every 1s --lateness 0s --workers 2 --block 64";

std::string EventAt(int time) { return Concat("{\"t\":", time, "}\n"); }

TEST(Ports, ASlowCallbackHoldsProducersBack) {
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future();
  int rows_seen = 0;
  Session session(ParseJob(kRowPerEvent), {.rows = [&](const Rows& rows) {
                    released.wait();
                    rows_seen += static_cast<int>(rows.rows.size());
                    return absl::OkStatus();
                  }});
  Producer producer = session.NewProducer();
  int taken = 0;
  // A refusal may be brief, while workers catch up. Two hundred in a row are not.
  for (int refusals = 0; refusals < 200 && taken < 1'000'000;) {
    const absl::Status status = producer.TryPush(EventAt(taken));
    EXPECT_TRUE(status.ok() || IsTryLater(status)) << status;
    taken += status.ok() ? 1 : 0;
    refusals = status.ok() ? 0 : refusals + 1;
    std::this_thread::yield();
  }
  EXPECT_LT(taken, 1'000'000);
  std::thread blocked([&] { EXPECT_OK(producer.Push(EventAt(taken))); });
  release.set_value();
  blocked.join();
  EXPECT_OK(session.engine().Sync());
  EXPECT_FALSE(session.engine().full());
  EXPECT_OK(session.Close().status);
  EXPECT_EQ(rows_seen, taken + 1);
}

TEST(Ports, ALoneEventIsNotStuck) {
  for (const auto push : {&Producer::Push, &Producer::PushEvent}) {
    std::promise<void> arrived;
    Session session(ParseJob("--agg sum(v)"), {.rejects = [&](std::span<const Reject>) {
                      arrived.set_value();
                      return absl::OkStatus();
                    }});
    Producer producer = session.NewProducer();
    EXPECT_OK((producer.*push)("{\"v\":true}\n", {}));
    EXPECT_EQ(arrived.get_future().wait_for(std::chrono::minutes(1)), std::future_status::ready);
  }
}

TEST(Ports, SmallFilesAreNotStuck) {
  for (const char* shard : {"balanced", "round-robin"}) {
    for (const size_t files : {1U, 50U, 1000U}) {
      std::promise<void> arrived;
      size_t rejected = 0;
      Session session(ParseJob(Concat("--agg sum(v) --workers 3 --shard ", shard)),
                      {.rejects = [&](std::span<const Reject> rejects) {
                        if ((rejected += rejects.size()) == files) arrived.set_value();
                        return absl::OkStatus();
                      }});
      for (size_t file = 0; file < files; ++file) {
        EXPECT_OK(session.NewProducer({.live = false}).Push("{\"v\":true}"));
      }
      EXPECT_EQ(arrived.get_future().wait_for(std::chrono::minutes(1)), std::future_status::ready);
    }
  }
}

TEST(Ports, TryLaterIsOfferedTheSameAgain) {
  std::vector<std::string> offers;
  const auto accept_every_third = [&](std::string_view offer) {
    if (offer.empty()) return absl::OkStatus();
    offers.emplace_back(offer);
    return offers.size() % 3 == 0 ? absl::OkStatus() : TryLater();
  };
  Session session(
      ParseJob(""),
      {.rows = [&](const Rows& rows) { return accept_every_third(rows.text); },
       .rejects = [&](std::span<const Reject> all) { return accept_every_third(all[0].event); }});
  EXPECT_OK(session.NewProducer().Push("{}\noops\n"));
  const Outcome outcome = session.Close();
  EXPECT_OK(outcome.status);
  const std::string row = "{\"count\":1}\n";
  EXPECT_EQ(offers, (std::vector<std::string>{"oops", "oops", "oops", row, row, row}));
  EXPECT_EQ(outcome.counters.rows, 1U);
}

TEST(Ports, CancelEndsTheRetries) {
  std::atomic<Engine*> engine = nullptr;
  Session session(ParseJob(""), {.rows = [&](const Rows&) {
                    engine.load()->counters();
                    engine.load()->Cancel();
                    return TryLater();
                  }});
  engine = &session.engine();
  EXPECT_OK(session.NewProducer().Push("{}\n"));
  EXPECT_TRUE(absl::IsCancelled(session.Close().status));
}

void ExpectStopsWith(const Ports& ports, std::string_view message) {
  Session session(ParseJob(kRowPerEvent), ports);
  Producer producer = session.NewProducer();
  absl::Status status;
  for (int time = 0; status.ok() && time < 1'000'000; ++time) {
    status = producer.Push(EventAt(time) + "oops\n", time);
  }
  EXPECT_TRUE(Mentions(status.ToString(), message));
  EXPECT_FALSE(status.ok());
  Engine& engine = session.engine();
  for (const absl::Status& later :
       {engine.status(), producer.TryPush("{}\n"), engine.Sync(), engine.Flush(),
        engine.NewProducer().status(), engine.Close()}) {
    EXPECT_EQ(later, status);
  }
}

TEST(Ports, AFailureOrAnExceptionStopsTheEngine) {
  const auto fails = [](const auto&) { return absl::UnavailableError("sink is down"); };
  const auto throws = [](auto...) -> absl::Status { throw std::runtime_error("sink threw"); };
  ExpectStopsWith({.rows = fails}, "sink is down");
  ExpectStopsWith({.rejects = fails}, "sink is down");
  ExpectStopsWith({.rows = throws}, "sink threw");
  ExpectStopsWith({.rejects = throws}, "sink threw");
  ExpectStopsWith({.acknowledge = throws}, "sink threw");
  ExpectStopsWith({.rows = [](const Rows&) -> absl::Status { throw 7; }}, "");
}

TEST(Ports, RowsThatFailedAreNotAcknowledged) {
  Session session(ParseJob(""), {.rows = [](const Rows&) { return absl::InternalError("no"); }});
  EXPECT_OK(session.NewProducer().Push("{}\n", 1));
  EXPECT_EQ(session.Close().acknowledged.size(), 0U);
}

// Event i has the key i, and the token of a push is the number of events that it has begun.
void CheckThatTokensNeverRunAhead(Random& random) {
  constexpr int kEvents = 200;
  const int overlap = random.Pick({1, 3});
  const std::string flags = Concat("--by i --every 30s --slide ", 30 / overlap,
                                   "s --workers 3 --block ", random.Pick({1, 100, 9999}),
                                   " --shard ", random.Pick({"balanced", "round-robin", "key"}),
                                   random.Pick({"", " --time t", " --time t --lateness 5s",
                                                " --time t --lateness 0s --late emit"}));
  SCOPED_TRACE(flags);
  Job job = ParseJob(flags);
  const auto clock = std::make_shared<ManualClock>(absl::FromUnixSeconds(10'000));
  job.options.clock = clock;

  std::vector<int> rows_due(kEvents, overlap);
  uint64_t acknowledged = 0;
  Ports ports;
  ports.rows = [&](const Rows& rows) {
    for (const Row& row : rows.rows) --rows_due[row.values[0].as_int()];
    return absl::OkStatus();
  };
  ports.rejects = [&](std::span<const Reject> rejects) {
    for (const Reject& reject : rejects) rows_due[reject.line - 1] -= overlap;
    return absl::OkStatus();
  };
  ports.acknowledge = [&](std::string_view /*producer*/, uint64_t token) {
    EXPECT_GE(token, std::exchange(acknowledged, token));
    EXPECT_EQ(std::count(rows_due.begin(), rows_due.begin() + token, 0), token) << flags;
  };
  Session session(job, ports);
  Producer producer = session.NewProducer();
  std::string unsent;
  for (int index = 0; index < kEvents; ++index) {
    unsent +=
        Concat("{\"i\":", index, ",\"t\":", index - random.Below(random.OneIn(9) ? 99 : 3), "}\n");
    if (random.OneIn(2)) continue;
    const size_t cut = unsent.size() - random.Below(5);
    EXPECT_OK(producer.Push(unsent.substr(0, cut), index + 1));
    unsent.erase(0, cut);
    if (random.OneIn(5)) clock->Advance(absl::Seconds(random.Below(40)));
    if (random.OneIn(5)) session.Emitted();
    EXPECT_OK(random.OneIn(30) ? session.engine().Flush() : absl::OkStatus());
  }
  EXPECT_OK(producer.Push(unsent, kEvents));
  EXPECT_OK(session.Close().status);
  EXPECT_EQ(acknowledged, kEvents);
}

TEST(Ports, TokensNeverRunAheadOfTheirEvents) {
  for (int seed = 1; seed <= Seeds(60) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    CheckThatTokensNeverRunAhead(random);
  }
}

TEST(Ports, ARejectWithNowhereToGoStopsTheEngine) {
  const auto engine = Engine::Start({}, {.rows = [](const Rows&) { return absl::OkStatus(); }});
  ASSERT_OK(engine.status());
  (*engine)->NewProducer()->Push("{}\noops\n").IgnoreError();
  EXPECT_TRUE(absl::IsDataLoss((*engine)->Close()));
}

TEST(Ports, TheLastPieceOfABurstSaysSo) {
  bool last = false;
  Session session(ParseJob(kRowPerEvent), {.rows = [&](const Rows& rows) {
                    last = rows.last;
                    return absl::OkStatus();
                  }});
  Producer producer = session.NewProducer();
  EXPECT_OK(producer.Push(EventAt(1) + EventAt(2) + EventAt(3)));
  EXPECT_OK(session.engine().Sync());
  EXPECT_TRUE(std::exchange(last, false));
  EXPECT_OK(session.Close().status);
  EXPECT_TRUE(last);
}

}  // namespace
}  // namespace weir::test
