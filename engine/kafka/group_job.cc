#include "engine/kafka/group_job.h"

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "engine/checkpoint/sealed.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/group/setup.h"
#include "engine/group/spec_bytes.h"
#include "engine/kafka/counter_sums.h"

namespace weir::kafka {
namespace {

// Without what is applied after the merge, which may change from one run to the next.
GroupSpec UpToTheMerge(GroupSpec spec) {
  spec.fill = false;
  spec.calc.clear();
  spec.having.clear();
  spec.sort.clear();
  spec.limit.reset();
  return spec;
}

absl::Status CheckGroupJob(const GroupSpec& spec, const KafkaOptions& kafka,
                           const EngineOptions& options) {
  if (!options.merge) return UsageError("--no-merge does not go with --topic");
  if (spec.every && !spec.time.empty() && !spec.lateness)
    return UsageError("windows of event time on a topic need --lateness");
  const bool partials = options.output.format == OutputFormat::kPartials;
  if (partials && kafka.output_topic.empty() != kafka.consumer_group.empty()) {
    return UsageError("with --partials, --consumer-group and --output-topic need each other");
  }
  if (partials && !kafka.output_topic.empty() && options.output.partials.source)
    return UsageError("--source does not go with --output-topic: each partition is a source");
  return SetUp(spec, options, Plan::Reads::kEvents).status();
}

}  // namespace

int64_t Fingerprint(std::string_view text) { return static_cast<int64_t>(Checksum(text, 0) >> 16); }

std::string_view WholeWindowFlag(const GroupSpec& spec, const OutputSpec& output) {
  if (!spec.sort.empty()) return "--sort";
  if (spec.limit) return "--limit";
  if (spec.fill) return "--fill";
  return output.wrap.empty() ? "" : "--wrap";
}

GroupJob::GroupJob(GroupSpec spec, const WindowGrid& grid, KafkaOptions kafka, Ports ports,
                   const EngineOptions& options)
    : TopicJob(std::move(kafka), std::move(ports), options), spec_(std::move(spec)), grid_(grid) {}

uint32_t GroupJob::sources_for_each_topic() const {
  return (PartialsSpec::kMostSource + 1) / static_cast<uint32_t>(kafka().topics.size());
}

uint32_t GroupJob::SourceOf(const Held& held) const {
  const std::vector<std::string>& topics = kafka().topics;
  const auto topic = std::find(topics.begin(), topics.end(), held.topic) - topics.begin();
  return static_cast<uint32_t>(topic * sources_for_each_topic() + held.partition);
}

absl::Status GroupJob::Assigning() {
  all_partitions_ = 0;
  for (const std::string& topic : kafka().topics) {
    WEIR_ASSIGN_OR_RETURN(const int32_t count, reader().CountPartitions(topic));
    if (static_cast<uint32_t>(count) > sources_for_each_topic())
      return UsageError("the topic ", topic, " has over ", sources_for_each_topic(), " partitions");
    all_partitions_ += static_cast<size_t>(count);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Bookmark>> GroupJob::OpenPartitions(const Opening& opening) {
  fingerprint_ = Fingerprint(Concat(SpecBytes(UpToTheMerge(spec_)), opening.destination));
  std::vector<Bookmark> bookmarks;
  for (const Held& held : reader().held()) {
    WEIR_ASSIGN_OR_RETURN(const std::optional<Bookmark> found, BookmarkOf(held));
    if (found && (found->job != fingerprint_ || found->clock.empty())) {
      return UsageError("the consumer group ", kafka().consumer_group,
                        " belongs to a job with other keys, windows, aggregations, conditions or "
                        "partials; give this one a group of its own");
    }
    bookmarks.push_back(found.value_or(Bookmark{.clock = {held.next, Now()}}));
    EngineOptions share = OptionsFor(reader().held().size(), opening.memory_share);
    share.output = {.format = OutputFormat::kPartials,
                    .partials = {SourceOf(held), opening.splits}};
    const auto sink = [this, slot = partitions_.size()](std::string_view partial,
                                                        const PartialInfo& info) {
      return TakePartial(slot, partial, info);
    };
    partitions_.push_back(std::make_unique<PartitionEngine>(spec_, grid_, std::move(share), held,
                                                            bookmarks.back(), outputs(), sink));
    WEIR_RETURN_IF_ERROR(partitions_.back()->Start());
  }
  return bookmarks;
}

absl::Status GroupJob::Take(size_t slot, const Record& record) {
  return partitions_[slot]->Take(record);
}

absl::Status GroupJob::SettlePartitions(Millis now, bool may_idle) {
  // The clock closes windows of arrival whether or not events come.
  may_idle = may_idle && reader().drained() && !(grid_.windowed() && spec_.time.empty());
  const absl::Time idle_if_before = absl::Now() - spec_.idle;
  for (size_t slot = 0; slot < partitions_.size(); ++slot) {
    const std::optional<absl::Time>& since = reader().held()[slot].silent_since;
    WEIR_RETURN_IF_ERROR(
        partitions_[slot]->Settle(now, may_idle && since && *since <= idle_if_before));
  }
  return absl::OkStatus();
}

Millis GroupJob::NextDue(Millis now) const {
  return spec_.time.empty() ? grid_.PaneAt(now).end : kDistantFuture;
}

Commit GroupJob::CommitOf(size_t slot, Millis delivered, Bookmark bookmark) {
  bookmark.job = fingerprint_;
  const int64_t offset = partitions_[slot]->Fill(delivered, bookmark);
  return {slot, offset, ToText(bookmark)};
}

Counters GroupJob::Count() const {
  Counters sum;
  for (const auto& each : partitions_) AddCounters(each->counters(), sum);
  return sum;
}

}  // namespace weir::kafka

namespace weir {

absl::StatusOr<std::unique_ptr<KafkaJob>> KafkaJob::Group(const GroupSpec& spec, KafkaOptions kafka,
                                                          Ports ports,
                                                          const EngineOptions& options) {
  WEIR_RETURN_IF_ERROR(kafka::CheckGroupJob(spec, kafka, options));
  WEIR_RETURN_IF_ERROR(kafka::CheckJob(kafka, ports, options.output));
  WEIR_ASSIGN_OR_RETURN(const WindowGrid grid, WindowGrid::Make(spec));
  const bool publishes =
      options.output.format == OutputFormat::kPartials && !kafka.output_topic.empty();
  return (publishes ? kafka::NewPartialsJob : kafka::NewRowsJob)(spec, grid, std::move(kafka),
                                                                 std::move(ports), options);
}

}  // namespace weir
