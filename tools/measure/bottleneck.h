#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tools/measure/trial.h"

namespace weir::measure {

struct Bottleneck {
  enum class Cause : uint8_t { kReading, kHotKey, kMerge, kOutput, kDecoding, kGrouping };

  Cause cause = Cause::kDecoding;
  /// The evidence, and what may help.
  std::string explanation;

  /// `reading`, `a hot key`, `the merge`, `the output`, `decoding` or `grouping`.
  std::string_view name() const;
};

/// What takes the most time in the typical run. `input_wait_seconds` is how long the same input
/// took to arrive from its disk or pipe, which a run from memory does not show.
Bottleneck FindBottleneck(const Trials& trials, double input_wait_seconds);

/// The busiest worker's share of the events, if keys are sharded and it has far more than its due.
std::optional<double> HotKeyShare(const Trials& trials);

}  // namespace weir::measure
