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
    if (Beats<Which>(input.second, state.best.get())) Keep(state, input);
  }

  void Merge(State& into, const State& from, Arena& /*arena*/) const {
    if (!Wins(from.best.get(), from.place, into)) return;
    into.best.Share(from.best);
    into.value.Share(from.value);
    into.place = from.place;
  }

  Value Finish(const State& state, Arena& /*scratch*/) const { return state.value.get(); }

  void Save(const State& state, StateWriter& out) const {
    out.Where(state.place);
    out.Scalar(state.best.get());
    out.Scalar(state.value.get());
  }

  void Load(State& into, StateReader& in, Arena& arena) const {
    const Place place = in.Where();
    const Value best = in.Scalar();
    const Value value = in.Scalar();
    if (Wins(best, place, into)) Keep(into, {value, best, place, arena});
  }

 private:
  static bool Wins(const Value& best, Place place, const State& other) {
    return place < other.place ? !Beats<Which>(other.best.get(), best)
                               : Beats<Which>(best, other.best.get());
  }

  static void Keep(State& state, const Input& input) {
    state.best.Set(input.second, input.arena);
    state.value.Set(input.value, input.arena);
    state.place = input.place;
  }
};

}  // namespace weir
