#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/status.h"
#include "scheduler/thread_pool.h"

namespace weir {

/// A block of work, in four steps. Calls that name the same worker never overlap, so a worker's
/// state needs no lock. A step that throws stops the dispatcher.
class Job {
 public:
  enum class Route : uint8_t {
    /// Back to Prepare(): it worked from a guess that the jobs before it have proved wrong.
    kAgain,
    /// To the worker that prepared it.
    kOwnWorker,
    kEveryWorker,
    /// Straight to Retire().
    kNoWorker,
    /// Straight to Retire(), and no later job is admitted until that returns. So Retire() may use
    /// the state of every worker.
    kAlone,
  };

  virtual ~Job() = default;

  /// In parallel with other jobs, in any order.
  virtual void Prepare(int /*worker*/) {}
  /// One at a time, in order of submission, under the dispatcher's lock: it must be quick, and must
  /// not call the dispatcher.
  virtual Route Admit() { return Route::kNoWorker; }
  /// In parallel. Each worker sees its jobs in order of submission.
  virtual void Apply(int /*worker*/) {}
  /// One at a time, in order of submission. It may use the pool's loops. An error stops the
  /// dispatcher.
  virtual absl::Status Retire() = 0;
};

/// Hands jobs to workers, and caps how many are under way. A worker is a serial lane that runs as a
/// task while it has work and never waits, so any number of them is correct on any number of
/// threads. Safe from any thread.
class Dispatcher {
 public:
  struct Options {
    int workers = 1;
    /// Jobs are prepared by each worker in turn, not by the next free one.
    bool round_robin = false;
    /// The usual weight of a job. The queue holds a few for each worker.
    size_t job_bytes = 0;
  };

  enum class Haste : uint8_t {
    kAtOnce,
    /// For a job that takes less time than waking a thread does. Unless a worker is running, it
    /// waits for many more, for a job or a caller that cannot wait, or for Hasten().
    kWithOthers,
  };

  struct Load {
    /// For each worker.
    std::vector<double> busy_seconds;
    std::vector<uint64_t> queued;
    /// Under the lock.
    double serial_seconds = 0;
  };

  Dispatcher(ThreadPool& pool, const Options& options);
  /// Drops the jobs that are left, after waiting for the steps that are running.
  ~Dispatcher();

  /// Never blocks, so call WaitForRoom() first. `bytes` is the memory that the job holds while it
  /// waits. Returns the job's number, from 1.
  uint64_t Submit(std::unique_ptr<Job> job, size_t bytes = 0, Haste haste = Haste::kAtOnce);
  void Hasten();

  bool full() const { return full_.load(std::memory_order_relaxed); }
  /// Returns at once if the dispatcher has stopped.
  void WaitForRoom();
  /// Waits until that job has retired, or the dispatcher has stopped and no step runs.
  absl::Status WaitFor(uint64_t job);

  /// No further step starts. The first `why`, which is not OK, is kept.
  void Stop(const absl::Status& why);
  bool stopped() const { return stopped_.load(std::memory_order_acquire); }
  absl::Status status() const { return stopped() ? status_ : absl::OkStatus(); }

  Load load() const;

 private:
  struct Ticket {
    std::unique_ptr<Job> job;
    size_t bytes = 0;
    Haste haste = Haste::kAtOnce;
    int worker = 0;
    bool prepared = false;
    /// Workers that have yet to apply it.
    int pending = 0;
  };

  struct Lane {
    struct Step {
      Ticket* ticket;
      bool again;
    };
    std::deque<Step> inbox;
    /// In round-robin order, the next job that is this worker's to prepare.
    uint64_t turn = 0;
    bool running = false;
    double busy_seconds = 0;
  };

  class Runner;

  Ticket& ticket(uint64_t index) { return tickets_[index - retired_]; }
  uint64_t submitted() const { return retired_ + tickets_.size(); }
  uint64_t start_limit() const { return std::min(submitted(), retired_ + max_in_flight_); }
  void AdmitInOrder();
  void Post(int worker, Lane::Step step);
  void Wake(int worker);
  void WakeForNewJob(uint64_t index);
  void HastenLocked();
  void StopLocked(const absl::Status& why);

  ThreadPool& pool_;
  const bool round_robin_;
  const int threads_;
  const size_t max_in_flight_;
  const size_t max_queued_jobs_;
  const size_t max_queued_bytes_;

  mutable std::mutex mutex_;
  std::condition_variable room_;
  std::condition_variable progress_;
  std::deque<Ticket> tickets_;  // from the oldest job that has not retired
  std::vector<Lane> lanes_;
  uint64_t retired_ = 0;
  uint64_t admitted_ = 0;
  uint64_t started_ = 0;
  uint64_t alone_ = 0;  // nothing is admitted until this many jobs have retired
  uint64_t awaited_ = UINT64_MAX;
  size_t queued_bytes_ = 0;
  size_t unhurried_ = 0;  // jobs that were submitted without waking a worker
  int running_ = 0;
  bool retiring_ = false;
  double serial_seconds_ = 0;
  absl::Status status_;  // written once, before stopped_
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> full_ = false;
};

}  // namespace weir
