#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/measure/trial.h"
#include "weir/config.h"

namespace weir::measure {

/// Runs a job to time it. Its rows are encoded, and then dropped like its rejects.
class TimedJob {
 public:
  /// Pushes the whole input, and closes the engine.
  using Feed = std::function<absl::Status(Engine&)>;

  /// Fails if the config is wrong, so that no input is prepared in vain.
  static absl::StatusOr<TimedJob> Create(JobConfig config);

  /// What the config asks for.
  WorkerSetting setting() const;

  /// Fails if there were no events, or only rejected ones: such figures would mean nothing.
  absl::StatusOr<Trial> Run(const WorkerSetting& setting, const Feed& feed);

  /// The engine's warnings in the latest run.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  explicit TimedJob(JobConfig config) : config_(std::move(config)) {}

  JobConfig config_;
  std::vector<std::string> warnings_;
};

}  // namespace weir::measure
