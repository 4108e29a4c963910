#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "tools/measure/trial.h"

namespace weir::measure {

/// How far below the best throughput a setting still counts as good enough.
inline constexpr double kGoodEnough = 0.05;

/// Its numbers are indices into the results.
struct Recommendation {
  /// The highest typical throughput.
  size_t best = 0;
  size_t chosen = 0;
  /// The settings that noise hides from the chosen one: each had a run faster than one of the
  /// chosen setting's, and a run slower than one.
  std::vector<size_t> rivals;
  /// Noise is large enough that another sweep could choose another number of workers.
  bool unsure = false;
};

/// Takes the fewest workers that are good enough. Among their settings it takes the first that is
/// good enough or that noise hides from their fastest, so that a default is left only for a reason.
/// `results` is not empty.
Recommendation Recommend(std::span<const Trials> results);

}  // namespace weir::measure
