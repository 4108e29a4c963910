#include "engine/group/merge.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "absl/container/fixed_array.h"
#include "aggregators/parts.h"
#include "engine/group/radix_sort.h"

// Groups are not moved. Of those that share a key, one takes in the others' states, and the item
// that appeared first keeps it; the other items are struck out. Each table's items are already in
// order of appearance, so listing what is left needs no sort.

namespace weir {
namespace {

using Item = KeyTable::Item;

// So that a partition's index stays in the L2 cache.
constexpr size_t kItemsInPartition = 8192;
constexpr size_t kMostPartitions = 1024;
constexpr size_t kItemsInSlice = size_t{1} << 18;
// A smaller table has nothing to give back early.
constexpr size_t kItemsWorthReleasing = 1024;
// In Item::size, which is a multiple of 8: the entry is the merge's own copy.
constexpr uint32_t kCopied = 1;

struct Source {
  std::span<Item> items;
  int worker;
};

size_t CountItems(std::span<const Source> sources) {
  size_t count = 0;
  for (const Source& source : sources) count += source.items.size();
  return count;
}

// Some of a source's items, sorted into partitions by the top bits of their hashes.
struct Slice {
  struct Ref {
    uint32_t hash;
    uint32_t position;
  };

  void Partition(size_t partitions) {
    const auto partition_of = [&](const Item& item) {
      return item.hash * uint64_t{partitions} >> 32;
    };
    starts.assign(partitions + 2, 0);
    for (const Item& item : items) ++starts[partition_of(item) + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (uint32_t position = 0; position < items.size(); ++position) {
      refs[starts[partition_of(items[position]) + 1]++] = {items[position].hash, position};
    }
  }

  std::span<const Ref> In(size_t partition) const {
    return {refs + starts[partition], refs + starts[partition + 1]};
  }

  std::span<Item> items;
  Ref* refs;
  std::vector<uint32_t> starts;
};

class PartitionMerge {
 public:
  PartitionMerge(const Plan& plan, bool preserve, Arena& arena)
      : plan_(plan), state_bytes_(plan.state_bytes), preserve_(preserve), arena_(arena) {}

  void Run(std::span<const Slice> slices, size_t partition) {
    size_t count = 0;
    for (const Slice& slice : slices) count += slice.In(partition).size();
    Join(count, [&](const auto& add) {
      for (const Slice& slice : slices) {
        for (const Slice::Ref ref : slice.In(partition)) add(ref.hash, slice.items[ref.position]);
      }
    });
  }

  // For so few items that they are one partition.
  void Run(std::span<const Source> sources, size_t count) {
    Join(count, [&](const auto& add) {
      for (const Source& source : sources) {
        for (Item& item : source.items) add(item.hash, item);
      }
    });
  }

 private:
  struct Bucket {
    uint32_t hash;
    uint32_t first;  // its position in `firsts`, from 1
  };
  struct Pair {
    Item** kept;
    Item* other;
  };

  // Finds the items of equal hash first, which touches no group, and then joins them with their
  // memory prefetched.
  template <class ForEachItem>
  void Join(size_t count, const ForEachItem& for_each_item) {
    constexpr size_t kFew = 64;
    absl::InlinedVector<Bucket, 4 * kFew> buckets(std::bit_ceil(2 * count + 1));
    absl::FixedArray<Item*, kFew> firsts(count);
    absl::FixedArray<Pair, kFew> pairs(count);
    uint32_t first_count = 0;
    size_t pair_count = 0;
    const size_t mask = buckets.size() - 1;
    for_each_item([&](uint32_t hash, Item& item) {
      size_t at = hash & mask;
      while (buckets[at].first != 0 && buckets[at].hash != hash) at = (at + 1) & mask;
      if (buckets[at].first == 0) {
        firsts[first_count] = &item;
        buckets[at] = {hash, ++first_count};
      } else {
        pairs[pair_count++] = {&firsts[buckets[at].first - 1], &item};
      }
    });
    JoinAll({pairs.data(), pair_count});
  }

  void JoinAll(std::span<const Pair> pairs) {
    constexpr size_t kAhead = 8;
    for (size_t at = 0; at < pairs.size(); ++at) {
      if (at + 2 * kAhead < pairs.size()) {
        __builtin_prefetch(*pairs[at + 2 * kAhead].kept);
        __builtin_prefetch(pairs[at + 2 * kAhead].other);
      }
      if (at + kAhead < pairs.size()) {
        for (const Item* item : {*pairs[at + kAhead].kept, pairs[at + kAhead].other}) {
          __builtin_prefetch(item->entry);
          __builtin_prefetch(item->entry + state_bytes_ + item->size - 1);
        }
      }
      Item& other = *pairs[at].other;
      if (!TryJoin(*pairs[at].kept, other)) JoinColliding(other);
    }
  }

  // For the rare key that shares its hash with another.
  void JoinColliding(Item& item) {
    for (Item*& kept : colliding_) {
      if (kept->hash == item.hash && TryJoin(kept, item)) return;
    }
    colliding_.push_back(&item);
  }

  bool TryJoin(Item*& kept, Item& other) {
    const Key key = other.key(state_bytes_);
    if (!key.Matches(kept->entry + state_bytes_)) return false;
    if (preserve_ && (kept->size & kCopied) == 0) {
      char* const copy = arena_.Allocate(state_bytes_ + key.size);
      std::memset(copy, 0, state_bytes_);
      std::memcpy(copy + state_bytes_, key.bytes, key.size);
      plan_.MergeStates(copy, std::exchange(kept->entry, copy), arena_);
      kept->size |= kCopied;
    }
    plan_.MergeStates(kept->entry, std::exchange(other.entry, nullptr), arena_);
    if (other.place < kept->place) {
      other.entry = std::exchange(kept->entry, nullptr);
      other.size = kept->size;
      kept = &other;
    }
    return true;
  }

