#include "scheduler/thread_pool.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <utility>

#ifdef WEIR_ANNOTATE_HAND_OFFS
#include <sanitizer/tsan_interface.h>
#endif

namespace weir {
namespace {

// An ordering that oneTBB provides, stated for ThreadSanitizer: what came before Release() happens
// before what follows a later Acquire().
struct HandOff {
#ifdef WEIR_ANNOTATE_HAND_OFFS
  void Release() { __tsan_release(this); }
  void Acquire() { __tsan_acquire(this); }
#else
  void Release() {}
  void Acquire() {}
#endif
};

// The caller's work happens before each body, and each body before the caller goes on.
class ForkJoin {
 public:
  template <class Loop>
  void Run(const Loop& loop) {
    fork_.Release();
    // Isolated, so that a thread that waits here does not pick up an unrelated task.
    tbb::this_task_arena::isolate(loop);
    join_.Acquire();
  }

  void Body(absl::FunctionRef<void(size_t)> body, size_t index, HandOff* before = nullptr) {
    fork_.Acquire();
    if (before != nullptr) before->Acquire();
    body(index);
    if (before != nullptr) before->Release();
    join_.Release();
  }

 private:
  HandOff fork_;
  HandOff join_;
};

// Raises oneTBB's limit on the threads of the whole process by those of one pool. Otherwise pools
// and the host would share one thread for each CPU, and those that wait, in a callback or for room,
// would starve the rest. A lower limit that the host has set still wins.
class ThreadAllowance {
 public:
  explicit ThreadAllowance(size_t threads) : threads_(threads) { Change(threads_, 0); }
  ThreadAllowance(const ThreadAllowance&) = delete;
  ThreadAllowance& operator=(const ThreadAllowance&) = delete;
  ~ThreadAllowance() { Change(0, threads_); }

 private:
  // The least of all controls counts, so the pools share one.
  struct Shared {
    std::mutex mutex;
    std::unique_ptr<tbb::global_control> control;
    size_t for_host = 0;
    size_t for_pools = 0;
  };

  static void Change(size_t more, size_t fewer) {
    constexpr auto kLimit = tbb::global_control::max_allowed_parallelism;
    static Shared& shared = *new Shared();
    const std::lock_guard lock(shared.mutex);
    const auto cpus = static_cast<size_t>(tbb::info::default_concurrency());
    if (shared.for_pools == 0)
      shared.for_host = std::max(tbb::global_control::active_value(kLimit), cpus);
    shared.for_pools = shared.for_pools + more - fewer;
    // oneTBB has room for no more than this.
    const size_t most = std::max({size_t{256}, 2 * cpus, shared.for_host});
    const size_t limit = std::min(shared.for_host + shared.for_pools, most);
    shared.control =
        shared.for_pools == 0 ? nullptr : std::make_unique<tbb::global_control>(kLimit, limit);
  }

  const size_t threads_;
};

}  // namespace

struct ThreadPool::Tbb {
  std::optional<ThreadAllowance> allowance;
  std::optional<tbb::task_arena> own;
  tbb::task_arena* arena = nullptr;
};

ThreadPool::ThreadPool(int threads, SharedArena shared) : tbb_(std::make_unique<Tbb>()) {
  if (shared.get() != nullptr) {
    tbb_->arena = static_cast<tbb::task_arena*>(shared.get());
    return;
  }
  tbb_->allowance.emplace(static_cast<size_t>(threads));
  tbb_->arena = &tbb_->own.emplace(threads, /*reserved_for_masters=*/0);
  tbb_->arena->initialize();
}

ThreadPool::~ThreadPool() = default;

int ThreadPool::threads() const { return tbb_->arena->max_concurrency(); }

SharedArena ThreadPool::arena() const { return SharedArena(*tbb_->arena); }

void ThreadPool::Enqueue(std::function<void()> task) {
  struct Handed {
    std::function<void()> task;
    HandOff hand_off;
  };
  auto* const handed = new Handed{std::move(task), {}};
  handed->hand_off.Release();
  tbb_->arena->enqueue([handed] {
    handed->hand_off.Acquire();
    std::unique_ptr<Handed>(handed)->task();
  });
}

void ThreadPool::ParallelFor(size_t count, absl::FunctionRef<void(size_t)> body) {
  if (count <= 1 || threads() == 1) {
    for (size_t index = 0; index < count; ++index) body(index);
    return;
  }
  ForkJoin tasks;
  tasks.Run(
      [&] { tbb::parallel_for(size_t{0}, count, [&](size_t index) { tasks.Body(body, index); }); });
}

absl::Status ThreadPool::TryEach(size_t count, absl::FunctionRef<absl::Status(size_t)> body) {
  absl::Status failure;
  std::atomic<bool> failed = false;
  ParallelFor(count, [&](size_t index) {
    if (failed) return;
    absl::Status status = body(index);
    if (!status.ok() && !failed.exchange(true)) failure = std::move(status);
  });
  return failure;
}

void ThreadPool::OrderedFor(size_t count, size_t in_flight, absl::FunctionRef<void(size_t)> produce,
                            absl::FunctionRef<void(size_t)> consume) {
  if (count <= 1 || threads() == 1) {
    for (size_t index = 0; index < count; ++index) {
      produce(index);
      consume(index);
    }
    return;
  }
  ForkJoin tasks;
  std::vector<HandOff> buffers(in_flight);
  HandOff consumer;
  size_t next = 0;
  const auto number = [&](tbb::flow_control& control) {
    if (next == count) control.stop();
    return next++;
  };
  const auto first = [&](size_t index) {
    tasks.Body(produce, index, &buffers[index % in_flight]);
    return index;
  };
  const auto second = [&](size_t index) {
    buffers[index % in_flight].Acquire();
    tasks.Body(consume, index, &consumer);
    buffers[index % in_flight].Release();
  };
  tasks.Run([&] {
    tbb::parallel_pipeline(
        in_flight, tbb::make_filter<void, size_t>(tbb::filter_mode::serial_in_order, number) &
                       tbb::make_filter<size_t, size_t>(tbb::filter_mode::parallel, first) &
                       tbb::make_filter<size_t, void>(tbb::filter_mode::serial_in_order, second));
  });
}

}  // namespace weir
