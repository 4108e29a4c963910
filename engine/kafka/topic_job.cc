#include "engine/kafka/topic_job.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/time/clock.h"
#include "aggregators/json_text.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/kafka/counter_sums.h"
#include "scheduler/resources.h"

namespace weir::kafka {
namespace {

constexpr absl::Duration kStepEvery = absl::Milliseconds(100);
constexpr absl::Duration kCountEvery = absl::Milliseconds(500);
// Also without news, since a merge that starts needs a report from every partition.
constexpr absl::Duration kCommitEvery = absl::Seconds(5);

EngineOptions WithWorkers(EngineOptions options) {
  if (options.workers == 0) options.workers = AvailableCpus();
  return options;
}

}  // namespace

absl::Status CheckJob(const KafkaOptions& kafka, const Ports& ports, const OutputSpec& output) {
  if (kafka.topics.empty()) return UsageError("there is no --topic to read");
  std::vector<std::string> topics = kafka.topics;
  for (const std::string& topic : {kafka.output_topic, kafka.errors_topic}) {
    if (!topic.empty()) topics.push_back(topic);
  }
  std::set<std::string_view> seen;
  for (const std::string& topic : topics) {
    if (!TopicFault(topic).empty()) return UsageError(Quoted(topic), ": ", TopicFault(topic));
    if (!seen.insert(topic).second) return UsageError("the topic ", topic, " is named twice");
  }
  if (kafka.output_topic.empty() && !ports.rows)
    return UsageError("the default port has no callback");
  if (!kafka.output_topic.empty() && output.format != OutputFormat::kNdjson &&
      output.format != OutputFormat::kPartials) {
    return UsageError("--output-topic takes a row a message, so the format must be ndjson");
  }
  if (output.format == OutputFormat::kJson && !kafka.consumer_group.empty())
    return UsageError("a consumer group's output has no end, which json needs; use ndjson");
  return CheckSettings(kafka.settings);
}

TopicJob::TopicJob(KafkaOptions kafka, Ports ports, const EngineOptions& options)
    : kafka_(std::move(kafka)),
      options_(WithWorkers(options)),
      pool_(std::min(options_.workers, AvailableCpus()), options.arena),
      outputs_(kafka_, std::move(ports), options.output) {}

absl::Status TopicJob::Run(const StopFlag& stop) {
  absl::Status status = Loop(stop);
  Retire();
  reader_.reset();
  outputs_.Close();
  // A stop while it waits for the brokers is an ordinary end.
  return absl::IsCancelled(status) && stop.raised() ? absl::OkStatus() : status;
}

absl::Status TopicJob::Loop(const StopFlag& stop) {
  WEIR_RETURN_IF_ERROR(outputs_.Open(stop));
  reader_.emplace(stop, [this](std::string_view text) { outputs_.Warn(text); });
  WEIR_RETURN_IF_ERROR(reader_->Open(kafka_.settings, {.topics = kafka_.topics,
                                                       .group = kafka_.consumer_group,
                                                       .from_end = kafka_.from_end,
                                                       .until_end = kafka_.until_end}));
  absl::Time next_step;
  absl::Time next_count;
  for (bool done = false; !done && !stop.raised();) {
    WEIR_RETURN_IF_ERROR(reader_->Poll(*this));
    const absl::Time now = absl::Now();
    if (now < next_step && !reader_->finished()) continue;
    const Millis time = Now();
    next_step = now + std::min(kStepEvery, absl::Milliseconds(NextDue(time) - time));
    WEIR_RETURN_IF_ERROR(Step(reader_->finished() || now >= next_commit_));
    done = reader_->finished() && !owes_commit_;
    if (now < next_count) continue;
    next_count = now + kCountEvery;
    Publish();
  }
  if (!reader_->finished()) WEIR_RETURN_IF_ERROR(Step(/*must_commit=*/true));
  WEIR_ASSIGN_OR_RETURN(const bool wrote, Conclude());
  if (wrote) WEIR_RETURN_IF_ERROR(CommitNow());
  if (owes_commit_)
    outputs_.Warn("the last commit failed, so the next run will repeat some of this one's work");
  return outputs_.Deliver();
}

absl::Status TopicJob::Step(bool must_commit) {
  WEIR_ASSIGN_OR_RETURN(const bool has_news, Advance(Now()));
  const bool wrote_rows = outputs_.TakeWroteRows();
  return owes_commit_ || must_commit || has_news || wrote_rows ? CommitNow() : absl::OkStatus();
}

absl::Status TopicJob::CommitNow() {
  WEIR_RETURN_IF_ERROR(outputs_.Deliver());
  WEIR_ASSIGN_OR_RETURN(const bool stored, reader_->Store(Commits()));
  owes_commit_ = !stored;
  next_commit_ = absl::Now() + kCommitEvery;
  return stored ? Committed() : absl::OkStatus();
}

absl::Status TopicJob::Assigned() {
  // With `from_end`, a crash before the first commit would skip what came in between.
  owes_commit_ = true;
  return Begin();
}

absl::Status TopicJob::Revoking() {
  WEIR_RETURN_IF_ERROR(Step(/*must_commit=*/true));
  const OutputFormat format = options_.output.format;
  if (kafka_.consumer_group.empty() &&
      (format == OutputFormat::kJson || format == OutputFormat::kPartials)) {
    return absl::FailedPreconditionError(
        "a topic has gained partitions, and a JSON array or a file of partials cannot go on from "
        "that");
  }
  Retire();
  return absl::OkStatus();
}

void TopicJob::Publish() {
  Counters sum = retired_;
  AddCounters(Count(), sum);
  const std::lock_guard lock(mutex_);
  published_ = std::move(sum);
}

void TopicJob::Retire() {
  Publish();
  Drop();
  retired_ = counters();
  retired_.open_groups = retired_.state_bytes = retired_.spill_bytes = 0;
  retired_.watermark.reset();
}

Counters TopicJob::counters() const {
  const std::lock_guard lock(mutex_);
  return published_;
}

absl::StatusOr<std::optional<Bookmark>> TopicJob::BookmarkOf(const Held& held) {
  if (!IsNote(held.metadata)) return std::nullopt;
  absl::StatusOr<Bookmark> bookmark = ReadBookmark(held.metadata);
  if (bookmark.ok()) return *std::move(bookmark);
  return absl::DataLossError(
      Concat("the commit of ", held.name(), ": ", bookmark.status().message()));
}

EngineOptions TopicJob::OptionsFor(size_t engines, double memory_share) const {
  EngineOptions share = options_;
  share.arena = pool_.arena();
  share.stream = true;
  share.workers = (options_.workers - 1) / static_cast<int>(engines) + 1;
  // Each engine has blocks of its own under way, outside the memory limit. So many get small ones.
  constexpr size_t kWholeBlocksForEachWorker = 4;
  constexpr size_t kLeastBlockBytes = size_t{16} << 10;
  const size_t all_blocks = kWholeBlocksForEachWorker * options_.workers * options_.block_bytes;
  share.block_bytes =
      std::min(options_.block_bytes, std::max(all_blocks / engines, kLeastBlockBytes));
  const auto part_of = [&](uint64_t bytes) {
    return static_cast<uint64_t>(static_cast<double>(bytes) * memory_share) / engines;
  };
  share.memory_bytes = part_of(MemoryBytesFor(options_.memory_bytes));
  if (options_.max_spill_bytes) share.max_spill_bytes = part_of(*options_.max_spill_bytes);
  return share;
}

Millis TopicJob::Now() const {
  return absl::ToUnixMillis(options_.clock != nullptr ? options_.clock->Now() : absl::Now());
}

}  // namespace weir::kafka