  const Plan& plan_;
  const size_t state_bytes_;
  const bool preserve_;
  Arena& arena_;
  std::vector<Item*> colliding_;
};

void JoinKeys(const Plan& plan, bool preserve, ThreadPool& pool, std::span<const Source> sources,
              WindowGroups& window) {
  if (sources.size() < 2) return;
  const size_t count = CountItems(sources);
  const size_t partitions = std::min(count / kItemsInPartition + 1, kMostPartitions);
  if (partitions == 1)
    return PartitionMerge(plan, preserve, *window.arenas.back()).Run(sources, count);
  Arena scratch;
  auto* refs = scratch.Allocate<Slice::Ref>(count);
  std::vector<Slice> slices;
  for (const Source& source : sources) {
    for (size_t at = 0; at < source.items.size(); at += kItemsInSlice) {
      slices.push_back(
          {source.items.subspan(at, std::min(kItemsInSlice, source.items.size() - at)), refs, {}});
      refs += slices.back().items.size();
    }
  }
  pool.ParallelFor(slices.size(), [&](size_t slice) { slices[slice].Partition(partitions); });
  const size_t first_arena = window.arenas.size();
  for (size_t partition = 0; partition < partitions; ++partition) window.NewArena();
  pool.ParallelFor(partitions, [&](size_t partition) {
    PartitionMerge(plan, preserve, *window.arenas[first_arena + partition]).Run(slices, partition);
  });
}

// Places that cut the items into runs of about equal size, with one before and one after them all.
absl::InlinedVector<Place, 2> RunEdges(std::span<const Source> sources) {
  constexpr size_t kSamplesInRun = 16;
  constexpr size_t kStep = kGroupsInRun / kSamplesInRun;
  std::vector<Place> samples;
  for (const Source& source : sources) {
    for (size_t at = kStep; at < source.items.size(); at += kStep)
      samples.push_back(source.items[at].place);
  }
  std::sort(samples.begin(), samples.end());
  absl::InlinedVector<Place, 2> edges{0};
  for (size_t at = kSamplesInRun; at < samples.size(); at += kSamplesInRun)
    edges.push_back(samples[at]);
  edges.push_back(UINT64_MAX);
  return edges;
}

void ListInOrder(ThreadPool& pool, std::span<const Source> sources, Arena& arena,
                 WindowGroups& window) {
  const auto edges = RunEdges(sources);
  auto* const all = arena.Allocate<GroupRef>(CountItems(sources));
  window.runs.resize(edges.size() - 1);
  pool.ParallelFor(window.runs.size(), [&](size_t run) {
    const auto from = [&](const Source& source, size_t edge) {
      return std::partition_point(source.items.begin(), source.items.end(),
                                  [&](const Item& item) { return item.place < edges[edge]; });
    };
    GroupRef* begin = all;
    for (const Source& source : sources) begin += from(source, run) - source.items.begin();
    GroupRef* end = begin;
    for (const Source& source : sources) {
      for (const Item& item : std::span(from(source, run), from(source, run + 1))) {
        *end = GroupRef::To(item.entry, item.place, source.worker);
        end += item.entry == nullptr ? 0 : 1;
      }
    }
    const std::span<GroupRef> groups(begin, end);
    window.runs[run] = groups;
    if (sources.size() == 1) return;
    const auto spare = std::make_unique_for_overwrite<GroupRef[]>(groups.size());
    const std::span<GroupRef> merged = MergeRunsByPlace(groups, spare.get());
    if (merged.data() != begin) std::copy(merged.begin(), merged.end(), begin);
  });
  window.DropEmptyRuns();
}

}  // namespace

void SortByPlace(std::span<KeyTable::Item> items) {
  RadixSort(items, [](const Item& item) { return item.place; });
}

void MergeWindow(const Plan& plan, const MergeOptions& options, ThreadPool& pool,
                 WindowGroups& window) {
  Arena& arena = window.NewArena();
  const auto releases = [&](const Table& table) {
    return !options.preserve && table.groups.size() >= kItemsWorthReleasing;
  };
  absl::InlinedVector<Source, 16> sources;
  size_t bytes = 0;
  for (const std::shared_ptr<Table>& table : window.tables) {
    std::span<Item> items = table->groups.items();
    if (options.preserve) {
      Item* const copy = arena.Allocate<Item>(items.size());
      items = {copy, std::copy(items.begin(), items.end(), copy)};
    }
    sources.push_back({items, table->worker});
    bytes += table->arena.bytes();
    // As early as can be, so that the merge and the output get pages that are already warm.
    if (releases(*table)) table->groups.ReleaseIndex(table->arena);
    if (!table->in_order) SortByPlace(items);
  }
  if (!options.across_workers) {
    std::stable_sort(sources.begin(), sources.end(), [](const Source& left, const Source& right) {
      return left.worker < right.worker;
    });
  }
  for (auto first = sources.begin(); first != sources.end();) {
    const auto end = std::find_if(first, sources.end(), [&](const Source& source) {
      return !options.across_workers && source.worker != first->worker;
    });
    JoinKeys(plan, options.preserve, pool, {first, end}, window);
    first = end;
  }
  ListInOrder(pool, sources, arena, window);
  for (const std::shared_ptr<Table>& table : window.tables) {
    if (releases(*table)) table->groups.ReleaseItems(table->arena);
  }
  size_t rows = 0;
  for (const std::span<const GroupRef> run : window.runs) rows += run.size();
  window.row_bytes = bytes / std::max<size_t>(rows, 1);
}

}  // namespace weir
