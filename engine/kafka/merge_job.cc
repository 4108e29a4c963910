#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/kafka/counter_sums.h"
#include "engine/kafka/group_job.h"
#include "engine/kafka/split_merge.h"
#include "engine/kafka/topic_job.h"

namespace weir {
namespace kafka {
namespace {

// Splits have no key in common, so each is merged and committed by itself.
class MergeJob final : public TopicJob {
 public:
  MergeJob(KafkaOptions kafka, Ports ports, const EngineOptions& options, Finish finish)
      : TopicJob(std::move(kafka), std::move(ports), options), finish_(std::move(finish)) {}

 private:
  absl::Status Begin() override {
    const auto start = [this](Confluence& confluence, std::string_view partial, int64_t splits) {
      return StartMerging(confluence, partial, splits);
    };
    for (const Held& held : reader().held()) {
      WEIR_ASSIGN_OR_RETURN(const std::optional<Bookmark> from, BookmarkOf(held));
      if (!from && held.next > 0) {
        outputs().Advise(
            "the topic's first partials have been deleted or skipped, so the rows of the earliest "
            "windows may lack events");
      }
      splits_.push_back(std::make_unique<SplitMerge>(held, from.value_or(Bookmark()), start));
    }
    return absl::OkStatus();
  }

  absl::Status StartMerging(Confluence& confluence, std::string_view partial, int64_t splits) {
    WEIR_ASSIGN_OR_RETURN(GroupSpec spec, ReadPartialSpec(partial));
    if (finish_) spec = finish_(std::move(spec));
    std::string_view flag = WholeWindowFlag(spec, options().output);
    if (options().output.format == OutputFormat::kJson) flag = "--format json";
    if (splits > 1 && !flag.empty())
      return UsageError(flag, " needs all rows in one split; give weir group --splits 1");
    return confluence.Start(spec, outputs().RowPorts(spec.by.size()), OptionsFor(splits_.size()));
  }

  absl::Status Take(size_t slot, const Record& record) override {
    return splits_[slot]->Take(record, Now());
  }

  absl::StatusOr<bool> Advance(Millis now) override {
    for (const auto& split : splits_) WEIR_RETURN_IF_ERROR(split->Advance(now, reader().drained()));
    return false;
  }

  std::vector<Commit> Commits() override {
    std::vector<Commit> commits;
    for (size_t slot = 0; slot < splits_.size(); ++slot) {
      if (!splits_[slot]->replaying()) commits.push_back(splits_[slot]->CommitOf(slot));
    }
    return commits;
  }

  absl::StatusOr<bool> Conclude() override {
    for (const auto& split : splits_) {
      if (kafka().consumer_group.empty()) {
        WEIR_RETURN_IF_ERROR(split->confluence().Close());
      } else if (split->open_windows() > 0 && reader().finished()) {
        outputs().Advise(
            "some windows wait for a partition's report, and are left to the next run");
      }
    }
    return false;
  }

  Counters Count() const override {
    Counters sum;
    for (const auto& split : splits_) AddCounters(split->counters(), sum);
    return sum;
  }

  void Drop() override { splits_.clear(); }

  const Finish finish_;
  std::vector<std::unique_ptr<SplitMerge>> splits_;
};

}  // namespace
}  // namespace kafka

absl::StatusOr<std::unique_ptr<KafkaJob>> KafkaJob::Merge(KafkaOptions kafka, Ports ports,
                                                          const EngineOptions& options,
                                                          Finish finish) {
  if (kafka.topics.size() > 1) return UsageError("weir merge reads one --topic");
  if (options.output.format == OutputFormat::kPartials || kafka.splits)
    return UsageError("a merge of a topic writes rows, and scales out by --splits of weir group");
  WEIR_RETURN_IF_ERROR(kafka::CheckJob(kafka, ports, options.output));
  return std::make_unique<kafka::MergeJob>(std::move(kafka), std::move(ports), options,
                                           std::move(finish));
}

}  // namespace weir
