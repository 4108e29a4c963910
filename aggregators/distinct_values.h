#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "aggregators/value_set.h"
#include "weir/aggregator.h"

// Exact ops that keep something for each distinct value.

namespace weir {

struct CountDistinct {
  static constexpr std::array kOperands{Operand::kAny};
  using State = ValueSet;

  void Fold(const FoldBatch& batch) const;
  void Merge(State& into, const State& from, Arena& arena) const { into.Absorb(from, arena); }
  Value Finish(const State& state, Arena& scratch) const;
  void Save(const State& state, StateWriter& out) const;
  void Load(State& into, StateReader& in, Arena& arena) const;
};

struct TopK {
  static constexpr std::array kOperands{Operand::kAny};
  using State = ValueSet;

  static absl::StatusOr<TopK> Make(std::span<const std::string> arguments);

  void Fold(const FoldBatch& batch) const;
  void Merge(State& into, const State& from, Arena& arena) const { into.Absorb(from, arena); }
  Value Finish(const State& state, Arena& scratch) const;
  void Save(const State& state, StateWriter& out) const;
  void Load(State& into, StateReader& in, Arena& arena) const;

  size_t wanted = 0;
};

/// `dict`. A name that is not text is spelled as JSON, so 1 and "1" are one member. With `AllText`
/// so are the values, and null is "" on either side; without it, an event with no name is skipped.
template <bool AllText>
struct Dict {
  static constexpr std::array kOperands{Operand::kAny, Operand::kAny};
  using State = ValueSet;

  void Fold(const FoldBatch& batch) const;
  void Merge(State& into, const State& from, Arena& arena) const { into.Absorb(from, arena); }
  Value Finish(const State& state, Arena& scratch) const;
  void Save(const State& state, StateWriter& out) const;
  void Load(State& into, StateReader& in, Arena& arena) const;
};

extern template struct Dict<false>;
extern template struct Dict<true>;

}  // namespace weir
