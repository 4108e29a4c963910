#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tests/engine/generator.h"
#include "tests/engine/harness.h"
#include "tests/restart/simulated_disk.h"
#include "weir/restartable.h"

namespace weir::test {

/// A random job with its inputs, and the lives of the processes that run it. The seed decides all
/// of it, down to each change to the disk if the lives are in lockstep.
class Simulation {
 public:
  /// In lockstep there is one worker, which catches up before each read.
  Simulation(int seed, bool lockstep);

  /// Runs one process, which may also be suspended on the way. Returns whether the job finished.
  bool Live(int faulty_change, SimulatedDisk::Fault fault, bool may_suspend = false);
  /// Runs processes that meet random faults, and then one that meets none.
  void LiveThroughFaults();
  /// Compares the finished job's files with the model's, and runs it once more.
  void CheckOutcome();

  const std::string& flags() const { return flags_; }
  const SimulatedDisk& disk() const { return *disk_; }
  /// Whether a process went on from a checkpoint in the middle of the events.
  bool resumed_midway() const { return resumed_midway_; }

 private:
  void ChooseJob();
  void ChooseInputs();
  EngineOptions ChooseOptions();
  absl::Status Run(RestartableRun& run, StopFlag& stop, bool may_suspend);
  absl::Status PostRequests(RestartableRun& run, StopFlag& stop, bool may_suspend);
  void BetweenReads(RestartableRun& run, StopFlag& stop, bool may_suspend);
  std::string CleanText() const;
  void CheckRejects(const Expected& expected) const;

  Random random_;
  const bool lockstep_;
  std::shared_ptr<SimulatedDisk> disk_;
  std::shared_ptr<ManualClock> clock_;
  std::string flags_;
  Shape shape_;
  Job job_;
  std::vector<Source> sources_;
  RestartOptions restart_;
  /// What the two outputs hold before the job.
  std::string old_text_;
  bool by_arrival_ = false;

  /// Of the events that were posted, those that were acknowledged, and those that were sent.
  uint64_t acknowledged_ = 0;
  uint64_t sent_ = 0;
  bool resumed_midway_ = false;
  Counters counters_;
};

}  // namespace weir::test
