#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "absl/strings/str_join.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/kafka/group_job.h"

namespace weir::kafka {
namespace {

// Partials go out first, then the commit that covers them, and then the report that lets a merge
// use them. The commit decides: the group refuses it from an instance that has lost the partition,
// and the next owner repeats the report in case it was never sent.
class PartialsJob final : public GroupJob {
 public:
  using GroupJob::GroupJob;

 private:
  struct Tenure {
    /// Of the next message.
    Label label;
    /// Of the last commit that was tried.
    Seal seal;
    Progress reported;
    bool has_reported = false;
  };

  absl::Status ChooseSplits() {
    const auto room = static_cast<uint32_t>(outputs().output_partitions());
    const bool is_whole = spec().by.empty() || !WholeWindowFlag(spec(), {}).empty();
    splits_ = kafka().splits.value_or(is_whole ? 1 : std::min(room, PartialsSpec::kMostSplits));
    if (splits_ <= room) return absl::OkStatus();
    return UsageError("--splits is more than the ", room, " partitions of ", kafka().output_topic);
  }

  absl::Status Begin() override {
    WEIR_RETURN_IF_ERROR(ChooseSplits());
    const std::string writer =
        Concat(kafka().consumer_group, " ", absl::StrJoin(kafka().topics, ","), " ",
               kafka().output_topic, " ", splits_);
    WEIR_ASSIGN_OR_RETURN(const std::vector<Bookmark> bookmarks, OpenPartitions({writer, splits_}));
    std::random_device random;
    tenures_.clear();
    for (size_t slot = 0; slot < bookmarks.size(); ++slot) {
      const Seal& last = bookmarks[slot].seal;
      const int64_t run = std::uniform_int_distribution<int64_t>(1, kDistantFuture)(random);
      tenures_.push_back(
          {{Fingerprint(writer), SourceOf(reader().held()[slot]), run, last.stamp}, last});
      if (last.stamp != 0) WEIR_RETURN_IF_ERROR(SendReport(tenures_.back()));
    }
    return absl::OkStatus();
  }

  absl::Status Send(uint32_t split, const Header& header, std::string_view value) {
    return outputs().writer().Send({.topic = kafka().output_topic,
                                    .value = value,
                                    .partition = split,
                                    .headers = {&header, 1}});
  }

  absl::Status SendReport(const Tenure& tenure) {
    const std::string text =
        ToText(Report{tenure.label.job, tenure.label.source, static_cast<int64_t>(all_partitions()),
                      splits_, tenure.seal, tenure.reported});
    for (uint32_t split = 0; split < splits_; ++split)
      WEIR_RETURN_IF_ERROR(Send(split, {kReportHeader, text}, ""));
    return absl::OkStatus();
  }

  absl::Status TakePartial(size_t slot, std::string_view partial,
                           const PartialInfo& info) override {
    Label& label = tenures_[slot].label;
    label.window_end = EndOf(info);
    label.bytes = static_cast<int64_t>(partial.size());
    for (size_t at = 0; at < partial.size(); at += kRoomyMessageBytes, ++label.index) {
      label.at = static_cast<int64_t>(at);
      WEIR_RETURN_IF_ERROR(
          Send(info.split, {kLabelHeader, ToText(label)}, partial.substr(at, kRoomyMessageBytes)));
    }
    return absl::OkStatus();
  }

  bool HasNews(const Tenure& tenure, const Progress& progress) const {
    return !tenure.has_reported || tenure.label.index != tenure.seal.messages ||
           progress.activity != tenure.reported.activity ||
           grid().FirstWindowAt(progress.watermark) !=
               grid().FirstWindowAt(tenure.reported.watermark);
  }

  absl::StatusOr<bool> Advance(Millis now) override {
    WEIR_RETURN_IF_ERROR(SettlePartitions(now, /*may_idle=*/true));
    bool has_news = false;
    for (size_t slot = 0; slot < partition_count(); ++slot) {
      PartitionEngine& engine = partition(slot);
      if (engine.replaying()) continue;
      // After that there is nothing to replay.
      if (engine.history().crowded()) WEIR_RETURN_IF_ERROR(engine.Flush());
      has_news = has_news || HasNews(tenures_[slot], engine.progress());
    }
    return has_news;
  }

  std::vector<Commit> Commits() override {
    std::vector<Commit> commits;
    for (size_t slot = 0; slot < partition_count(); ++slot) {
      if (partition(slot).replaying()) continue;
      Tenure& tenure = tenures_[slot];
      // By the clock, so that stamps still grow after someone has reset the group's offsets.
      tenure.seal = {tenure.label.run, std::max(tenure.seal.stamp + 1, Now()), tenure.label.index};
      commits.push_back(
          CommitOf(slot, kDistantFuture,
                   {.watermark = partition(slot).progress().watermark, .seal = tenure.seal}));
    }
    return commits;
  }

  absl::Status Committed() override {
    for (size_t slot = 0; slot < partition_count(); ++slot) {
      if (partition(slot).replaying()) continue;
      tenures_[slot].reported = partition(slot).progress();
      tenures_[slot].has_reported = true;
      WEIR_RETURN_IF_ERROR(SendReport(tenures_[slot]));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Conclude() override { return false; }

  uint32_t splits_ = 1;
  std::vector<Tenure> tenures_;
};

}  // namespace

std::unique_ptr<KafkaJob> NewPartialsJob(const GroupSpec& spec, const WindowGrid& grid,
                                         KafkaOptions kafka, Ports ports,
                                         const EngineOptions& options) {
  return std::make_unique<PartialsJob>(spec, grid, std::move(kafka), std::move(ports), options);
}

}  // namespace weir::kafka
