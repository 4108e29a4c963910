#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "tools/output_file.h"
#include "weir/counters.h"

namespace weir::cli {

/// The report of --stats: one line of JSON. The run's time counts from when this is made.
class StatsFile {
 public:
  /// `path` is --stats, or empty.
  absl::Status Open(const std::string& path);

  /// Reports on a run that ended with `outcome`, unless that is a usage error. Gives the first
  /// failure of the two.
  absl::Status Finish(absl::Status outcome, const Counters& counters);
  void Discard() const { file_.Discard(); }

 private:
  const absl::Time start_ = absl::Now();
  OutputFile file_;
};

}  // namespace weir::cli
