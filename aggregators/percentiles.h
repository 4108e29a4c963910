#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "aggregators/arena_vector.h"
#include "aggregators/parts.h"
#include "aggregators/rank.h"
#include "weir/aggregator.h"

namespace weir {

/// Keeps every number, and selects at the end.
struct Median {
  static constexpr std::array kOperands{Operand::kNumber};
  struct Numbers {
    ArenaVector<double> doubles;
    /// The whole numbers that a double would round.
    ArenaVector<Value> long_ones;
  };
  using State = Parts<Numbers>;

  void Add(State& state, const Input& input) const {
    constexpr int64_t kExact = int64_t{1} << 53;
    const Value& number = input.value;
    if (number.kind() == Kind::kDouble ||
        (number.kind() == Kind::kInt && number.as_int() >= -kExact && number.as_int() <= kExact)) {
      state.own.doubles.Add(number.ToDouble(), input.arena);
    } else if (!number.is_null()) {
      state.own.long_ones.Add(input.arena.Copy(number), input.arena);
    }
  }
  void Merge(State& into, const State& from, Arena& arena) const { into.Absorb(from, arena); }
  Value Finish(const State& state, Arena& scratch) const;
  void Save(const State& state, StateWriter& out) const;
  void Load(State& into, StateReader& in, Arena& arena) const;

  Rank rank;
};

struct Percentile : Median {
  static absl::StatusOr<Percentile> Make(std::span<const std::string> arguments);
};

}  // namespace weir
