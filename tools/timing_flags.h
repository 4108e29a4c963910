#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/job_flags.h"
#include "tools/measure/timed_job.h"

// What `weir bench` and `weir tune` share.

namespace weir::cli {

struct TimingRequest {
  int repeats = 1;
  bool json = false;
  std::vector<std::string> inputs;
  JobConfig config;
  /// Taken so that a `weir group` line can be pasted, and never written.
  OutputPaths paths;

  absl::StatusOr<measure::TimedJob> CreateJob() const;
};

/// `FILE...` first, then the flags of `weir group` that make sense for a timed run.
Flags TimingFlags(TimingRequest& request);

/// Writes the job's warnings and the report, and gives the exit status.
absl::StatusOr<int> PrintTimingReport(const measure::TimedJob& job, std::string_view report);

}  // namespace weir::cli
