#pragma once

#include <cstdint>

namespace weir {

/// Rounds towards the past, also before 1970. `divisor` is positive.
constexpr int64_t FloorDivide(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

}  // namespace weir
