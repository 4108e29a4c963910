#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/job_flags.h"
#include "weir/config.h"
#include "weir/files.h"

namespace weir::cli {

struct Job {
  JobConfig config;
  /// None means standard input.
  std::vector<std::string> inputs;
  Follow follow = Follow::kNo;
  OutputPaths paths;
};

/// Runs a job from its inputs to its outputs, with signals, progress and reports, and gives the
/// exit status. Unless the config has `format`, that follows from where the rows go.
absl::StatusOr<int> RunJob(Job job);

}  // namespace weir::cli
