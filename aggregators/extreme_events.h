#pragma once

#include <array>

#include "aggregators/extremes.h"
#include "aggregators/kept_value.h"
#include "weir/aggregator.h"

namespace weir {

/// minBy and maxBy.
template <Extreme Which>
struct ExtremeEvent {
  static constexpr std::array kOperands{Operand::kAny, Operand::kOrdered};
  struct State {
    KeptValue best;
    KeptValue value;
    Place place;
  };

  void Add(State& state, const Input& input) const {
    if (!Beats<Which>(input.second, state.best.get())) return;
    state.best.Set(input.second, input.arena);
    state.value.Set(input.value, input.arena);
    state.place = input.place;
  }

  void Merge(State& into, const State& from, Arena& /*arena*/) const {
    const bool wins = from.place < into.place ? !Beats<Which>(into.best.get(), from.best.get())
                                              : Beats<Which>(from.best.get(), into.best.get());
    if (!wins) return;
    into.best.Share(from.best);
    into.value.Share(from.value);
    into.place = from.place;
  }

  Value Finish(const State& state, Arena& /*scratch*/) const { return state.value.get(); }
};

}  // namespace weir
