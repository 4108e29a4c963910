#pragma once

#include <string>

#include "absl/time/time.h"
#include "weir/counters.h"

namespace weir::cli {

/// The report of --stats: one line of JSON, with its line end.
std::string StatsJson(const Counters& counters, absl::Duration elapsed);

}  // namespace weir::cli
