#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/group/plan.h"
#include "weir/value.h"

namespace weir {

/// Negative, zero or positive, for two rows that have a value for each of `order`.
inline int CompareRows(std::span<const RowPlan::Order> order, const Value* left,
                       const Value* right) {
  for (size_t key = 0; key < order.size(); ++key) {
    const int sign = Compare(left[key], right[key]);
    if (sign != 0) return (sign < 0) != order[key].descending ? -1 : 1;
  }
  return 0;
}

/// A value's rank in 64 bits: a lesser prefix is a lesser value.
class SortPrefix {
 public:
  static constexpr size_t kTextBytes = 7;

  /// The first `skipped` bytes of text are known to be equal.
  static uint64_t Of(const Value& value, bool descending, size_t skipped = 0);

  /// Values with this prefix are equal.
  static bool IsExact(uint64_t prefix, bool descending) {
    return (prefix & 1) == (descending ? 1 : 0);
  }
};

}  // namespace weir
