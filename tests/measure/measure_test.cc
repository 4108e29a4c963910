#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "tools/measure/bench_report.h"
#include "tools/measure/event_generator.h"
#include "tools/measure/figures.h"
#include "tools/measure/sample.h"
#include "tools/measure/sweep.h"
#include "tools/measure/timed_job.h"
#include "tools/measure/tune_report.h"

namespace weir::measure {
namespace {

using Cause = Bottleneck::Cause;

Trials Timed(const WorkerSetting& setting, const std::vector<double>& runs,
             Counters counters = {}) {
  counters.events = 1'000'000;
  counters.bytes = 1'000'000'000;
  Trials trials(setting);
  for (const double seconds : runs) trials.Add({seconds, counters});
  return trials;
}

bool Has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

TEST(Recommend, TakesTheFewestWorkersWithinFivePercentOfTheBest) {
  for (const auto& [four_workers, chosen] : {std::pair{1.05, 1U}, std::pair{1.06, 2U}}) {
    const std::vector results{Timed({2}, {2}), Timed({4}, {four_workers}), Timed({8}, {1}),
                              Timed({16}, {1.2})};
    const Recommendation advice = Recommend(results);
    EXPECT_EQ(advice.best, 2U);
    EXPECT_EQ(advice.chosen, chosen);
    EXPECT_FALSE(advice.unsure);
  }
}

TEST(Recommend, LeavesADefaultOnlyForAClearGain) {
  const auto choice = [](const std::vector<double>& by_key) {
    return Recommend(std::vector{Timed({2}, {1.0, 1.1, 1.2}), Timed({2, ShardMode::kKey}, by_key)})
        .chosen;
  };
  EXPECT_EQ(choice({1.06, 1.07, 1.08}), 0U);
  EXPECT_EQ(choice({0.8, 0.9, 1.05}), 0U) << "within the noise";
  EXPECT_EQ(choice({0.8, 0.9, 0.95}), 1U);
}

TEST(TuneReport, SaysWhenNoiseHidesTheDifference) {
  const TuneReport noisy({Timed({1}, {0.9, 1.3, 1.4}), Timed({2}, {0.8, 1.0, 1.3})}, 0);
  EXPECT_TRUE(Has(noisy.Text(), "Noise hides the difference between worker counts"));
  EXPECT_TRUE(Has(noisy.Json(), R"("unsure":true)"));
  const TuneReport clear({Timed({1}, {1.9, 2, 2.1}), Timed({2}, {0.9, 1, 1.1})}, 0);
  EXPECT_FALSE(Has(clear.Text(), "oise"));
  EXPECT_TRUE(Has(clear.Text(), "\n    --workers 2\n"));
  EXPECT_TRUE(Has(clear.Svg(), "Recommended: --workers 2<"));
}

TEST(Sweep, TriesBlockSizesOnTheRecommendedPair) {
  std::map<std::string, int> runs;
  const auto run = [&](const WorkerSetting& setting) -> absl::StatusOr<Trial> {
    ++runs[setting.Flags()];
    const double seconds = 1.0 / std::min(setting.workers, 3);
    return Trial{seconds * (setting.shard == ShardMode::kKey ? 0.8 : 1) *
                 (setting.block_bytes == 4096 ? 0.5 : 1)};
  };
  const auto results = Sweep({WorkerCountsUpTo(4),
                              {ShardMode::kBalanced, ShardMode::kKey},
                              {WorkerSetting().block_bytes, 4096, 8192},
                              3},
                             run);
  ASSERT_TRUE(results.ok());
  EXPECT_EQ(results->size(), 1 + 3 * 2 + 2U);
  EXPECT_EQ((*results)[Recommend(*results).chosen].setting().Flags(),
            "--workers 3 --shard key --block-size 4KiB");
  EXPECT_EQ(runs["--workers 2"], 3);
}

TEST(Sweep, CountsWorkersInHalfDoublings) {
  EXPECT_EQ(WorkerCountsUpTo(1), std::vector{1});
  EXPECT_EQ(WorkerCountsUpTo(20), (std::vector{1, 2, 3, 4, 6, 8, 12, 16, 20}));
}

TEST(FindBottleneck, NamesWhatTakesTheElapsedTime) {
  const auto cause = [](StageSeconds stages, ShardMode shard = ShardMode::kBalanced,
                        double waited = 0) {
    const Counters counters{.workers = {{.events = 70}, {10}, {10}, {10}}, .seconds = stages};
    return FindBottleneck(Timed({4, shard}, {1}, counters), waited).cause;
  };
  EXPECT_EQ(cause({.read = 1, .decode = 3}), Cause::kDecoding);
  EXPECT_EQ(cause({.read = 1, .decode = 3, .serial = 1}), Cause::kReading);
  EXPECT_EQ(cause({.decode = 3}, ShardMode::kBalanced, 1.5), Cause::kReading);
  EXPECT_EQ(cause({.decode = 3}, ShardMode::kKey), Cause::kHotKey);
  EXPECT_EQ(cause({.decode = 1, .merge = 2}), Cause::kMerge);
  EXPECT_EQ(cause({.decode = 2, .encode = 1, .write = 0.5, .serial = 0.5}), Cause::kOutput);
  EXPECT_EQ(cause({.decode = 1, .key = 1, .fold = 1}), Cause::kGrouping);
}

TEST(BenchReport, GivesRatesAndShares) {
  const Counters counters{.seconds = {.decode = 3, .fold = 1, .serial = 0.04}};
  const std::string text = BenchReport{Timed({2}, {0.7, 0.4, 0.5}, counters), 12'340'000}.Text();
  for (const char* part :
       {"2.00 M events/s, 2.00 GB/s", "12.3 MB", "decode   75%", "1.0% of that"}) {
    EXPECT_TRUE(Has(text, part)) << part << " is not in\n" << text;
  }
}

TEST(Figures, RoundAndDraw) {
  EXPECT_EQ(Prefixed(999), "999 ");
  EXPECT_EQ(Prefixed(999'700), "1.00 M");
  EXPECT_EQ(Seconds(0.0381), "38.1 ms");
  EXPECT_EQ(Bar(0.375, 4), "█▌  ");
  EXPECT_EQ(Bar(0.25, 4, 0.75), "█░░ ");
}

TEST(EventGenerator, FollowsItsShape) {
  for (const double skew : {0.0, 1.0, 2.0}) {
    std::istringstream lines(
        EventGenerator({.keys = 100, .skew = skew, .width = 300}).Lines(600'000));
    double events = 0;
    double first_key = 0;
    for (std::string line; std::getline(lines, line); ++events) {
      ASSERT_NEAR(static_cast<double>(line.size()), 322, 24);
      ASSERT_FALSE(Has(line, "key-100"));
      first_key += Has(line, R"("key-0")") ? 1 : 0;
    }
    EXPECT_NEAR(first_key / events, skew == 0 ? 0.01 : (skew == 1 ? 0.15 : 0.505), 0.03);
  }
}

TEST(TimedJob, RunsASampleAgainAndAgain) {
  JobConfig config;
  config.spec.by = {"key"};
  auto job = TimedJob::Create(config);
  const auto sample = Sample::Generate({.keys = 7}, 5000);
  ASSERT_TRUE(job.ok() && sample.ok());
  for (const int workers : {1, 3}) {
    const auto trial =
        job->Run({workers}, [&](Engine& engine) { return sample->Feed(engine, {}); });
    ASSERT_TRUE(trial.ok()) << trial.status();
    EXPECT_EQ(trial->counters.grouped, 5000U);
    EXPECT_EQ(trial->counters.rows, 7U);
    EXPECT_EQ(trial->counters.workers.size(), static_cast<size_t>(workers));
  }
}

}  // namespace
}  // namespace weir::measure
