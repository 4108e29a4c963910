#include <algorithm>
#include <optional>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/kafka/confluence.h"
#include "engine/kafka/group_job.h"

namespace weir::kafka {
namespace {

// A partial has not been delivered until its window has left the merge. So all partitions are
// committed together, with the merge's watermark.
class RowsJob final : public GroupJob {
 public:
  using GroupJob::GroupJob;

 private:
  absl::Status Begin() override {
    constexpr double kHalf = 0.5;
    WEIR_ASSIGN_OR_RETURN(from_, OpenPartitions({.memory_share = kHalf}));
    if (from_.empty()) return absl::OkStatus();
    AdviseOnShare();
    std::optional<Millis> emitted;
    for (const Bookmark& from : from_) {
      if (from.job != 0) emitted = std::min(from.watermark, emitted.value_or(kDistantFuture));
    }
    confluence_.emplace(emitted.value_or(kDistantPast));
    confluence_->Expect(from_.size());
    for (const Bookmark& from : from_) confluence_->Reach(from.watermark);
    // The engines' tasks wait for it, so it needs threads of its own.
    EngineOptions own = OptionsFor(1, kHalf);
    own.arena = {};
    return confluence_->Start(spec(), outputs().RowPorts(spec().by.size()), own);
  }

  void AdviseOnShare() {
    if (partition_count() < all_partitions()) {
      outputs().Advise(
          "other instances hold some partitions, and these rows leave their events out; --partials "
          "and weir merge give whole rows");
    }
    if (!grid().windowed() && !kafka().until_end) {
      outputs().Advise(
          "rows are held back until weir is stopped; --every D writes each window as it closes, "
          "and --until-end stops at the topic's end");
    }
  }

  absl::Status TakePartial(size_t slot, std::string_view partial,
                           const PartialInfo& info) override {
    return confluence_->Add(reader().held()[slot].topic, partial, EndOf(info));
  }

  absl::StatusOr<bool> Advance(Millis now) override {
    if (!confluence_) return false;
    WEIR_RETURN_IF_ERROR(SettlePartitions(now, /*may_idle=*/grid().windowed()));
    for (size_t slot = 0; slot < partition_count(); ++slot)
      confluence_->Note(static_cast<int64_t>(slot), partition(slot).progress(), now);
    WEIR_RETURN_IF_ERROR(confluence_->Advance(now, reader().drained()));
    return false;
  }

  std::vector<Commit> Commits() override {
    std::vector<Commit> commits;
    for (size_t slot = 0; slot < partition_count(); ++slot) {
      const Millis emitted = confluence_->emitted();
      // Its last owner may have been further on than this merge is yet.
      if (partition(slot).replaying() || emitted < from_[slot].watermark) continue;
      // Without windows, each run has its own rows.
      commits.push_back(
          CommitOf(slot, emitted, {.watermark = grid().windowed() ? emitted : kDistantPast}));
    }
    return commits;
  }

  absl::StatusOr<bool> Conclude() override {
    if (!confluence_) return false;
    // In a consumer group, the next owner completes the open windows.
    bool is_unfinished = grid().windowed() && !reader().finished();
    for (size_t slot = 0; slot < partition_count(); ++slot)
      is_unfinished = is_unfinished || partition(slot).replaying();
    if (is_unfinished && !kafka().consumer_group.empty()) return false;
    for (size_t slot = 0; slot < partition_count(); ++slot)
      WEIR_RETURN_IF_ERROR(partition(slot).Flush());
    WEIR_RETURN_IF_ERROR(confluence_->Close());
    return !reader().finished();
  }

  Counters Count() const override {
    Counters sum = GroupJob::Count();
    if (!confluence_) return sum;
    const Counters merged = confluence_->counters();
    sum.rows = merged.rows;
    sum.last_window_end = merged.last_window_end;
    sum.state_bytes += merged.state_bytes;
    sum.spill_bytes += merged.spill_bytes;
    sum.spilled_bytes += merged.spilled_bytes;
    return sum;
  }

  void Drop() override {
    GroupJob::Drop();
    confluence_.reset();
  }

  std::vector<Bookmark> from_;
  std::optional<Confluence> confluence_;
};

}  // namespace

std::unique_ptr<KafkaJob> NewRowsJob(const GroupSpec& spec, const WindowGrid& grid,
                                     KafkaOptions kafka, Ports ports,
                                     const EngineOptions& options) {
  return std::make_unique<RowsJob>(spec, grid, std::move(kafka), std::move(ports), options);
}

}  // namespace weir::kafka
