#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "engine/decode/json_decoder.h"
#include "engine/pipeline/graph.h"
#include "engine/pipeline/work.h"
#include "scheduler/dispatcher.h"
#include "scheduler/thread_pool.h"
#include "scheduler/ticker.h"
#include "weir/pipeline.h"

namespace weir::pipeline {

/// Counters that any thread may read.
struct SharedCounters {
  std::mutex mutex;
  Counters counters;
};

/// A block's way through the dispatcher. By default, it runs the batches that were scheduled on it.
class BlockJob : public Job {
 public:
  explicit BlockJob(std::unique_ptr<Work> work) : work_(std::move(work)) {}

  Route Admit() override {
    return work_->scheduled_messages() > 0 ? Route::kOwnWorker : Route::kNoWorker;
  }
  void Apply(int /*worker*/) override { work_->RunScheduled(); }
  absl::Status Retire() override;

 protected:
  std::unique_ptr<Work> work_;
};

/// One run of a graph. Its methods are safe from any thread.
class Runtime {
 public:
  Runtime(const Graph& graph, const PipelinePorts& ports, const PipelineOptions& options,
          StopFlag& stop, SharedCounters& counters);
  ~Runtime();

  absl::Status Run();

  const Graph& graph() const { return graph_; }
  const PipelinePorts& ports() const { return ports_; }
  const PipelineOptions& options() const { return options_; }
  const StopFlag& stop() const { return stop_; }
  bool has_one_finite_source() const { return has_one_finite_source_; }
  bool failed() const { return dispatcher_.stopped(); }
  bool should_stop() const { return stop_.raised() || failed(); }
  /// Stops the run, unless it has stopped.
  void Abort(const absl::Status& why);

  absl::Time Now() const;
  /// Has every serial stage's Tick() called, at `time` at the latest.
  void WakeAt(absl::Time time);

  /// A name for Trace::source, which lasts as long as the run. With a partition, Trace::line is an
  /// offset in it.
  const std::string* SourceName(std::string name, std::optional<int32_t> partition = {});
  std::optional<int32_t> PartitionOf(const std::string* source);
  /// Whether the receipts that have come back so far stand for deliveries.
  bool receipts_hold() const { return !failed() && !gave_up_; }
  /// Logs at once, even while a commit waits.
  void Warn(std::string_view text);
  /// Null if the graph reads no fields. For that worker alone.
  JsonDecoder* decoder(int worker);

  std::unique_ptr<Work> NewWork();
  /// Never blocks.
  void Submit(std::unique_ptr<Job> job, size_t bytes) { dispatcher_.Submit(std::move(job), bytes); }
  void Submit(std::unique_ptr<Work> work);
  bool full() const { return dispatcher_.full(); }

  // These wait, so they are not for workers.

  void WaitForRoom();
  /// Waits until what has been submitted has gone as far as it can.
  void Settle();
  /// The same, and then for what `stage` holds.
  void Flush(SerialStage& stage);

  /// The serial step of a block.
  absl::Status Retire(std::unique_ptr<Work> work);

 private:
  class Pools;

  void ReadAll();
  void ReadOne(Source& source);
  /// Has `step` run in turn with the commits. Returns the job's number.
  uint64_t SubmitSerial(std::function<void(Work&)> step);
  absl::Status Report(Work& work);

  const Graph& graph_;
  const PipelinePorts& ports_;
  const bool has_one_finite_source_ = graph_.sources.size() == 1 && !graph_.sources[0]->is_live();
  const int cpus_ = AvailableCpus();
  const PipelineOptions options_;
  StopFlag& stop_;
  SharedCounters& counters_;

  std::mutex mutex_;
  std::deque<std::string> source_names_;
  std::map<const std::string*, int32_t> partitions_;
  /// For each serial stage, the sources that have yet to end among those that it batches.
  std::vector<size_t> feeders_;
  absl::Status input_failure_;
  std::atomic<uint64_t> sequels_ = 0;
  std::atomic<bool> gave_up_ = false;
  std::mutex log_mutex_;
  std::vector<std::unique_ptr<JsonDecoder>> decoders_;

  std::shared_ptr<Pools> pools_;
  ThreadPool threads_;
  Dispatcher dispatcher_;
  Ticker ticker_;
};

}  // namespace weir::pipeline
