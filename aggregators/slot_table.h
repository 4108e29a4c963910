#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

#include "aggregators/probe_hash.h"
#include "weir/arena.h"

namespace weir {

/// A hash table for states whose keys are small integers from a bounded range. `Slot` has
/// `empty()`, which holds for zero bytes, and `uint64_t key()`. Zero bytes are an empty table, and
/// its memory belongs to the arena that every call is given.
template <class Slot>
class SlotTable {
 public:
  size_t size() const { return size_; }

  /// The slot with that key, or an empty one that the caller must fill with it.
  Slot& FindOrAdd(uint64_t key, Arena& arena) {
    if (size_ * 2 >= capacity_) [[unlikely]] {
      Grow(arena);
    }
    Slot& slot = Find(key);
    size_ += slot.empty() ? 1 : 0;
    return slot;
  }

  template <class Visit>
  void ForEach(Visit visit) const {
    for (const Slot& slot : std::span(slots_, capacity_)) {
      if (!slot.empty()) visit(slot);
    }
  }

  /// Empties it, and gives its memory back.
  void Release(Arena& arena) {
    if (slots_ != nullptr) arena.ReleaseArray(slots_, capacity_ * sizeof(Slot));
    *this = {};
  }

 private:
  Slot& Find(uint64_t key) {
    size_t at = ProbeHash(key) >> (64 - std::countr_zero(capacity_));
    while (!slots_[at].empty() && slots_[at].key() != key) at = (at + 1) & (capacity_ - 1);
    return slots_[at];
  }

  [[gnu::noinline]] void Grow(Arena& arena) {
    SlotTable old = *this;
    capacity_ = std::max(4U, 2 * capacity_);
    slots_ = static_cast<Slot*>(arena.AllocateArray(capacity_ * sizeof(Slot)));
    std::fill_n(slots_, capacity_, Slot{});
    old.ForEach([&](const Slot& slot) { Find(slot.key()) = slot; });
    old.Release(arena);
  }

  Slot* slots_ = nullptr;
  uint32_t size_ = 0;
  uint32_t capacity_ = 0;
};

}  // namespace weir
