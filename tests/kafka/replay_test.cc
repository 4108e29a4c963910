// A partition that is rebuilt from its commit must go on as if nothing had happened. No broker
// takes part, so that hundreds of crashes take a second.

#include <gtest/gtest.h>
#include <librdkafka/rdkafka.h>

#include <random>

#include "engine/common/text.h"
#include "engine/kafka/confluence.h"
#include "engine/kafka/partition_engine.h"
#include "engine/kafka/receipts.h"

namespace weir::kafka {
namespace {

constexpr Millis kStart = 1'700'000'000'000;

struct Scenario {
  GroupSpec spec;
  /// The merge is in the same process, and dies with it.
  bool merges_locally = false;
};

Scenario ScenarioOf(uint32_t seed) {
  std::mt19937 random(seed);
  GroupSpec spec{.by = {"k"},
                 .aggregations = {{.op = "collect", .arguments = {"id"}}},
                 .every = Period{1000},
                 .max_ahead = absl::Seconds(2)};
  if (random() % 2 == 0) spec.slide = Period{250};
  if (random() % 3 == 0) spec.where = "k != 0";
  if (random() % 5 != 0) {
    spec.time = "t";
    spec.lateness = absl::Milliseconds(random() % 1000);
    if (random() % 3 == 0) spec.late = LatePolicy::kEmit;
  }
  return {spec, random() % 2 == 0};
}

// One partition, merged with another that has no events and lags.
class Simulation {
 public:
  explicit Simulation(Scenario scenario)
      : scenario_(std::move(scenario)), grid_(WindowGrid::Make(scenario_.spec).value()) {
    Restart();
  }

