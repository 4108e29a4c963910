#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "aggregators/rank.h"
#include "aggregators/slot_table.h"
#include "weir/aggregator.h"

// Both sketches are functions of the values alone, so no order of adding or merging changes them.

namespace weir {

/// HyperLogLog with 2^14 registers, for a standard error of 0.81%. Up to 2,047 values it keeps 32
/// bits of each one's hash in place of the registers, which is smaller and all but exact.
struct ApproxDistinct {
  static constexpr std::array kOperands{Operand::kAny};

  /// 26 bits of a hash, the first 14 of which pick a register, and in the last 6 its rank.
  struct Mark {
    uint32_t bits;

    bool empty() const { return bits == 0; }
    uint64_t key() const { return bits; }
  };
  struct State {
    SlotTable<Mark> marks;
    uint8_t* registers;
  };

  void Add(State& state, const Input& input) const;
  void Merge(State& into, const State& from, Arena& arena) const;
  Value Finish(const State& state, Arena& scratch) const;
  void Save(const State& state, StateWriter& out) const;
  void Load(State& into, StateReader& in, Arena& arena) const;
};

/// A histogram with 128 buckets for each power of two, as in DDSketch. A bucket keeps its least
/// number, so the answer is one that occurred, and within 0.8% of the one at the rank.
struct ApproxPercentile {
  static constexpr std::array kOperands{Operand::kNumber};

  struct Bucket {
    double least;
    uint64_t count;

    bool empty() const { return count == 0; }
    uint64_t key() const;
  };
  using State = SlotTable<Bucket>;

  static absl::StatusOr<ApproxPercentile> Make(std::span<const std::string> arguments);

  void Fold(const FoldBatch& batch) const;
  void Merge(State& into, const State& from, Arena& arena) const;
  Value Finish(const State& state, Arena& scratch) const;
  void Save(const State& state, StateWriter& out) const;
  void Load(State& into, StateReader& in, Arena& arena) const;

  Rank rank;
};

}  // namespace weir
