#include "aggregators/key_table.h"

#include <algorithm>
#include <stdexcept>

namespace weir {

void HashIndex::Reset(size_t entries, Arena& arena) {
  const size_t count = std::bit_ceil(std::max<size_t>(4, 2 * entries));
  if (count - 1 > UINT32_MAX) throw std::length_error("a table holds more than 2^31 keys");
  const size_t old_bytes = (size_t{mask_} + 1) * sizeof(Slot);
  slots_ = static_cast<Slot*>(arena.GrowArray(slots_, old_bytes, 0, count * sizeof(Slot)));
  mask_ = static_cast<uint32_t>(count - 1);
  std::memset(static_cast<void*>(slots_), 0, count * sizeof(Slot));
}

void KeyTable::Reserve(size_t keys, Arena& arena) {
  if (keys <= index_.room()) return;
  index_.Reset(keys, arena);
  items_.Reserve(std::bit_ceil(keys), arena);
  constexpr size_t kAhead = 16;
  const std::span<const Item> items = items_.span();
  for (size_t at = 0; at < items.size(); ++at) {
    if (at + kAhead < items.size()) __builtin_prefetch(&index_.Home(items[at + kAhead].hash));
    const Item& item = items[at];
    index_.Find<char>(item.hash, [](const char*) { return false; }).Set(item.hash, item.entry);
  }
}

template <KeyTable::Arrival kArrival>
char* KeyTable::Add(HashIndex::Slot& slot, const Key& key, Place place, size_t payload_bytes,
                    Arena& arena) {
  // For KeepEarliest(), the position of its item precedes an entry.
  constexpr size_t kBefore = kArrival == Arrival::kAnyOrder ? sizeof(size_t) : 0;
  char* const entry = arena.Allocate(kBefore + payload_bytes + key.size) + kBefore;
  if (kBefore > 0) StoreAs(entry - kBefore, items_.size());
  // Both writes may run past the entry, into memory that the arena has not handed out yet.
  for (size_t at = 0; at < payload_bytes; at += 32) std::memset(entry + at, 0, 32);
  CopyPadded(entry + payload_bytes, {key.bytes, key.size});
  slot.Set(key.hash, entry);
  items_.Add({entry, place, key.size, key.hash}, arena);
  if (items_.size() > index_.room()) [[unlikely]] {
    Reserve(items_.size(), arena);
  }
  return entry;
}

template char* KeyTable::Add<KeyTable::Arrival::kInOrder>(HashIndex::Slot&, const Key&, Place,
                                                          size_t, Arena&);
template char* KeyTable::Add<KeyTable::Arrival::kAnyOrder>(HashIndex::Slot&, const Key&, Place,
                                                           size_t, Arena&);

}  // namespace weir
