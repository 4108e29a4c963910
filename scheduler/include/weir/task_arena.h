#pragma once

namespace weir {

/// The CPUs that this process may use, by its affinity mask and its cgroup's quota. At least 1.
int AvailableCpus();

/// Refers to a host's `tbb::task_arena`, without making every user of weir include oneTBB.
class SharedArena {
 public:
  SharedArena() = default;

  template <class TbbTaskArena>
  requires requires(TbbTaskArena& arena) { arena.max_concurrency(); }
  explicit SharedArena(TbbTaskArena& arena) : arena_(&arena) {}

  void* get() const { return arena_; }

 private:
  void* arena_ = nullptr;
};

}  // namespace weir
