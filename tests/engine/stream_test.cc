// Watermarks, idle sources and the clock. Time moves only when a test says so.

#include "engine/common/text.h"
#include "tests/engine/harness.h"

namespace weir::test {
namespace {

// Rows are shown as `start=count`, with the start in seconds and a `*` if the row is partial.
class Streams : public testing::Test {
 protected:
  void Start(std::string_view flags, int64_t now = 10'000) {
    Job job = ParseJob(Concat("--every 1m --workers 3 --block 1 ", flags));
    job.options.clock = clock_ = std::make_shared<ManualClock>(absl::FromUnixSeconds(now));
    session_.emplace(job, Ports{.rows = [this](const Rows& rows) { return Show(rows, shown_); }});
  }

  Producer Open(const std::string& source = "", bool live = true) {
    return session_->NewProducer({.name = source, .source = source, .live = live});
  }

  static absl::Status Show(const Rows& rows, std::string& text) {
    for (const Row& row : rows.rows) {
      text += Concat(text.empty() ? "" : " ", absl::ToUnixSeconds(row.window_start), "=",
                     row.values.back().as_int(), row.partial ? "*" : "");
    }
    return absl::OkStatus();
  }

  std::string NewRows() {
    EXPECT_OK(engine().Sync());
    return std::exchange(shown_, "");
  }

  std::string Send(Producer& producer, std::initializer_list<int> times, Token token = {}) {
    std::string lines;
    for (const int time : times) lines += Concat("{\"t\":", time, "}\n");
    EXPECT_OK(producer.Push(lines, token));
    return NewRows();
  }

  std::string Wait(int seconds) {
    clock_->Advance(absl::Seconds(seconds));
    return NewRows();
  }

  std::string Peek() {
    std::string text;
    EXPECT_OK(engine().Peek([&](const Rows& rows) { return Show(rows, text); }));
    return text;
  }

  std::string Flush() {
    EXPECT_OK(engine().Flush());
    return NewRows();
  }

  std::string Close(Engine::Ending ending = Engine::Ending::kComplete) {
    EXPECT_OK(engine().Close(ending));
    return shown_;
  }

  std::string LastAcknowledged() {
    const std::vector<std::string> all = outcome().acknowledged;
    return all.empty() ? "" : all.back();
  }

  Engine& engine() { return session_->engine(); }
  Outcome outcome() { return session_->outcome(); }

