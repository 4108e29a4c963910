#pragma once

#include <array>

#include "aggregators/kept_value.h"
#include "weir/aggregator.h"

namespace weir {

enum class Extreme : uint8_t { kLeast, kGreatest };

/// Whether `value` is more extreme than `best`. Null loses to everything.
template <Extreme Which>
bool Beats(const Value& value, const Value& best) {
  const auto beats = [](auto left, auto right) {
    return Which == Extreme::kLeast ? left < right : left > right;
  };
  constexpr Kinds kBinary = KindsOf(Kind::kInt, Kind::kDouble);
  const Kinds kinds = KindsOf(value.kind(), best.kind());
  if (kinds == KindsOf(Kind::kDouble)) return beats(value.as_double(), best.as_double());
  if (kinds == KindsOf(Kind::kInt)) return beats(value.as_int(), best.as_int());
  if (kinds == kBinary && value.ToDouble() != best.ToDouble()) {
    return beats(value.ToDouble(), best.ToDouble());
  }
  return !value.is_null() && (best.is_null() || beats(Compare(value, best), 0));
}

/// min and max.
template <Extreme Which>
struct MinMax {
  static constexpr std::array kOperands{Operand::kOrdered};
  using State = KeptValue;

  void Add(State& best, const Input& input) const {
    if (Beats<Which>(input.value, best.get())) best.Set(input.value, input.arena);
  }
  void Merge(State& into, const State& from, Arena& /*arena*/) const {
    if (Beats<Which>(from.get(), into.get())) into.Share(from);
  }
  Value Finish(const State& best, Arena& /*scratch*/) const { return best.get(); }
  void Save(const State& best, StateWriter& out) const { out.Scalar(best.get()); }
  void Load(State& into, StateReader& in, Arena& arena) const {
    const Value value = in.Scalar();
    Add(into, {value, value, 0, arena});
  }
};

}  // namespace weir
