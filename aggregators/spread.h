#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "aggregators/tally.h"
#include "weir/aggregator.h"

namespace weir {

/// variance and stddev, by Welford's update. Numbers are taken relative to a state's first, so that
/// a large common offset, as in timestamps, costs no digits.
template <bool Root>
struct Spread {
  static constexpr std::array kOperands{Operand::kNumber};
  struct State {
    Value origin;
    double count;
    double mean;
    /// The sum of the squared distances from the mean.
    double squares;
  };

  void Add(State& state, const Input& input) const {
    if (input.value.is_null()) return;
    if (state.count == 0) state.origin = input.arena.Copy(input.value);
    const double number = Difference(input.value, state.origin);
    const double step = number - state.mean;
    state.count += 1;
    state.mean += step * (1 / state.count);  // the division need not wait for the mean
    state.squares += step * (number - state.mean);
  }

  void Merge(State& into, const State& from, Arena& /*arena*/) const {
    if (into.count == 0 || from.count == 0) {
      if (into.count == 0) into = from;
      return;
    }
    const double step = Difference(from.origin, into.origin) + (from.mean - into.mean);
    const double share = from.count / (into.count + from.count);
    into.squares += from.squares + step * step * into.count * share;
    into.mean += step * share;
    into.count += from.count;
  }

  Value Finish(const State& state, Arena& /*scratch*/) const {
    if (state.count < 2) return Value::Null();
    const double variance = state.squares / (state.count - 1);
    return Value::Number(Root ? std::sqrt(variance) : variance);
  }

  void Save(const State& state, StateWriter& out) const {
    out.Count(static_cast<uint64_t>(state.count));
    if (state.count == 0) return;
    out.Scalar(state.origin);
    out.Double(state.mean);
    out.Double(state.squares);
  }

  void Load(State& into, StateReader& in, Arena& arena) const {
    const auto count = static_cast<double>(ReadTally(in));
    if (count == 0) return;
    State saved{in.Scalar(), count, in.Double(), in.Double()};
    if (!in.Check(saved.origin.is_number())) return;
    if (into.count == 0) saved.origin = arena.Copy(saved.origin);
    Merge(into, saved, arena);
  }

 private:
  static double Difference(const Value& left, const Value& right) {
    int64_t exact = 0;
    if (KindsOf(left.kind(), right.kind()) == KindsOf(Kind::kInt) &&
        !__builtin_sub_overflow(left.as_int(), right.as_int(), &exact)) {
      return static_cast<double>(exact);
    }
    return left.ToDouble() - right.ToDouble();
  }
};

}  // namespace weir
