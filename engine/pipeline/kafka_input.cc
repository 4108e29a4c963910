#include <array>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/kafka/receipts.h"
#include "engine/pipeline/builder.h"
#include "engine/pipeline/kafka_block.h"
#include "engine/pipeline/kafka_settings.h"

namespace weir::pipeline {
namespace {

constexpr int32_t kMostNamedPartitions = 100'000;

// `name:3`, `name:0-7` or `name:3:1500`.
bool AddPlaces(const std::vector<std::string>& parts, std::vector<kafka::Place>& places) {
  const std::vector<std::string> range = absl::StrSplit(parts[1], '-');
  int32_t first = 0;
  int32_t last = 0;
  int64_t offset = -1;
  if (parts.size() > 3 || range.size() > 2 || !absl::SimpleAtoi(range.front(), &first) ||
      !absl::SimpleAtoi(range.back(), &last) || last < first || last > kMostNamedPartitions ||
      (parts.size() == 3 && (!absl::SimpleAtoi(parts[2], &offset) || offset < 0))) {
    return false;
  }
  for (; first <= last; ++first)
    places.push_back({parts[0], first, offset < 0 ? std::nullopt : std::optional(offset)});
  return true;
}

// Empty, or what is wrong with it.
std::string_view AddTopic(std::string_view text, bool is_pattern, kafka::ReadOptions& options) {
  if (is_pattern) {
    options.topics.push_back(text.starts_with('^') ? std::string(text) : Concat("^.*(", text, ")"));
    return options.group.empty() ? "regexp_topics needs a consumer_group" : "";
  }
  const std::vector<std::string> parts = absl::StrSplit(Absl(text), ':');
  if (const std::string_view fault = kafka::TopicFault(parts[0]); !fault.empty()) return fault;
  if (parts.size() == 1) {
    options.topics.push_back(parts[0]);
    return "";
  }
  if (!options.group.empty()) return "a consumer_group chooses the partitions itself";
  return AddPlaces(parts, options.places) ? ""
                                          : "expected topic:partition or topic:partition:offset";
}

kafka::ReadOptions ReadOptionsOf(Fields& fields, Mistakes& mistakes) {
  constexpr auto kStarts = std::to_array<std::string_view>({"earliest", "latest"});
  kafka::ReadOptions options = {.group = fields.Text("consumer_group"),
                                .from_end = fields.Choice("start_offset", kStarts, 0) == 1,
                                .until_end = fields.Flag("until_end")};
  if (!fields.Flag("start_from_oldest", true)) options.from_end = true;
  const bool is_pattern = fields.Flag("regexp_topics");
  const std::span<const YamlNode> items = ItemsOf(fields.Required("topics"), mistakes);
  if (items.empty() && fields.Find("topics") != nullptr)
    fields.Refuse("topics", "the list is empty");
  for (const YamlNode& item : items) {
    const std::vector<std::string> names = absl::StrSplit(TextOf(item, mistakes), ',');
    for (const std::string& name : names) {
      const std::string_view fault = AddTopic(Trimmed(name), is_pattern, options);
      if (!fault.empty()) mistakes.Add(item, fault);
    }
  }
  return options;
}

KafkaSettings ReadingPropertiesOf(Fields& fields, Mistakes& mistakes) {
  constexpr auto kLevels = std::to_array<std::string_view>({"read_uncommitted", "read_committed"});
  KafkaFields properties(fields, mistakes);
  properties.Set("isolation.level",
                 std::string(kLevels[fields.Choice("transaction_isolation_level", kLevels, 0)]));
  properties.Text("rack_id", "client.rack");
  properties.Text("instance_id", "group.instance.id");
  properties.Milliseconds("session_timeout", "session.timeout.ms");
  properties.Milliseconds("heartbeat_interval", "heartbeat.interval.ms");
  properties.Milliseconds("fetch_max_wait", "fetch.wait.max.ms");
  properties.Bytes("fetch_min_bytes", "fetch.min.bytes");
  properties.Bytes("fetch_max_bytes", "fetch.max.bytes");
  properties.Bytes("fetch_max_partition_bytes", "max.partition.fetch.bytes");
  fields.Accept({"rebalance_timeout", "auto_replay_nacks", "checkpoint_limit",
                 "partition_buffer_bytes", "topic_lag_refresh_period"});
  return properties.Finish();
}

// Commits a block's offsets once its receipt, and those of all earlier blocks, have come back.
class KafkaInput final : public Source, private kafka::Reader::Listener {
 public:
  KafkaInput(Fields& fields, Mistakes& mistakes, const KafkaBlock::Shape& shape)
      : shape_(shape),
        options_(ReadOptionsOf(fields, mistakes)),
        settings_(ReadingPropertiesOf(fields, mistakes)),
        commit_period_(fields.Duration("commit_period", "5s")) {}

  bool is_live() const override { return true; }

  absl::Status Read(Runtime& runtime) override {
    runtime_ = &runtime;
    const absl::Status status = ReadUntilStopped();
    SubmitBlock();
    return absl::IsCancelled(status) ? absl::OkStatus() : status;
  }

