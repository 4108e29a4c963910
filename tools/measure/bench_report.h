#pragma once

#include <cstdint>
#include <string>

#include "tools/measure/trial.h"

namespace weir::measure {

/// What `weir bench` found, in each of the forms that it writes.
struct BenchReport {
  Trials trials;
  uint64_t peak_memory_bytes = 0;

  /// For a terminal of 80 columns.
  std::string Text() const;
  /// One line.
  std::string Json() const;
};

}  // namespace weir::measure
