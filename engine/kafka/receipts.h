#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>

#include "absl/time/time.h"

namespace weir::kafka {

/// For each of a Reader's slots, the offset after its last message.
using Offsets = std::map<size_t, int64_t>;

/// Finds the offsets that may be committed. Each block of messages carries a receipt until it has
/// been delivered. While one is held back, later blocks share theirs ever more widely, so what is
/// kept grows only with the logarithm of the wait.
class Receipts {
 public:
  /// For the next block.
  std::shared_ptr<const void> Issue(absl::Time now);
  /// That block holds the message at `offset`.
  void Note(size_t slot, int64_t offset) { issued_.back().offsets[slot] = offset + 1; }

  /// Moves `delivered` past the blocks whose receipts, and all before them, have been dropped.
  void Collect(Offsets& delivered);

 private:
  struct Issued {
    absl::Time since;
    std::weak_ptr<const void> receipt;
    Offsets offsets;
  };

  std::deque<Issued> issued_;
};

}  // namespace weir::kafka
