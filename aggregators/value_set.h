#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "aggregators/key.h"
#include "aggregators/key_table.h"
#include "aggregators/parts.h"
#include "weir/aggregator.h"

namespace weir {

/// The state of an op that keeps a group's distinct values, each with a payload of its own.
using ValueSet = Parts<KeyTable>;

/// Adds the batch's first operand to each row's ValueSet, and calls `visit(row, payload)`.
template <class Visit>
void AddToValueSets(const FoldBatch& batch, bool skip_nulls, size_t payload_bytes, Visit visit) {
  thread_local KeyBuilder builder;
  std::array<uint32_t, KeyBuilder::kMaxRows> kept;
  std::array<char*, KeyBuilder::kMaxRows> payloads;
  ForEachKeyBatch(batch.rows, [&](std::span<const uint32_t> rows) {
    if (skip_nulls) {
      const auto end = std::copy_if(rows.begin(), rows.end(), kept.begin(), [&](uint32_t row) {
        return !batch.operands[0][row].is_null();
      });
      rows = {kept.begin(), end};
    }
    const Keys keys = builder.Build({batch.operands.data(), 1}, rows);
    const auto target = [&](size_t at) {
      const uint32_t row = rows[at];
      return KeyTable::Target{batch.state<ValueSet>(row).own, *batch.arenas[row],
                              batch.first_place + row};
    };
    KeyTable::FindOrAddAll(keys, payload_bytes, /*prefetch=*/true, target, payloads.data());
    for (size_t at = 0; at < rows.size(); ++at) visit(rows[at], payloads[at]);
  });
}

/// Goes through the items of all parts in input order. `first(item)` is called for a value's first
/// item, and `again(first_item, item)` for the others.
template <class First, class Again>
void ForEachDistinct(const ValueSet& set, size_t payload_bytes, First first, Again again) {
  using Item = KeyTable::Item;
  thread_local Arena scratch;
  const std::span<const Item> items = InInputOrder<Item>(
      set, [](const KeyTable& table) { return table.items(); }, scratch);
  HashIndex seen;
  if (set.absorbed != nullptr) seen.Reset(items.size(), scratch);
  constexpr size_t kAhead = 16;
  for (size_t at = 0; at < items.size(); ++at) {
    if (at + kAhead < items.size()) __builtin_prefetch(items[at + kAhead].entry + payload_bytes);
    const Item& item = items[at];
    if (set.absorbed != nullptr) {
      const Key key = item.key(payload_bytes);
      HashIndex::Slot& slot = seen.Find<const Item>(
          key.hash, [&](const Item* other) { return key.Matches(other->entry + payload_bytes); });
      if (!slot.empty()) {
        again(*slot.get<const Item>(), item);
        continue;
      }
      slot.Set(key.hash, &item);
    }
    first(item);
  }
  scratch.Clear();
}

inline Value ValueOf(const KeyTable::Item& item, size_t payload_bytes) {
  const char* packed = item.entry + payload_bytes;
  return UnpackValue(packed);
}

/// What follows each value of a saved set, for an op with a payload.
struct SavedPayload {
  size_t bytes = 0;
  void (*save)(const char* payload, StateWriter& out) = nullptr;
  void (*load)(char* payload, StateReader& in, Arena& arena) = nullptr;
};

void SaveValueSet(const ValueSet& set, StateWriter& out, const SavedPayload& payload = {});
/// The reader's bytes are padded.
void LoadValueSet(ValueSet& into, StateReader& in, Arena& arena, const SavedPayload& payload = {});

}  // namespace weir
