#pragma once

#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/group/origin.h"
#include "engine/group/window_clock.h"
#include "weir/aggregator.h"
#include "weir/counters.h"
#include "weir/spec.h"

namespace weir {

/// All of a checkpoint but its groups: its first record.
struct CheckpointHeader {
  GroupSpec spec;
  bool finished = false;
  Millis start = 0;
  Place next_place = 1;
  WindowClock::Saved time;
  Counters counters;

  /// What the text so far depends on, or empty if there is none. See OutputShape().
  std::string output_shape;
  bool may_be_partial = false;

  std::map<std::string, Progress> progress;
  std::string host;

  std::string Bytes() const;
  /// DataLoss if they make no sense.
  static absl::StatusOr<CheckpointHeader> Parse(std::string_view bytes);
};

}  // namespace weir
