#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/group/spill/spilled_table.h"

namespace weir {

/// Finds the groups of a stream that have outgrown their limit, though no worker holds all of one.
/// It follows those that spill large records, and measures them by loading these, since records
/// may repeat each other. Safe from any thread.
class LargeGroups {
 public:
  LargeGroups(const Plan& plan, size_t most_bytes) : plan_(plan), most_bytes_(most_bytes) {}

  /// Smaller records need not be noted.
  size_t large_record_bytes() const { return most_bytes_ / 256; }
  absl::Status Note(const std::shared_ptr<const Run>& run, std::span<const LargeRecord> records);

  bool any_full() const { return any_full_.load(std::memory_order_relaxed); }
  bool IsFull(const Key& key, PaneIndex pane) const;

  /// The windows before this one have closed.
  void Forget(WindowIndex first_open);

 private:
  struct Piece {
    std::shared_ptr<const Run> run;
    Table::Id id;
    uint64_t offset;
    uint64_t bytes;
  };
  // A key in one window.
  struct Group {
    uint64_t measured_bytes = 0;
    bool full = false;
  };
  struct Followed {
    std::vector<Piece> pieces;
    std::map<WindowIndex, Group> windows;
  };

  absl::Status Measure(Followed& followed, PaneIndex pane);

  const Plan& plan_;
  const size_t most_bytes_;
  std::atomic<bool> any_full_ = false;
  mutable std::mutex mutex_;
  std::map<std::string, Followed, std::less<>> keys_;
};

}  // namespace weir
