#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "weir/spec.h"

namespace weir {

/// A spec as partials and checkpoints store it: without `lateness`, `late`, `idle` and `max_ahead`.
std::string SpecBytes(const GroupSpec& spec);
/// DataLoss if it is not one.
absl::StatusOr<GroupSpec> ReadSpecBytes(std::string_view bytes);

/// The first flag, such as `--by`, that makes the two different jobs; or empty. A job is its keys,
/// time, windows, conditions and aggregations.
std::string_view JobDifference(const GroupSpec& one, const GroupSpec& other);

}  // namespace weir
