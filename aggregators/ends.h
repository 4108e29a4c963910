#pragma once

#include <array>

#include "aggregators/kept_value.h"
#include "weir/aggregator.h"

namespace weir {

/// first and firstNotNull.
template <bool SkipNulls>
struct First {
  static constexpr std::array kOperands{Operand::kAny};
  struct State {
    Place place;
    Value value;
  };

  void Add(State& state, const Input& input) const {
    if (state.place != 0 || (SkipNulls && input.value.is_null())) return;
    state = {input.place, input.arena.Copy(input.value)};
  }
  void Merge(State& into, const State& from, Arena& /*arena*/) const {
    if (from.place != 0 && (into.place == 0 || from.place < into.place)) into = from;
  }
  Value Finish(const State& state, Arena& /*scratch*/) const { return state.value; }
};

/// last and lastNotNull.
template <bool SkipNulls>
struct Last {
  static constexpr std::array kOperands{Operand::kAny};
  struct State {
    Place place;
    KeptValue value;
  };

  void Add(State& state, const Input& input) const {
    if (SkipNulls && input.value.is_null()) return;
    state.place = input.place;
    state.value.Set(input.value, input.arena);
  }
  void Merge(State& into, const State& from, Arena& /*arena*/) const {
    if (from.place <= into.place) return;
    into.place = from.place;
    into.value.Share(from.value);
  }
  Value Finish(const State& state, Arena& /*scratch*/) const { return state.value.get(); }
};

}  // namespace weir
