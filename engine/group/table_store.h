#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "engine/group/spill/spill.h"
#include "engine/group/table.h"

namespace weir {

/// Groups in memory, and runs of spilled tables.
struct Holdings {
  Tables tables;
  Tables bundles;
  Runs runs;
};

/// One worker's tables, which go to disk when they pass its budget.
class TableStore {
 public:
  TableStore(Spill& spill, int worker) : spill_(spill), worker_(worker) {}

  /// The table for events, or the one for saved groups. It is valid while version() stands.
  Table& ForEvents(Table::Id id);
  Table& ForLoading(Table::Id id) { return Find({id, true}); }
  /// Where events go instead, once there are very many panes of few groups; else null.
  Table* Bundle();
  /// Whether a bundle would pay for so many events in so many panes, and fit the budget if they
  /// have this much text.
  bool SuitsBundle(size_t events, size_t panes, size_t text_bytes) const;
  /// For the events of panes that the next TakeClosed() takes. Do not call KeepBudget() till then.
  Table& BundleForClosing();
  uint64_t version() const { return version_; }

  void CountGroups(size_t added) { groups_.store(groups() + added, std::memory_order_relaxed); }
  void DropIfEmpty(Table::Id id);

  /// Spills if it is over its budget. A stream may have no room on disk for that.
  absl::Status KeepBudget() {
    return held() <= spill_.budget.worker_bytes ? absl::OkStatus() : TrySpill();
  }

  enum class Room : uint8_t { kPlenty, kForKnownGroups, kNone };
  Room room() const;

  /// Gives up the tables that no window from `first_open` on keeps here, and all its runs.
  Holdings TakeClosed(WindowIndex first_open);
  /// All that it has, which it keeps.
  Holdings Share() const;

  // Safe from any thread.
  uint64_t groups() const { return groups_.load(std::memory_order_relaxed); }
  uint64_t bytes() const { return static_cast<uint64_t>(bytes_.load(std::memory_order_relaxed)); }

 private:
  using Name = std::pair<Table::Id, bool>;

  Table& Find(const Name& name);
  size_t held() const { return bytes() + tables_.size() * Table::kOwnBytes; }
  absl::Status Keep(absl::StatusOr<std::shared_ptr<const Run>> run);
  absl::Status TrySpill();
  absl::Status CompactRuns();

  Spill& spill_;
  const int worker_;
  std::atomic<int64_t> bytes_ = 0;
  std::atomic<uint64_t> groups_ = 0;
  std::map<Name, std::shared_ptr<Table>> tables_;
  bool bundles_ = false;
  std::shared_ptr<Table> bundle_;
  Runs runs_;
  uint64_t version_ = 0;
  const Table* newest_ = nullptr;
  size_t newest_groups_ = 0;
  /// What the spill files held when they last had no room.
  std::optional<uint64_t> full_at_;
};

}  // namespace weir