  absl::Status Close() override {
    absl::Status status = reader_ ? Commit() : absl::OkStatus();
    reader_.reset();
    return status;
  }

 private:
  absl::Status ReadUntilStopped() {
    Runtime& runtime = *runtime_;
    reader_.emplace(runtime.stop(), [&runtime](std::string_view text) { runtime.Warn(text); });
    WEIR_RETURN_IF_ERROR(reader_->Open(settings_, options_));
    absl::Time next_commit = absl::Now() + commit_period_;
    while (!runtime.should_stop() && !reader_->finished()) {
      WEIR_RETURN_IF_ERROR(reader_->Poll(*this));
      SubmitBlock();
      receipts_.Collect(delivered_);
      if (absl::Now() < next_commit) continue;
      WEIR_RETURN_IF_ERROR(Commit());
      next_commit = absl::Now() + commit_period_;
    }
    return absl::OkStatus();
  }

  absl::Status Assigned() override {
    origins_.clear();
    for (const kafka::Held& held : reader_->held()) {
      const std::string*& name = names_[{held.topic, held.partition}];
      if (name == nullptr) name = runtime_->SourceName(held.topic, held.partition);
      // Or a crash before the first commit would skip what came in between.
      if (options_.from_end) delivered_[origins_.size()] = held.next;
      origins_.push_back({name, held.partition});
    }
    return Commit();
  }

  absl::Status Revoking() override {
    SubmitBlock();
    runtime_->Settle();
    absl::Status status = Commit();
    receipts_ = {};
    delivered_.clear();
    return status;
  }

  absl::Status Take(size_t slot, const kafka::Record& record) override {
    Runtime& runtime = *runtime_;
    if (block_ == nullptr) {
      block_ =
          std::make_unique<KafkaBlock>(runtime.NewWork(), shape_, receipts_.Issue(absl::Now()));
      slots_in_block_.clear();
    }
    if (slots_in_block_.insert(slot).second) origins_[slot].end = reader_->KnownEnd(slot);
    receipts_.Note(slot, record.offset);
    block_->Add(origins_[slot], record);
    if (block_->bytes() >= runtime.options().block_bytes) SubmitBlock();
    return absl::OkStatus();
  }

  void SubmitBlock() {
    if (block_ == nullptr) return;
    Runtime& runtime = *runtime_;
    runtime.WaitForRoom();
    const size_t bytes = block_->bytes();
    runtime.Submit(std::move(block_), bytes);
  }

  absl::Status Commit() {
    receipts_.Collect(delivered_);
    if (!runtime_->receipts_hold()) return absl::OkStatus();
    std::vector<kafka::Commit> commits;
    commits.reserve(delivered_.size());
    for (const auto& [slot, offset] : delivered_) commits.push_back({slot, offset});
    WEIR_ASSIGN_OR_RETURN(const bool stored, reader_->Store(commits));
    if (stored) delivered_.clear();
    return absl::OkStatus();
  }

  const KafkaBlock::Shape shape_;
  const kafka::ReadOptions options_;
  const KafkaSettings settings_;
  const absl::Duration commit_period_;

  Runtime* runtime_ = nullptr;
  std::optional<kafka::Reader> reader_;
  std::map<std::pair<std::string, int32_t>, const std::string*> names_;
  std::vector<KafkaBlock::Origin> origins_;
  std::unique_ptr<KafkaBlock> block_;
  std::set<size_t> slots_in_block_;
  kafka::Receipts receipts_;
  /// What is still to be committed.
  kafka::Offsets delivered_;
};

void AddKafkaSource(const Settings& settings, Fields& fields, const YamlNode& policy, Route route,
                    KafkaBlock::Shape shape) {
  Builder& builder = settings.builder;
  if (SerialStage* const batcher = AddBatcher(builder, policy, route.next, /*by_source=*/true)) {
    route.next = batcher;
    route.batchers.insert(route.batchers.begin(), batcher);
  }
  shape.next = route.next;
  Source* const source = builder.Add<KafkaInput>(fields, builder.mistakes(), shape);
  source->batchers = route.batchers;
  builder.graph().sources.push_back(source);
}

}  // namespace

void AddFranzInput(const Settings& settings, const Route& route) {
  Fields fields = settings.fields();
  AddKafkaSource(settings, fields, fields["batching"], route, {});
}

void AddRedpandaInput(const Settings& settings, const Route& route) {
  Fields fields = settings.fields();
  Fields unordered(fields["unordered_processing"], "unordered_processing",
                   settings.builder.mistakes());
  unordered.Accept({"checkpoint_limit", "batching"});
  const size_t batch_bytes = SizeOf(fields, "max_yield_batch_bytes", "32KB");
  const bool has_policy = unordered.Flag("enabled");
  const YamlNode no_policy{.plain = true};
  AddKafkaSource(settings, fields, has_policy ? unordered["batching"] : no_policy, route,
                 {.batch_bytes = has_policy ? 0 : batch_bytes, .key_is_bytes = true});
}

}  // namespace weir::pipeline
