#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/group/spill/spill.h"
#include "engine/group/window_groups.h"

// A sorted run holds merged groups in the order of their rows. An entry is the group's worker, its
// values for --sort, and its record.

namespace weir {

/// Writes a window whose rows are chosen.
absl::StatusOr<std::shared_ptr<const Run>> WriteSortedRun(Spill& spill, const WindowGroups& window);

/// Makes the next entry a group.
GroupRef LoadSortedEntry(const Plan& plan, StateReader& entries, Arena& arena);

/// Reads the entries of many sorted runs in one order.
class SortedMerge {
 public:
  /// First merges runs with each other, if there are more than it has buffers for.
  static absl::StatusOr<SortedMerge> Open(Spill& spill, Runs runs);

  SortedMerge(SortedMerge&&) noexcept;
  ~SortedMerge();

  bool done() const;
  absl::Status AppendNext(ByteBuffer& out);

 private:
  class Cursor;
  struct Player {
    /// Settles most matches without a look at the cursors.
    uint64_t rank;
    size_t cursor;
  };

  explicit SortedMerge(const Plan& plan);
  absl::Status Start(std::span<const std::shared_ptr<const Run>> runs, size_t memory_bytes);
  bool Beats(const Player& one, const Player& other) const;
  Player PlayUnder(size_t node);

  const Plan& plan_;
  std::vector<Cursor> cursors_;
  /// A tournament: the winner, and then the loser of each match.
  std::vector<Player> tree_;
};

}  // namespace weir
