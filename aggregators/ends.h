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
    if (Precedes(from, into)) into = from;
  }
  Value Finish(const State& state, Arena& /*scratch*/) const { return state.value; }

  void Save(const State& state, StateWriter& out) const {
    out.Where(state.place);
    out.Scalar(state.value);
  }
  void Load(State& into, StateReader& in, Arena& arena) const {
    const State saved{in.Where(), in.Scalar()};
    if (Precedes(saved, into)) into = {saved.place, arena.Copy(saved.value)};
  }

 private:
  static bool Precedes(const State& one, const State& other) {
    return one.place != 0 && (other.place == 0 || one.place < other.place);
  }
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

  void Save(const State& state, StateWriter& out) const {
    out.Where(state.place);
    out.Scalar(state.value.get());
  }
  void Load(State& into, StateReader& in, Arena& arena) const {
    const Place place = in.Where();
    const Value value = in.Scalar();
    if (place > into.place) Add(into, {value, value, place, arena});
  }
};

}  // namespace weir
