#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/job_flags.h"
#include "weir/config.h"

namespace weir::cli {

struct MergeJob {
  /// Of its spec, only the settings that were given count: see MergedSpec().
  JobConfig config;
  /// None means standard input.
  std::vector<std::string> inputs;
  OutputPaths paths;
};

/// The job of some partials, with those of `fill`, `calc`, `having`, `sort` and `limit` that
/// `config` was given in place of its own.
GroupSpec MergedSpec(GroupSpec spec, const JobConfig& config);

/// Merges files of partials, and gives the exit status.
absl::StatusOr<int> RunMerge(MergeJob job);

}  // namespace weir::cli
