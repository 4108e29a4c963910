#pragma once

#include <array>
#include <cstdint>

#include "aggregators/tally.h"
#include "aggregators/total.h"
#include "weir/aggregator.h"

namespace weir {

struct Sum {
  static constexpr std::array kOperands{Operand::kNumber};
  using State = Total;

  void Add(State& total, const Input& input) const { total.Add(input.value, input.arena); }
  void Merge(State& into, const State& from, Arena& arena) const { into.Add(from, arena); }
  Value Finish(const State& total, Arena& scratch) const { return total.Result(scratch); }
  void Save(const State& total, StateWriter& out) const { total.Save(out); }
  void Load(State& into, StateReader& in, Arena& arena) const { into.Load(in, arena); }
};

struct Average {
  static constexpr std::array kOperands{Operand::kNumber};
  struct State {
    Total total;
    int64_t count;
  };

  void Add(State& state, const Input& input) const {
    if (input.value.is_null()) return;
    state.total.Add(input.value, input.arena);
    ++state.count;
  }

  void Merge(State& into, const State& from, Arena& arena) const {
    into.total.Add(from.total, arena);
    into.count += from.count;
  }

  Value Finish(const State& state, Arena& scratch) const {
    const Value total = state.total.Result(scratch);
    if (state.count <= 1) return total;
    if (total.kind() == Kind::kInt && total.as_int() % state.count == 0) {
      return Value::Int(total.as_int() / state.count);
    }
    return Value::Number(total.ToDouble() / static_cast<double>(state.count));
  }

  void Save(const State& state, StateWriter& out) const {
    state.total.Save(out);
    out.Count(static_cast<uint64_t>(state.count));
  }

  void Load(State& into, StateReader& in, Arena& arena) const {
    into.total.Load(in, arena);
    into.count += ReadTally(in);
  }
};

}  // namespace weir
