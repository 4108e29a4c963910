#pragma once

#include <memory>
#include <vector>

#include "engine/decode/buffer_pool.h"
#include "engine/group/advisor.h"
#include "engine/group/outlet.h"
#include "engine/group/plan.h"
#include "engine/group/window_clock.h"
#include "engine/group/worker.h"
#include "scheduler/dispatcher.h"
#include "scheduler/thread_pool.h"
#include "weir/engine.h"

namespace weir {

/// The parts of a running job, which its jobs share.
struct Machine {
  /// `options.workers` is not 0.
  Machine(std::unique_ptr<const Plan> job_plan, EngineOptions job_options, Ports ports);

  Millis Now() const;
  Worker& worker(int index) { return *workers[static_cast<size_t>(index)]; }
  /// What the workers hold. For a job that runs alone.
  Holdings Share() const;
  /// Safe from any thread.
  Counters counters() const;

  const std::unique_ptr<const Plan> plan;
  const EngineOptions options;
  /// When the job began, which is before this process did if it was restored.
  Millis start;
  ThreadPool pool;
  WindowClock window_clock;
  Advisor advisor;
  BufferPool buffers;
  Spill spill;
  std::vector<std::unique_ptr<Worker>> workers;
  /// For Job::Admit().
  Place next_place = 1;
  /// After the workers, whose meters its tables use.
  Outlet outlet;
  /// Last, so that no job outlives what it uses.
  Dispatcher dispatcher;
};

}  // namespace weir
