#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"

namespace weir {

/// The rank of a percentile. It is held as a decimal, so that 7% of 100 is exactly 7.
class Rank {
 public:
  struct Position {
    uint64_t index = 0;
    /// How far on towards the next index, from 0 to below 1.
    double fraction = 0;
  };

  /// The median.
  Rank() = default;

  /// Reads an op's only argument: `99`, `99.9`, `0.5%`.
  static absl::StatusOr<Rank> Parse(std::span<const std::string> arguments);

  /// The rank's share of `whole`.
  Position Of(uint64_t whole) const;

 private:
  static constexpr uint64_t kAll = 100'000'000'000'000;

  uint64_t parts_ = kAll / 2;
};

}  // namespace weir
