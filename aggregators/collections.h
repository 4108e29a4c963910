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
    return JsonArray(scratch, [&](auto add) {
      for (const Item& item : InInputOrder<Item>(state, ItemsOf, scratch)) add(item.value);
    });
  }

  void Save(const State& state, StateWriter& out) const {
    state.ForEach([&](const ArenaVector<Item>& part) {
      for (const Item& item : part.span()) {
        out.Where(item.place);
        out.Scalar(item.value);
      }
    });
    out.Where(0);
  }
  void Load(State& into, StateReader& in, Arena& arena) const {
    for (Place place = in.Where(); place != 0; place = in.Where()) {
      into.own.Add({place, arena.Copy(in.Scalar())}, arena);
    }
  }

 private:
  static std::span<const Item> ItemsOf(const ArenaVector<Item>& part) { return part.span(); }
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
  void Save(const State& state, StateWriter& out) const { SaveValueSet(state, out); }
  void Load(State& into, StateReader& in, Arena& arena) const { LoadValueSet(into, in, arena); }
};

}  // namespace weir
