#include "engine/group/spill/spilled_window.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/group/choice.h"
#include "engine/group/spill/sorted_runs.h"

namespace weir {
namespace {

// The tables whose groups merge with each other.
std::vector<std::span<const SpilledTable>> MergingSets(const MergeOptions& options,
                                                       SpilledTables& tables) {
  if (options.across_workers) return {tables};
  const auto by_worker = [](const SpilledTable& left, const SpilledTable& right) {
    return left.header.worker < right.header.worker;
  };
  std::stable_sort(tables.begin(), tables.end(), by_worker);
  std::vector<std::span<const SpilledTable>> sets;
  for (auto first = tables.begin(); first != tables.end(); first += std::ssize(sets.back())) {
    sets.emplace_back(first, std::upper_bound(first, tables.end(), *first, by_worker));
  }
  return sets;
}

absl::Status SpillTheRest(Spill& spill, ThreadPool& pool, WindowGroups& window) {
  std::vector<Tables> shares(std::min(window.tables.size(), static_cast<size_t>(pool.threads())));
  for (size_t at = 0; at < window.tables.size(); ++at) {
    shares[at % shares.size()].push_back(std::move(window.tables[at]));
  }
  Runs runs(shares.size());
  WEIR_RETURN_IF_ERROR(pool.TryEach(shares.size(), [&](size_t share) -> absl::Status {
    WEIR_ASSIGN_OR_RETURN(runs[share], spill.Write(std::move(shares[share]), Spill::From::kClosed));
    return absl::OkStatus();
  }));
  SpilledQueue queue;
  WEIR_RETURN_IF_ERROR(queue.Add(runs));
  while (!queue.empty()) {
    WEIR_ASSIGN_OR_RETURN(window.spilled.emplace_back(), queue.Take());
  }
  return absl::OkStatus();
}

absl::StatusOr<Runs> SortRanges(Spill& spill, const MergeOptions& options, ThreadPool& pool,
                                const WindowLabel& label, SpilledTables tables,
                                std::string& failure) {
  Runs sorted;
  std::mutex mutex;
  const auto sort = [&](std::shared_ptr<Table> table) -> absl::Status {
    WindowGroups range{label, {std::move(table)}};
    MergeWindow(spill.plan, {}, pool, range);
    std::string range_failure = ChooseRows(spill.plan, pool, range);
    WEIR_ASSIGN_OR_RETURN(std::shared_ptr<const Run> run, WriteSortedRun(spill, range));
    const std::lock_guard lock(mutex);
    if (run->size() > 0) sorted.push_back(std::move(run));
    if (failure.empty()) failure = std::move(range_failure);
    return absl::OkStatus();
  };
  for (const std::span<const SpilledTable> set : MergingSets(options, tables)) {
    const size_t count = spill.RangeCount(set);
    WEIR_RETURN_IF_ERROR(pool.TryEach(
        count, [&](size_t index) { return spill.Merge(set, Spill::Range(index, count), sort); }));
  }
  return sorted;
}

// Consecutive entries of the merge, in slices that one task loads.
class SortedBatch {
 public:
  absl::Status Fill(SortedMerge& merge, size_t most_bytes, size_t& room) {
    constexpr size_t kRowsInSlice = 2048;
    // Short entries grow most when they are loaded.
    constexpr size_t kLoadedBytes = 64;
    entries_.Clear();
    slices_.clear();
    for (size_t rows = 0;
         room > 0 && !merge.done() && entries_.size() + rows * kLoadedBytes < most_bytes;
         ++rows, --room) {
      if (rows % kRowsInSlice == 0) slices_.push_back({entries_.size()});
      WEIR_RETURN_IF_ERROR(merge.AppendNext(entries_));
      ++slices_.back().rows;
    }
    last = room == 0 || merge.done();
    return absl::OkStatus();
  }

  absl::Status Load(const Plan& plan, ThreadPool& pool, WindowGroups& window) {
    window.runs.resize(slices_.size());
    while (window.arenas.size() < slices_.size()) window.NewArena();
    for (const std::unique_ptr<Arena>& arena : window.arenas) arena->Clear();
    WEIR_RETURN_IF_ERROR(pool.TryEach(slices_.size(), [&](size_t index) {
      Arena& arena = *window.arenas[index];
      window.runs[index] = {arena.Allocate<GroupRef>(slices_[index].rows), slices_[index].rows};
      StateReader in(entries_.view().substr(slices_[index].offset));
      for (GroupRef& group : window.runs[index]) group = LoadSortedEntry(plan, in, arena);
      return in.ok() ? absl::OkStatus() : DamagedGroups();
    }));
    size_t rows = 0;
    for (const Slice& slice : slices_) rows += slice.rows;
    window.row_bytes = 2 * entries_.size() / std::max<size_t>(rows, 1);
    window.has_last_row = last;
    if (rows == 1) entries_ = {};  // It may be huge.
    return absl::OkStatus();
  }

  bool last = false;

 private:
  struct Slice {
    size_t offset;
    size_t rows = 0;
  };

  ByteBuffer entries_;
  std::vector<Slice> slices_;
};

}  // namespace

bool FitsMemory(const Spill& spill, const WindowGroups& window) {
  return MemoryBytesOf(window.spilled) <= spill.budget.range_bytes;
}

absl::Status LoadSpilled(Spill& spill, const MergeOptions& options, WindowGroups& window) {
  if (window.spilled.empty()) return absl::OkStatus();
  const auto keep = [&](std::shared_ptr<Table> table) {
    window.tables.push_back(std::move(table));
    return absl::OkStatus();
  };
  for (const std::span<const SpilledTable> set : MergingSets(options, window.spilled)) {
    WEIR_RETURN_IF_ERROR(spill.Merge(set, {}, keep));
  }
  window.spilled.clear();
  return absl::OkStatus();
}

absl::Status MergeOnDisk(Spill& spill, const MergeOptions& options, ThreadPool& pool,
                         WindowGroups window, std::string& failure,
                         absl::FunctionRef<absl::Status(const WindowGroups&)> write) {
  WEIR_RETURN_IF_ERROR(SpillTheRest(spill, pool, window));
  WEIR_ASSIGN_OR_RETURN(
      Runs sorted, SortRanges(spill, options, pool, window, std::move(window.spilled), failure));
  WEIR_ASSIGN_OR_RETURN(SortedMerge merge, SortedMerge::Open(spill, std::move(sorted)));

  constexpr size_t kMostBatchBytes = size_t{4} << 20;
  const size_t batch_bytes =
      std::clamp<size_t>(spill.budget.output_bytes / 8, 1024, kMostBatchBytes);
  size_t room = spill.plan.rows.limit.value_or(SIZE_MAX);
  SortedBatch batch;
  SortedBatch next;
  WEIR_RETURN_IF_ERROR(next.Fill(merge, batch_bytes, room));
  for (WindowGroups rows{WindowLabel(window)}; !batch.last; rows.has_first_row = false) {
    std::swap(batch, next);
    // The merge is serial, so it runs beside the rest.
    const auto write_or_merge = [&](size_t task) {
      if (task == 1) return next.Fill(merge, batch_bytes, room);
      WEIR_RETURN_IF_ERROR(batch.Load(spill.plan, pool, rows));
      return write(rows);
    };
    WEIR_RETURN_IF_ERROR(pool.TryEach(batch.last ? 1 : 2, write_or_merge));
  }
  return absl::OkStatus();
}

}  // namespace weir