  // The same seed gives the same events and the same times, with or without crashes.
  std::string Run(uint32_t seed, bool crashes) {
    std::mt19937 random(seed);
    const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
    for (Millis now = kStart; now < kStart + 8000;) {
      for (int64_t count = below(5); count > 0; --count) {
        const Millis time = now - below(600) + (below(8) == 0 ? below(6000) - 3000 : 0);
        const int64_t offset = log_.empty() ? 0 : log_.rbegin()->first + 1 + below(10) / 9;
        log_[offset] = Concat(R"({"id":)", offset, R"(,"t":)", time, R"(,"k":)", below(3), "}");
        Take(offset);
        idle_ = false;
      }
      now += below(400);
      const bool idle = (below(10) == 0 && !scenario_.spec.time.empty()) || idle_;
      Commit(now, idle, now - 1000 - below(2000));
      if (below(3) == 0 && crashes) Restart();
    }
    held_.finished = true;
    Commit(kStart + 9000, false, kStart + 60'000);
    EXPECT_TRUE(confluence_->Close().ok());
    return output_;
  }

 private:
  void Take(int64_t offset) {
    std::string& text = log_[offset];
    const rd_kafka_message_t message{.payload = text.data(), .len = text.size(), .offset = offset};
    ASSERT_EQ(engine_->Take(Record(message)), absl::OkStatus());
  }

  void Commit(Millis now, bool idle, Millis other_watermark) {
    ASSERT_EQ(engine_->Settle(now_ = now, idle), absl::OkStatus());
    ASSERT_FALSE(engine_->replaying());
    confluence_->Note(0, engine_->progress(), now);
    other_watermark_ = std::max(other_watermark_, other_watermark);
    confluence_->Note(1, {other_watermark_}, now);
    ASSERT_EQ(confluence_->Advance(now, true), absl::OkStatus());
    const bool local = scenario_.merges_locally;
    Bookmark bookmark{.watermark = local ? confluence_->emitted() : engine_->progress().watermark};
    committed_ = engine_->Fill(local ? confluence_->emitted() : kDistantFuture, bookmark);
    metadata_ = ToText(bookmark);
    idle_ = idle;
    // What comes between two commits has no order.
    std::sort(lines_.begin(), lines_.end());
    for (const std::string& line : std::exchange(lines_, {})) output_ += line;
  }

  void Restart() {
    const Bookmark from = ReadBookmark(metadata_).value();
    engine_.reset();
    if (!confluence_ || scenario_.merges_locally) {
      confluence_.emplace(from.watermark);
      confluence_->Expect(2);
      ASSERT_TRUE(confluence_->Start(scenario_.spec, outputs_.RowPorts(1), {.workers = 1}).ok());
    }
    held_.next = committed_;
    const EngineOptions options{
        .workers = 2, .output = {.format = OutputFormat::kPartials, .partials = {.source = 0}}};
    engine_.emplace(scenario_.spec, grid_, options, held_, from, outputs_,
                    [this](std::string_view partial, const PartialInfo& info) {
                      return confluence_->Add("partial", partial, EndOf(info));
                    });
    ASSERT_EQ(engine_->Start(), absl::OkStatus());
    for (auto each = log_.lower_bound(committed_); each != log_.end(); ++each) Take(each->first);
    ASSERT_EQ(engine_->Settle(now_, idle_), absl::OkStatus());
  }

  const Scenario scenario_;
  const WindowGrid grid_;
  std::map<int64_t, std::string> log_;
  Millis now_ = kStart;
  Millis other_watermark_ = kDistantPast;
  bool idle_ = false;
  int64_t committed_ = 0;
  std::string metadata_ = ToText(Bookmark{.clock = {0, kStart}});
  std::vector<std::string> lines_;
  std::string output_;

  const KafkaOptions kafka_;
  Outputs outputs_{kafka_,
                   {.rows =
                        [this](const Rows& rows) {
                          for (std::string_view text = rows.text; !text.empty();) {
                            lines_.emplace_back(text.substr(0, text.find('\n') + 1));
                            text.remove_prefix(lines_.back().size());
                          }
                          return absl::OkStatus();
                        },
                    .rejects =
                        [this](std::span<const Reject> rejects) {
                          for (const Reject& reject : rejects) {
                            EXPECT_EQ(reject.event, log_.at(static_cast<int64_t>(reject.line)));
                            lines_.push_back(Concat(ReasonName(reject.reason), reject.event, "\n"));
                          }
                          return absl::OkStatus();
                        }},
                   {}};
  Held held_;
  std::optional<Confluence> confluence_;
  std::optional<PartitionEngine> engine_;
};

TEST(Replay, CrashesChangeNeitherRowsNorRejects) {
  const char* const asked = std::getenv("WEIR_TEST_SEEDS");
  const auto seeds = static_cast<uint32_t>(asked == nullptr ? 60 : std::atoi(asked));
  for (uint32_t seed = 0; seed < seeds; ++seed) {
    const std::string expected = Simulation(ScenarioOf(seed)).Run(seed, /*crashes=*/false);
    ASSERT_NE(expected.find("collect_id"), kNotFound);
    ASSERT_EQ(Simulation(ScenarioOf(seed)).Run(seed, /*crashes=*/true), expected)
        << "seed " << seed;
  }
}

TEST(Receipts, ALongWaitKeepsFewAndCommitsNothingEarly) {
  constexpr int64_t kBlocks = 200'000;
  Receipts receipts;
  // Each receipt, with the first block that has it.
  std::deque<std::pair<int64_t, std::shared_ptr<const void>>> held;
  for (int64_t block = 0; block < kBlocks; ++block) {
    auto receipt = receipts.Issue(absl::FromUnixMillis(kStart + 10 * block));
    receipts.Note(0, block);
    if (held.empty() || held.back().second != receipt) held.emplace_back(block, std::move(receipt));
  }
  EXPECT_LT(held.size(), kBlocks / 25);
  Offsets delivered = {{0, 0}};
  for (; !held.empty(); held.pop_front()) {
    receipts.Collect(delivered);
    ASSERT_EQ(delivered[0], held.front().first);
  }
  receipts.Collect(delivered);
  EXPECT_EQ(delivered[0], kBlocks);
}

TEST(Notes, StoredOnesKeepTheirMeaning) {
  const Bookmark bookmark =
      ReadBookmark("weir=1 job=7 watermark=-5 read_to=9 clock=2,1000,3,50 new=x run=4").value();
  EXPECT_EQ(bookmark.watermark, -5);
  EXPECT_EQ(bookmark.latest, kDistantPast);
  EXPECT_EQ(bookmark.clock, (std::vector<int64_t>{2, 1000, 5, 1050}));
  EXPECT_EQ(ToText(bookmark), "weir=1 job=7 watermark=-5 read_to=9 clock=2,1000,3,50 run=4");
  for (const char* text :
       {"", "weir=2", "weir=1 job=x", "weir=1 clock=1", "weir=1 job=9223372036854775807"})
    EXPECT_FALSE(ReadBookmark(text).ok()) << text;
}

TEST(Notes, ALongHistoryFitsACommit) {
  History history(0, {.clock = {0, kStart}}, true);
  for (int64_t step = 1; step < 1000; ++step)
    history.MoveClock(step * 1'000'000'000'000, kStart + step * 86'400'000, true);
  Bookmark bookmark;
  EXPECT_EQ(history.Fill(kDistantPast, bookmark), 0);
  EXPECT_EQ(bookmark.approximate, 1);
  EXPECT_LT(ToText(bookmark).size(), 3500);
}

}  // namespace
}  // namespace weir::kafka
