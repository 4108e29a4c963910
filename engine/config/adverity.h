#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "weir/aggregator.h"
#include "weir/spec.h"

namespace weir {

/// One `aggregate` step of an Adverity script.
struct AdverityStep {
  /// It sorts by its keys. It may have no aggregations, which here means none.
  GroupSpec spec;
  /// The result's columns: the keys as the script spells them, then the rules.
  std::vector<std::string> columns;
  bool presorted = false;
  /// With it, the result is stored under this name, which is safe in a path, and the table that
  /// the step read goes on to the next.
  std::string subtable;
  /// `name:line:column`.
  std::string origin;
};

struct AdverityScript {
  /// A step that reads another's result names that one's columns exactly.
  std::vector<AdverityStep> steps;
  /// `convertnumbers` runs on the table that the last step leaves.
  bool converts_result = false;
};

/// A mistake is InvalidArgument, and its message starts with `name:line:column: `.
absl::StatusOr<AdverityScript> ParseAdverityScript(std::string_view text, std::string_view name);

/// What the specs of a script need as EngineOptions::aggregators.
AggregatorRegistry AdverityAggregators();

}  // namespace weir
