#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "weir/task_arena.h"

namespace weir {

/// All that weir asks of oneTBB. An arena does not promise that its tasks run at the same time, so
/// no task may wait for another, except through the loops here.
class ThreadPool {
 public:
  /// Runs in `shared` if there is one, else in an arena of its own with `threads` threads.
  ThreadPool(int threads, SharedArena shared);
  /// Every task must have finished.
  ~ThreadPool();

  int threads() const;
  /// For other pools to run in, which this one must outlive.
  SharedArena arena() const;

  /// Returns at once. `task` must not throw.
  void Enqueue(std::function<void()> task);

  // The loops are for use inside a task. They return when all is done, and pass on an exception.

  void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> body);

  /// ParallelFor() that returns a failure, after which it starts no more.
  absl::Status TryEach(size_t count, absl::FunctionRef<absl::Status(size_t)> body);

  /// Calls `produce` in parallel and then `consume`, one at a time and in order, for each index.
  /// Index i is not produced before i - `in_flight` is consumed, so the two can share a buffer.
  void OrderedFor(size_t count, size_t in_flight, absl::FunctionRef<void(size_t)> produce,
                  absl::FunctionRef<void(size_t)> consume);

 private:
  struct Tbb;

  std::unique_ptr<Tbb> tbb_;
};

}  // namespace weir
