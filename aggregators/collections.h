#pragma once

#include <array>

#include "aggregators/arena_vector.h"
#include "aggregators/json_text.h"
#include "aggregators/parts.h"
#include "aggregators/value_set.h"
#include "weir/aggregator.h"

namespace weir {

/// The array of the values that `fill` hands to the function that it is given.
template <class Fill>
Value JsonArray(Arena& scratch, Fill fill) {
  ByteBuffer text;
  text.Reserve(256);
  text.Append('[');
  fill([&](const Value& element) {
    if (text.size() > 1) text.Append(',');
    AppendJson(element, text);
  });
  text.Append(']');
  return Value::Text(Kind::kJson, scratch.Copy(text.view()));
}

/// collect and collectNotNull.
template <bool SkipNulls>
struct Collect {
  static constexpr std::array kOperands{Operand::kAny};
  struct Item {
    Place place;
    Value value;
  };
  using State = Parts<ArenaVector<Item>>;

  void Add(State& state, const Input& input) const {
    if (SkipNulls && input.value.is_null()) return;
    state.own.Add({input.place, input.arena.Copy(input.value)}, input.arena);
  }
  void Merge(State& into, const State& from, Arena& arena) const { into.Absorb(from, arena); }
  Value Finish(const State& state, Arena& scratch) const {
    const auto items_of = [](const ArenaVector<Item>& part) { return part.span(); };
    return JsonArray(scratch, [&](auto add) {
      for (const Item& item : InInputOrder<Item>(state, items_of, scratch)) add(item.value);
    });
  }
};

/// collectDistinct and collectDistinctNotNull.
template <bool SkipNulls>
struct CollectDistinct {
  static constexpr std::array kOperands{Operand::kAny};
  using State = ValueSet;

  void Fold(const FoldBatch& batch) const {
    AddToValueSets(batch, SkipNulls, 0, [](uint32_t /*row*/, char* /*payload*/) {});
  }
  void Merge(State& into, const State& from, Arena& arena) const { into.Absorb(from, arena); }
  Value Finish(const State& state, Arena& scratch) const {
    return JsonArray(scratch, [&](auto add) {
      ForEachDistinct(
          state, 0, [&](const KeyTable::Item& item) { add(ValueOf(item, 0)); },
          [](const KeyTable::Item& /*first*/, const KeyTable::Item& /*again*/) {});
    });
  }
};

}  // namespace weir
