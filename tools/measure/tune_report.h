#pragma once

#include <string>
#include <vector>

#include "tools/measure/bottleneck.h"
#include "tools/measure/recommendation.h"
#include "tools/measure/trial.h"

namespace weir::measure {

/// What `weir tune` found, in each of the forms that it writes.
class TuneReport {
 public:
  /// `results` is not empty. See FindBottleneck() for `input_wait_seconds`.
  TuneReport(std::vector<Trials> results, double input_wait_seconds);

  /// For a terminal of 80 columns.
  std::string Text() const;
  /// One line.
  std::string Json() const;
  std::string Svg() const;

 private:
  const Trials& chosen() const { return results_[recommendation_.chosen]; }
  bool IsRival(size_t index) const;
  double TopSpeed() const;
  std::string Heading() const;
  std::string Verdict() const;
  std::vector<std::string> Notes() const;

  std::vector<Trials> results_;
  Recommendation recommendation_;
  Bottleneck bottleneck_;
};

}  // namespace weir::measure
