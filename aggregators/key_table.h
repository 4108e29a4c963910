#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "aggregators/arena_vector.h"
#include "aggregators/key.h"
#include "weir/aggregator.h"
#include "weir/arena.h"

namespace weir {

/// Finds pointers by hash, with linear probing. A slot is one word: the pointer, under 16 bits of
/// the hash that spare most visits to what it points at. Zero bytes are an index without room.
class HashIndex {
 public:
  class Slot {
   public:
    bool empty() const { return word_ == 0; }
    template <class T>
    T* get() const {
      return std::bit_cast<T*>(word_ & kPointerMask);
    }
    void Set(uint32_t hash, const void* pointer) {
      word_ = Tag(hash) | std::bit_cast<uint64_t>(pointer);
    }
    bool MayHold(uint32_t hash) const { return (word_ & ~kPointerMask) == Tag(hash); }

   private:
    static constexpr uint64_t kPointerMask = (uint64_t{1} << 48) - 1;
    // Never zero, so that an empty slot holds no hash.
    static uint64_t Tag(uint32_t hash) { return uint64_t{hash >> 16 | 1} << 48; }

    uint64_t word_;
  };

  /// Empties it, and makes room for `entries`, which are more than room().
  void Reset(size_t entries, Arena& arena);

  /// Empties it, and gives its memory back.
  void Release(Arena& arena) {
    if (slots_ != nullptr) arena.ReleaseArray(slots_, (size_t{mask_} + 1) * sizeof(Slot));
    *this = {};
  }

  /// How many entries fit.
  size_t room() const { return (size_t{mask_} + 1) / 2; }

  /// The slot whose pointer satisfies `same`, or the empty one in which it belongs. Needs room().
  template <class T, class Same>
  Slot& Find(uint32_t hash, Same same) const {
    for (uint32_t at = hash & mask_;; at = (at + 1) & mask_) {
      Slot& slot = slots_[at];
      if (slot.empty() || (slot.MayHold(hash) && same(slot.get<T>()))) return slot;
    }
  }

  /// Where Find() starts. Needs no room().
  const Slot& Home(uint32_t hash) const {
    static constexpr Slot kEmpty{};
    return slots_ == nullptr ? kEmpty : slots_[hash & mask_];
  }

 private:
  Slot* slots_ = nullptr;
  uint32_t mask_ = 0;
};

/// Distinct keys in order of first appearance, each with a zeroed payload in front of it. Zero
/// bytes are an empty table, so it can be part of a state. Every call is given the same arena and
/// the same `payload_bytes`, a multiple of 8.
class KeyTable {
 public:
  struct Item {
    /// The payload, then the key.
    char* entry;
    /// Of the key's first appearance.
    Place place;
    uint32_t size;
    uint32_t hash;

    Key key(size_t payload_bytes) const { return {entry + payload_bytes, size, hash}; }
  };

  /// How keys come to a table, always the same way. In any order, they are listed as they came.
  enum class Arrival : uint8_t { kInOrder, kAnyOrder };

  size_t size() const { return items_.size(); }
  std::span<const Item> items() const { return items_.span(); }
  /// For a merge, after which the table takes no more keys.
  std::span<Item> items() { return items_.span(); }

  // For a table that takes no more keys. Its entries stay.
  void ReleaseIndex(Arena& arena) { index_.Release(arena); }
  void ReleaseItems(Arena& arena) { items_.Release(arena); }

  /// Makes room for this many keys.
  void Reserve(size_t keys, Arena& arena);

  bool Contains(const Key& key, size_t payload_bytes) const {
    return !items_.empty() && !SlotOf(key, payload_bytes).empty();
  }

  /// Returns the key's entry. `key` is padded.
  template <Arrival kArrival = Arrival::kInOrder>
  char* FindOrAdd(const Key& key, Place place, size_t payload_bytes, Arena& arena) {
    if (items_.empty()) [[unlikely]] {
      Reserve(1, arena);
    }
    HashIndex::Slot& slot = SlotOf(key, payload_bytes);
    return slot.empty() ? Add<kArrival>(slot, key, place, payload_bytes, arena) : slot.get<char>();
  }

  /// With Arrival::kAnyOrder: the entry's key has also appeared at `place`.
  void KeepEarliest(const char* entry, Place place) {
    Place& earliest = items_[LoadAs<size_t>(entry - sizeof(size_t))].place;
    earliest = std::min(earliest, place);
  }

  struct Target {
    KeyTable& table;
    Arena& arena;
    Place place;
  };

  /// FindOrAdd() for a KeyBuilder's keys, in order, into `entries`. `target(i)` gives the Target of
  /// key i. `prefetch` pays for tables beyond the L2 cache. Returns how many keys were new.
  template <Arrival kArrival = Arrival::kInOrder, class TargetOf>
  static size_t FindOrAddAll(Keys keys, size_t payload_bytes, bool prefetch, const TargetOf& target,
                             char** entries);

 private:
  HashIndex::Slot& SlotOf(const Key& key, size_t payload_bytes) const {
    return index_.Find<char>(key.hash,
                             [&](const char* entry) { return key.Matches(entry + payload_bytes); });
  }
  template <Arrival kArrival>
  char* Add(HashIndex::Slot& slot, const Key& key, Place place, size_t payload_bytes, Arena& arena);

  HashIndex index_;
  ArenaVector<Item> items_;
};

// Most keys are in their first slot. Those are found in loops without a branch to mispredict, so
// their waits for memory overlap; the others are put aside for a last loop.
template <KeyTable::Arrival kArrival, class TargetOf>
size_t KeyTable::FindOrAddAll(Keys keys, size_t payload_bytes, bool prefetch,
                              const TargetOf& target, char** entries) {
  // The key in each first slot if its hash fits; else the key itself, which is safe to read.
  std::array<const char*, KeyBuilder::kMaxRows> candidates;
  for (size_t at = 0; prefetch && at < keys.size(); ++at) {
    __builtin_prefetch(&target(at).table.index_.Home(keys[at].hash));
  }
  for (size_t at = 0; at < keys.size(); ++at) {
    const Key key = keys[at];
    const HashIndex::Slot slot = target(at).table.index_.Home(key.hash);
    const uintptr_t fits = uintptr_t{0} - static_cast<uintptr_t>(slot.MayHold(key.hash));
    const uintptr_t stored = std::bit_cast<uintptr_t>(slot.get<char>()) + payload_bytes;
    candidates[at] =
        std::bit_cast<const char*>((stored & fits) | (std::bit_cast<uintptr_t>(key.bytes) & ~fits));
    __builtin_prefetch(candidates[at]);
  }
  std::array<uint32_t, KeyBuilder::kMaxRows> others;
  size_t other_count = 0;
  keys.WithBound([&](auto bound) {
    size_t count = 0;
    for (size_t at = 0; at < keys.size(); ++at) {
      const Key key = keys[at];
      const char* const candidate = candidates[at];
      entries[at] = std::bit_cast<char*>(std::bit_cast<uintptr_t>(candidate) - payload_bytes);
      others[count] = static_cast<uint32_t>(at);
      count += static_cast<size_t>(candidate == key.bytes) |
               static_cast<size_t>(!key.Matches<bound()>(candidate));
    }
    other_count = count;
  });
  size_t added = 0;
  for (const uint32_t at : std::span(others.data(), other_count)) {
    const Target where = target(at);
    const size_t known = where.table.size();
    entries[at] =
        where.table.template FindOrAdd<kArrival>(keys[at], where.place, payload_bytes, where.arena);
    added += where.table.size() - known;
  }
  return added;
}

}  // namespace weir
