#pragma once

#include <cstdint>
#include <string>

#include "absl/time/time.h"
#include "weir/counters.h"

namespace weir::cli {

/// A bar, the rate and the time left. Without `total_bytes`, only what has been read.
std::string ProgressLine(const Counters& counters, uint64_t total_bytes, absl::Duration elapsed);

}  // namespace weir::cli
