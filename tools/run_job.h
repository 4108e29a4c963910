#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/job_flags.h"
#include "weir/config.h"
#include "weir/files.h"
#include "weir/http.h"
#include "weir/kafka.h"
#include "weir/restartable.h"

namespace weir::cli {

/// For event time on input that has no end, unless --lateness is given.
inline constexpr absl::Duration kLiveLateness = absl::Minutes(1);

struct Job {
  JobConfig config;
  /// None means standard input, unless it listens.
  std::vector<std::string> inputs;
  Follow follow = Follow::kNo;
  /// Without an address it does not listen.
  ListenOptions listen;
  /// The address of --metrics, or empty.
  std::string metrics;
  OutputPaths paths;
  KafkaOptions kafka;
  /// The directory of --checkpoint, or empty.
  std::string checkpoint;
  absl::Duration checkpoint_every = RestartOptions().every;
};

/// Runs a job from its inputs to its outputs, with signals, progress and reports, and gives the
/// exit status. Unless the config has `format`, that follows from where the rows go.
absl::StatusOr<int> RunJob(Job job);

}  // namespace weir::cli
