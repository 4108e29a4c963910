#pragma once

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
    static uint64_t Tag(uint32_t hash) { return uint64_t{hash >> 16} << 48; }

    uint64_t word_;
  };

  /// Empties it, and makes room for at least `entries`.
  void Reset(size_t entries, Arena& arena);

  /// How many entries fit.
  size_t room() const { return slots_ == nullptr ? 0 : (size_t{mask_} + 1) / SlotsForEach(mask_); }

  /// The slot whose pointer satisfies `same`, or the empty one in which it belongs. Needs room().
  template <class T, class Same>
  Slot& Find(uint32_t hash, Same same) const {
    for (uint32_t at = hash & mask_;; at = (at + 1) & mask_) {
      Slot& slot = slots_[at];
      if (slot.empty() || (slot.MayHold(hash) && same(slot.get<T>()))) return slot;
    }
  }

  /// Where Find() starts, for prefetching. Null while there is no room.
  const Slot* Home(uint32_t hash) const { return slots_ + (hash & mask_); }

 private:
  static size_t SlotsForEach(size_t /*mask*/) { return 2; }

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

  size_t size() const { return items_.size(); }
  std::span<const Item> items() const { return items_.span(); }
  /// For a merge, after which the table takes no more keys.
  std::span<Item> items() { return items_.span(); }

  /// Makes room for this many keys.
  void Reserve(size_t keys, Arena& arena);

  /// Returns the key's entry. `key` is padded.
  char* FindOrAdd(const Key& key, Place place, size_t payload_bytes, Arena& arena) {
    if (items_.empty()) [[unlikely]] {
      Reserve(1, arena);
    }
    HashIndex::Slot& slot = index_.Find<char>(
        key.hash, [&](const char* entry) { return key.Matches(entry + payload_bytes); });
    return slot.empty() ? Add(slot, key, place, payload_bytes, arena) : slot.get<char>();
  }

  void PrefetchSlot(const Key& key) const { __builtin_prefetch(index_.Home(key.hash)); }

  /// Best some time after PrefetchSlot().
  void PrefetchEntry(const Key& key, size_t payload_bytes) const {
    if (items_.empty()) return;
    const HashIndex::Slot* const slot = index_.Home(key.hash);
    // An empty slot prefetches itself: a miss on address 0 would walk the page tables.
    const char* const entry = slot->get<char>();
    const bool found = slot->MayHold(key.hash);
    __builtin_prefetch(found ? static_cast<const void*>(entry) : slot);
    __builtin_prefetch(found ? static_cast<const void*>(entry + payload_bytes + key.size - 1)
                             : slot);
  }

 private:
  char* Add(HashIndex::Slot& slot, const Key& key, Place place, size_t payload_bytes, Arena& arena);

  HashIndex index_;
  ArenaVector<Item> items_;
};

}  // namespace weir
