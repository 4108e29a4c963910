#pragma once

#include <array>
#include <cstdint>

#include "aggregators/tally.h"
#include "weir/aggregator.h"

namespace weir {

/// count and countNotNull.
template <bool SkipNulls>
struct Count {
  static constexpr std::array kOperands{SkipNulls ? Operand::kAny : Operand::kOptional};
  using State = int64_t;

  void Add(State& count, const Input& input) const {
    count += SkipNulls && input.value.is_null() ? 0 : 1;
  }
  void Merge(State& into, const State& from, Arena& /*arena*/) const { into += from; }
  Value Finish(const State& count, Arena& /*scratch*/) const { return Value::Int(count); }
  void Save(const State& count, StateWriter& out) const { out.Count(static_cast<uint64_t>(count)); }
  void Load(State& into, StateReader& in, Arena& /*arena*/) const { into += ReadTally(in); }
};

}  // namespace weir
