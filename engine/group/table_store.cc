#include "engine/group/table_store.h"

#include <algorithm>

#include "engine/common/status_macros.h"

namespace weir {
namespace {

constexpr size_t kSmallTableGroups = 4096;
constexpr size_t kFewGroupsInPane = 16;
// A merge reads from every run, and a key that is spilled often is in many.
constexpr size_t kRunsToCompact = 48;

}  // namespace

Table& TableStore::Find(const Name& name) {
  std::shared_ptr<Table>& table = tables_.try_emplace(tables_.end(), name)->second;
  if (table == nullptr) table = std::make_shared<Table>(name.first, worker_, &bytes_);
  return *table;
}

Table& TableStore::ForEvents(Table::Id id) {
  const size_t known = tables_.size();
  Table& table = Find({id, false});
  if (tables_.size() == known) return table;
  // A pane is likely to have as many groups as the last. A small table gets spare room, which
  // puts more keys in their first slot.
  if (newest_ != nullptr) newest_groups_ = newest_->groups.size();
  const size_t expected = newest_groups_ * (newest_groups_ < kSmallTableGroups ? 2 : 1);
  table.groups.Reserve(std::min(expected, spill_.budget.worker_bytes / 256), table.arena);
  newest_ = &table;
  return table;
}

Table* TableStore::Bundle() {
  bundles_ = bundles_ || (tables_.size() >= spill_.budget.tables_before_bundle &&
                          groups() < kFewGroupsInPane * tables_.size());
  return bundles_ ? &BundleForClosing() : nullptr;
}

bool TableStore::SuitsBundle(size_t events, size_t panes, size_t text_bytes) const {
  constexpr size_t kPanesWorthABundle = 8;
  const size_t bytes = events * (spill_.plan.state_bytes + Table::kOwnBytes) + 2 * text_bytes;
  return spill_.budget.bundles_leave_whole && panes >= kPanesWorthABundle &&
         events < kFewGroupsInPane * panes && held() + bytes <= spill_.budget.worker_bytes;
}

Table& TableStore::BundleForClosing() {
  if (bundle_ == nullptr) bundle_ = std::make_shared<Table>(Table::Id{}, worker_, &bytes_);
  return *bundle_;
}

void TableStore::DropIfEmpty(Table::Id id) {
  const auto found = tables_.find({id, false});
  if (found == tables_.end() || found->second->groups.size() > 0) return;
  if (newest_ == found->second.get()) newest_ = nullptr;
  tables_.erase(found);
  ++version_;
}

absl::Status TableStore::Keep(absl::StatusOr<std::shared_ptr<const Run>> run) {
  if (!run.ok()) return run.status();
  if ((*run)->size() > 0) runs_.push_back(*std::move(run));
  return absl::OkStatus();
}

absl::Status TableStore::TrySpill() {
  if (full_at_ && spill_.files.bytes() >= *full_at_) return absl::OkStatus();
  full_at_.reset();
  absl::StatusOr<std::shared_ptr<const Run>> run =
      spill_.Write(Share().tables, Spill::From::kWorker);
  if (spill_.budget.stream && absl::IsResourceExhausted(run.status())) {
    full_at_ = spill_.files.bytes();
    return absl::OkStatus();
  }
  WEIR_RETURN_IF_ERROR(Keep(std::move(run)));
  if (bundle_ != nullptr)
    WEIR_RETURN_IF_ERROR(Keep(spill_.WriteBundle(*std::exchange(bundle_, nullptr))));
  if (newest_ != nullptr) newest_groups_ = std::exchange(newest_, nullptr)->groups.size();
  tables_.clear();
  groups_.store(0, std::memory_order_relaxed);
  ++version_;
  return CompactRuns();
}

// Merges the newest runs once there are many, with the older ones that are not much larger than
// those together. So a group is rewritten only as often as its run grows manifold.
absl::Status TableStore::CompactRuns() {
  auto first = runs_.end();
  uint64_t newer_bytes = 0;
  for (auto run = runs_.end(); run != runs_.begin(); newer_bytes += (*run)->size()) {
    if ((*--run)->size() <= newer_bytes / 4) first = run;
  }
  const Runs merged(first, runs_.end());
  if (merged.size() < kRunsToCompact) return absl::OkStatus();
  // Both copies are on disk for a while.
  if (2 * spill_.files.bytes() > spill_.budget.worker_spill_bytes) return absl::OkStatus();
  WEIR_ASSIGN_OR_RETURN(*first, spill_.Compact(merged));
  runs_.erase(first + 1, runs_.end());
  return absl::OkStatus();
}

TableStore::Room TableStore::room() const {
  const size_t budget = spill_.budget.worker_bytes;
  if (!full_at_ || held() <= budget) return Room::kPlenty;
  return held() <= 2 * budget ? Room::kForKnownGroups : Room::kNone;
}

Holdings TableStore::TakeClosed(WindowIndex first_open) {
  if (newest_ != nullptr && newest_->id.epoch < first_open) {
    newest_groups_ = std::exchange(newest_, nullptr)->groups.size();
  }
  Holdings closed{.runs = std::exchange(runs_, {})};
  uint64_t open_groups = groups();
  if (bundle_ != nullptr) {
    open_groups -= bundle_->groups.size();
    bundle_->arena.SetMeter(&spill_.closed_bytes);
    closed.bundles.push_back(std::move(bundle_));
  }
  auto each = tables_.begin();
  for (; each != tables_.end() && each->second->id.epoch < first_open; ++each) {
    open_groups -= each->second->groups.size();
    each->second->arena.SetMeter(&spill_.closed_bytes);
    closed.tables.push_back(std::move(each->second));
  }
  tables_.erase(tables_.begin(), each);
  groups_.store(open_groups, std::memory_order_relaxed);
  ++version_;
  full_at_.reset();
  spill_.large_groups.Forget(first_open);
  return closed;
}

Holdings TableStore::Share() const {
  Holdings all{.runs = runs_};
  if (bundle_ != nullptr) all.bundles.push_back(bundle_);
  all.tables.reserve(tables_.size());
  for (const auto& [name, table] : tables_) all.tables.push_back(table);
  return all;
}

}  // namespace weir
