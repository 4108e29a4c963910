#pragma once

#include "weir/counters.h"

namespace weir::kafka {

/// Adds one engine's counts to those of others. Their workers share threads, so they are not added
/// to the list but to each other.
void AddCounters(const Counters& more, Counters& sum);

}  // namespace weir::kafka