 private:
  std::string shown_;
  std::shared_ptr<ManualClock> clock_;
  std::optional<Session> session_;
};

TEST_F(Streams, TheClockClosesWindowsOfArrival) {
  Start("", 30);
  Producer producer = Open();
  EXPECT_EQ(Send(producer, {0, 0}), "");
  EXPECT_EQ(Wait(29), "");
  EXPECT_EQ(Wait(1), "0=2");
  EXPECT_EQ(Send(producer, {0}), "");
  EXPECT_EQ(Wait(600), "60=1");
  EXPECT_EQ(Close(), "");
}

TEST_F(Streams, ASourceGoesOnFromItsLatestTime) {
  Start("--time t --lateness 10s");
  Producer producer = engine().NewProducer({.latest_time = absl::FromUnixSeconds(70)}).value();
  EXPECT_EQ(Send(producer, {59, 61, 130}), "60=1");
  EXPECT_EQ(engine().counters().rejected, 1);
  EXPECT_EQ(producer.latest_time(), absl::FromUnixSeconds(130));
}

TEST_F(Streams, AFileArrivesWholeAtTheStart) {
  Start("", 30);
  Producer file = Open("file", false);
  EXPECT_EQ(Send(file, {0}), "");
  EXPECT_EQ(Wait(600), "");
  EXPECT_EQ(Send(file, {0}), "");
  EXPECT_EQ(Close(), "0=2");
  EXPECT_TRUE(Mentions(outcome().Messages(), "--time"));
}

TEST_F(Streams, ADeadFeedShowsWithFill) {
  Start("--fill", 30);
  Producer producer = Open();
  EXPECT_EQ(Wait(60), "0=0");
  EXPECT_EQ(Send(producer, {0}), "");
  EXPECT_EQ(Wait(150), "60=1 120=0 180=0");
}

TEST_F(Streams, WithoutLatenessRowsWaitForTheEnd) {
  Start("--time t");
  Producer producer = Open();
  EXPECT_EQ(Send(producer, {500, 1}), "");
  EXPECT_EQ(Wait(600), "");
  EXPECT_EQ(Close(), "0=1 480=1");
}

TEST_F(Streams, TheWatermarkClosesWindows) {
  Start("--time t --lateness 5s");
  Producer producer = Open();
  EXPECT_EQ(Send(producer, {1, 64, 2}), "");
  EXPECT_EQ(Send(producer, {65}), "0=2");
  EXPECT_EQ(outcome().counters.watermark, absl::FromUnixSeconds(60));
  EXPECT_EQ(outcome().counters.last_window_end, absl::FromUnixSeconds(60));
  EXPECT_EQ(Send(producer, {3}), "");
  EXPECT_EQ(outcome().RejectedLines(), "late:5");
  EXPECT_TRUE(Mentions(outcome().Messages(), "--lateness 6s"));
  EXPECT_EQ(Close(Engine::Ending::kInterrupted), "60=2*");
}

TEST_F(Streams, FilteredEventsMoveTheWatermarkAndRejectedOnesDoNot) {
  Start("--time t --lateness 0s --where t != 300 --agg sum(v) --agg count()");
  Producer producer = Open();
  EXPECT_OK(producer.Push("{\"t\":1}\n{\"t\":200,\"v\":\"x\"}\n"));
  EXPECT_EQ(Send(producer, {2}), "");
  EXPECT_EQ(Send(producer, {300}), "0=2");
}

TEST_F(Streams, FastClocksMakeNothingLate) {
  Start("--time t --lateness 0s", 30);
  Producer producer = Open();
  EXPECT_EQ(Send(producer, {3631, 3630, 1}), "");
  EXPECT_EQ(outcome().RejectedLines(), "future:1");
  EXPECT_EQ(Close(), "0=1 3600=1");
}

TEST_F(Streams, EverySourceHasItsOwnWatermark) {
  Start("--time t --lateness 0s");
  Producer fast = Open("fast");
  Producer slow = Open("slow");
  EXPECT_EQ(Send(fast, {1, 61, 200}), "");
  EXPECT_EQ(Send(slow, {2, 62}), "0=2");
  EXPECT_EQ(Send(fast, {63}), "");
  EXPECT_EQ(outcome().RejectedLines(), "late:4");
  EXPECT_OK(slow.Close());
  EXPECT_EQ(NewRows(), "60=2");
}

TEST_F(Streams, ProducersShareTheUnnamedSource) {
  Start("--time t --lateness 0s");
  {
    Producer first = Open();
    EXPECT_EQ(Send(first, {1, 61}), "0=1");
  }
  Producer second = Open();
  EXPECT_EQ(Send(second, {2, 62}), "");
  EXPECT_EQ(outcome().RejectedLines(), "late:1");
  EXPECT_EQ(Close(), "60=2");
}

TEST_F(Streams, ASourceThatComesLateLosesNothing) {
  Start("--time t --lateness 0s");
  Producer first = Open("first");
  EXPECT_EQ(Send(first, {1, 61}), "0=1");
  Producer second = Open("second");
  EXPECT_EQ(Send(second, {2}), "");
  EXPECT_EQ(Close(), "0=1* 60=1");
}

TEST_F(Streams, AnIdleSourceStopsHoldingOthersBackAndLosesNothing) {
  Start("--time t --lateness 0s");
  Producer busy = Open("busy");
  Producer quiet = Open("quiet");
  EXPECT_EQ(Send(quiet, {1}), "");
  EXPECT_EQ(Wait(9), "");
  EXPECT_EQ(Send(busy, {2, 61}), "");
  EXPECT_EQ(Wait(2), "0=2");
  EXPECT_EQ(Send(quiet, {3}), "");
  EXPECT_EQ(Wait(200), "0=1* 60=1");
  EXPECT_EQ(outcome().RejectedLines(), "");
}

TEST_F(Streams, AFileIsNeverIdle) {
  Start("--time t --lateness 0s");
  Producer file = Open("file", false);
  EXPECT_EQ(Send(file, {1}), "");
  EXPECT_EQ(Wait(1000), "");
}

TEST_F(Streams, WhenAllAreSilentTimeGoesOnUntilTheWindowsHaveClosed) {
  Start("--time t --lateness 0s");
  Producer producer = Open();
  EXPECT_EQ(Send(producer, {10}), "");
  EXPECT_EQ(Wait(10), "");
  EXPECT_EQ(Wait(39), "");
  EXPECT_EQ(Wait(12), "0=1");
  EXPECT_EQ(Wait(5000), "");
  EXPECT_EQ(Send(producer, {11, 130}), "0=1*");
  EXPECT_EQ(outcome().RejectedLines(), "");
  EXPECT_EQ(Close(), "120=1");
}

TEST_F(Streams, LateEventsCanGoIntoFurtherRowsThatLeaveWithTheNextWindow) {
  Start("--time t --lateness 0s --late emit");
  Producer producer = Open();
  EXPECT_EQ(Send(producer, {1, 61}), "0=1");
  EXPECT_EQ(Send(producer, {2}, 1), "");
  EXPECT_EQ(LastAcknowledged(), "");
  EXPECT_EQ(Send(producer, {3, 121}), "0=2* 60=1");
  EXPECT_EQ(LastAcknowledged(), ":1");
}

TEST_F(Streams, AnEventIsLateOnceItsEarliestWindowIs) {
  Start("--time t --lateness 0s --slide 30s");
  Producer producer = Open();
  EXPECT_EQ(Send(producer, {40, 61}), "0=1");
  EXPECT_EQ(Send(producer, {41}), "");
  EXPECT_EQ(outcome().RejectedLines(), "late:3");
  EXPECT_EQ(Close(), "30=2 60=1");
}

TEST_F(Streams, FlushForgetsAndPeekDoesNot) {
  Start("--time t --lateness 1m");
  Producer producer = Open();
  EXPECT_EQ(Send(producer, {1, 61}), "");
  EXPECT_EQ(Peek(), "0=1* 60=1*");
  EXPECT_EQ(Send(producer, {2}), "");
  EXPECT_EQ(outcome().counters.rows, 0U);
  EXPECT_EQ(Flush(), "0=2* 60=1*");
  EXPECT_EQ(Peek() + Flush(), "");
  EXPECT_EQ(outcome().counters.open_groups, 0U);
  EXPECT_EQ(Send(producer, {62, 200}), "60=1*");
  EXPECT_EQ(Close(), "180=1");
}

TEST_F(Streams, FlushCountsAnEventOnceInEachSlidingWindow) {
  Start("--time t --lateness 0s --slide 30s");
  Producer producer = Open();
  EXPECT_EQ(Send(producer, {40, 61}), "0=1");
  EXPECT_EQ(Peek(), "30=2* 60=1*");
  EXPECT_EQ(Flush(), "30=2* 60=1*");
  EXPECT_EQ(Send(producer, {95}), "");
  EXPECT_EQ(Close(), "60=1* 90=1");
}

TEST_F(Streams, ATokenIsAcknowledgedOnceItsEventsHaveLeft) {
  Start("--time t --lateness 0s --where t != 5");
  Producer producer = Open("p");
  Send(producer, {5}, 10);
  EXPECT_EQ(LastAcknowledged(), "p:10");
  Send(producer, {6}, 7);
  EXPECT_EQ(LastAcknowledged(), "p:10");
  Send(producer, {7, 61}, 30);
  EXPECT_EQ(LastAcknowledged(), "p:7");
  Send(producer, {8}, 40);
  EXPECT_EQ(LastAcknowledged(), "p:7");
  Flush();
  EXPECT_EQ(LastAcknowledged(), "p:40");
}

TEST_F(Streams, ATokenWaitsForTheLastSlidingWindow) {
  Start("--time t --lateness 0s --slide 30s");
  Producer producer = Open("p");
  Send(producer, {40}, 1);
  EXPECT_EQ(Send(producer, {61}), "0=1");
  EXPECT_EQ(LastAcknowledged(), "");
  EXPECT_EQ(Send(producer, {91}), "30=2");
  EXPECT_EQ(LastAcknowledged(), "p:1");
}

TEST_F(Streams, ATokenWaitsForAnEventThatItsPushCut) {
  Start("--time t --lateness 0s");
  Producer producer = Open("p");
  EXPECT_OK(producer.Push("{\"t\":1}\n{\"t\"", 1));
  EXPECT_EQ(Flush(), "0=1*");
  EXPECT_EQ(LastAcknowledged(), "");
  EXPECT_OK(producer.Push(":2}\n"));
  EXPECT_EQ(Close(), "0=1*");
  EXPECT_EQ(LastAcknowledged(), "p:1");
}

TEST_F(Streams, ClosedWindowsGiveTheirMemoryBack) {
  Start("--time t --lateness 0s --by t");
  Producer producer = Open();
  for (int time = 0; time < 600; time += 60) Send(producer, {time});
  const uint64_t early = outcome().counters.state_bytes;
  for (int time = 600; time < 9000; time += 60) Send(producer, {time});
  EXPECT_EQ(outcome().counters.open_groups, 1U);
  EXPECT_LE(outcome().counters.state_bytes, 3 * early);
}

}  // namespace
}  // namespace weir::test
