#pragma once

#include <cstdint>

#include "weir/saved_state.h"

namespace weir {

/// A saved count of events, small enough to add to others.
inline int64_t ReadTally(StateReader& in) {
  const uint64_t count = in.Count();
  return in.Check(count >> 53 == 0) ? static_cast<int64_t>(count) : 0;
}

}  // namespace weir
