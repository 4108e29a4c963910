#include "engine/group/choice.h"

#include <algorithm>
#include <numeric>

#include "engine/group/finisher.h"
#include "engine/group/radix_sort.h"
#include "engine/group/row_order.h"

namespace weir {
namespace {

// A row that passed. Its values for the sort keys follow it in memory.
struct Candidate {
  GroupRef group;

  const Value* keys() const { return reinterpret_cast<const Value*>(this + 1); }
};

struct Ranked {
  uint64_t prefix;
  const Candidate* candidate;
};

// Sorts by 64 bits of a value at a time, and looks further only among the rows that tie. It is
// stable, so rows that tie throughout stay in order of appearance.
class RowSorter {
 public:
  RowSorter(std::span<const RowPlan::Order> order, ThreadPool& pool) : order_(order), pool_(pool) {}

  // Their prefixes are those of the first key. Only the first `wanted` need end up in order.
  void Sort(std::span<Ranked> rows, size_t wanted) const { Sort(rows, wanted, {}); }

 private:
  // How far rows are known to tie.
  struct Depth {
    size_t key = 0;
    size_t text_bytes = 0;
    size_t steps = 0;
  };

  static constexpr size_t kFewRows = 16;
  static constexpr size_t kRowsInTask = 16384;
  // Bounds the stack, whatever the keys.
  static constexpr size_t kMostSteps = 32;

  void Sort(std::span<Ranked> rows, size_t wanted, Depth depth) const {
    RadixSort(rows, [](const Ranked& row) { return row.prefix; });
    std::vector<size_t> edges{0};
    while (edges.back() < std::min(wanted, rows.size())) {
      edges.push_back(
          EndOfTie(rows, std::min({edges.back() + kRowsInTask, wanted, rows.size()}) - 1));
    }
    // A large tie is its task's last. It is left for later, when all threads can help with it.
    std::vector<size_t> left(edges.size() - 1);
    pool_.ParallelFor(left.size(), [&](size_t task) {
      left[task] = BreakSmallTies(rows.first(edges[task + 1]), edges[task], wanted, depth);
    });
    for (size_t task = 0; task < left.size(); ++task) {
      const std::span<Ranked> tie = rows.first(edges[task + 1]).subspan(left[task]);
      if (!tie.empty()) BreakTie(tie, wanted - left[task], depth);
    }
  }

  // From `at` on. Returns where it met a large tie, or the end.
  size_t BreakSmallTies(std::span<Ranked> rows, size_t at, size_t wanted, Depth depth) const {
    for (size_t end = 0, fetched = at; at < rows.size(); at = end) {
      end = EndOfTie(rows, at);
      if (end - at > kRowsInTask) break;
      if (end - at == 1) continue;
      // The smallest are many, and each would wait for its own rows.
      const size_t ahead = end - at <= kFewRows ? end + kFewRows : 0;
      for (fetched = std::max(fetched, at); fetched < ahead; ++fetched)
        Prefetch(rows, fetched, depth);
      BreakTie(rows.subspan(at, end - at), wanted - at, depth);
    }
    return at;
  }

  static size_t EndOfTie(std::span<const Ranked> rows, size_t at) {
    const uint64_t prefix = rows[at].prefix;
    while (at < rows.size() && rows[at].prefix == prefix) ++at;
    return at;
  }

  // For a loop that has reached `at`: the values of one row ahead, and the text of a nearer one.
  // GCC drops the call of a function that only prefetches.
  [[gnu::always_inline]] static void Prefetch(std::span<const Ranked> rows, size_t at,
                                              Depth depth) {
    constexpr size_t kAhead = 8;
    const auto value_at = [&](size_t row) {
      return rows[std::min(row, rows.size() - 1)].candidate->keys() + depth.key;
    };
    __builtin_prefetch(value_at(at + 2 * kAhead));
    __builtin_prefetch(value_at(at + 2 * kAhead) + 1);
    __builtin_prefetch(value_at(at + kAhead)->text().data());
  }

  void SetPrefixes(std::span<Ranked> rows, Depth depth) const {
    for (size_t at = 0; at < rows.size(); ++at) {
      Prefetch(rows, at, depth);
      rows[at].prefix = SortPrefix::Of(rows[at].candidate->keys()[depth.key],
                                       order_[depth.key].descending, depth.text_bytes);
    }
  }

  // Leaves their prefixes as they were.
  void BreakTie(std::span<Ranked> rows, size_t wanted, Depth depth) const {
    const uint64_t prefix = rows[0].prefix;
    const bool exact = SortPrefix::IsExact(prefix, order_[depth.key].descending);
    if (exact && depth.key + 1 == order_.size()) return;
    if (rows.size() <= kFewRows || depth.steps == kMostSteps ||
        (!exact && rows[0].candidate->keys()[depth.key].is_number())) {
      const size_t key = depth.key + (exact ? 1 : 0);
      const auto before = [&](const Ranked& left, const Ranked& right) {
        return CompareRows(order_.subspan(key), left.candidate->keys() + key,
                           right.candidate->keys() + key) < 0;
      };
      if (!std::is_sorted(rows.begin(), rows.end(), before))
        std::stable_sort(rows.begin(), rows.end(), before);
      return;
    }
    depth = exact ? Depth{depth.key + 1, 0, depth.steps + 1}
                  : Depth{depth.key, depth.text_bytes + SortPrefix::kTextBytes, depth.steps + 1};
    pool_.ParallelFor((rows.size() - 1) / kRowsInTask + 1, [&](size_t task) {
      const std::span<Ranked> rest = rows.subspan(task * kRowsInTask);
      SetPrefixes(rest.first(std::min(rest.size(), kRowsInTask)), depth);
    });
    Sort(rows, wanted, depth);
    for (Ranked& row : rows) row.prefix = prefix;
  }

  const std::span<const RowPlan::Order> order_;
  ThreadPool& pool_;
};

class Chooser {
 public:
  Chooser(const Plan& plan, ThreadPool& pool, WindowGroups& window)
      : plan_(plan),
        order_(plan.rows.order),
        limit_(plan.rows.limit.value_or(SIZE_MAX)),
        pool_(pool),
        sorter_(order_, pool),
        window_(window),
        arenas_(window.runs.size()),
        lists_(window.runs.size()),
        failures_(window.runs.size()) {}

  std::string Run() {
    Arena scratch;
    size_t count = 0;
    for (const std::span<const GroupRef> run : window_.runs) count += run.size();
    Ranked* const all = scratch.Allocate<Ranked>(count);
    Ranked* end = all;
    for (size_t run = 0; run < lists_.size(); end += lists_[run++].size()) {
      lists_[run] = {end, window_.runs[run].size()};
    }
    pool_.ParallelFor(lists_.size(), [&](size_t run) { List(run); });
    end = all;
    for (const std::span<Ranked> list : lists_) {
      end = end == list.data() ? end + list.size() : std::copy(list.begin(), list.end(), end);
    }
    const std::span<Ranked> rows(all, end);
    if (!order_.empty()) sorter_.Sort(rows, limit_);
    Relist(rows.first(std::min(rows.size(), limit_)));
    const auto failure = std::find_if(failures_.begin(), failures_.end(),
                                      [](const std::string& each) { return !each.empty(); });
    return failure == failures_.end() ? "" : *failure;
  }

 private:
  void List(size_t run) {
    const std::span<const GroupRef> groups = window_.runs[run];
    Arena& arena = arenas_[run];
    Finisher finisher(plan_);
    const Columns columns =
        finisher.Finish(window_.window, groups, Finisher::Purpose::kChoice, arena);
    std::vector<uint32_t> passed(finisher.rows().begin(), finisher.rows().end());
    if (plan_.rows.having) {
      RowFailures failures;
      plan_.rows.having->Select(columns, finisher.rows(), passed, failures);
      for (const bloblang::RowFailure& failure : failures) passed.push_back(failure.row);
      if (!failures.empty()) {
        std::sort(passed.begin(), passed.end());
        failures_[run] = failures.front().message;
      }
    }
    std::span<Ranked>& list = lists_[run];
    list = list.first(passed.size());
    const size_t row_bytes = sizeof(Candidate) + order_.size() * sizeof(Value);
    char* next = arena.Allocate(passed.size() * row_bytes);
    for (size_t at = 0; at < passed.size(); ++at, next += row_bytes) {
      auto* const candidate = new (next) Candidate{groups[passed[at]]};
      auto* const keys = reinterpret_cast<Value*>(candidate + 1);
      for (size_t key = 0; key < order_.size(); ++key)
        keys[key] = columns[order_[key].column][passed[at]];
      list[at] = {order_.empty() ? 0 : SortPrefix::Of(keys[0], order_[0].descending), candidate};
    }
    if (limit_ < list.size() / 2) list = KeepLikely(list);
  }

  // Drops the rows that at least `limit_` others are sure to precede.
  std::span<Ranked> KeepLikely(std::span<Ranked> list) const {
    std::vector<uint64_t> prefixes(list.size());
    std::transform(list.begin(), list.end(), prefixes.begin(),
                   [](const Ranked& row) { return row.prefix; });
    const auto edge = prefixes.begin() + static_cast<ptrdiff_t>(limit_);
    std::nth_element(prefixes.begin(), edge, prefixes.end());
    return {list.begin(), std::remove_if(list.begin(), list.end(),
                                         [&](const Ranked& row) { return row.prefix > *edge; })};
  }

  // In the places of the window's own list, which the candidates have made redundant.
  void Relist(std::span<const Ranked> rows) {
    std::vector<std::span<const Ranked>> shares;
    for (std::span<GroupRef>& run : window_.runs) {
      run = run.first(std::min(run.size(), rows.size()));
      shares.push_back(rows.first(run.size()));
      rows = rows.subspan(run.size());
    }
    pool_.ParallelFor(shares.size(), [&](size_t run) {
      std::transform(shares[run].begin(), shares[run].end(), window_.runs[run].begin(),
                     [](const Ranked& row) { return row.candidate->group; });
    });
  }

  const Plan& plan_;
  const std::span<const RowPlan::Order> order_;
  const size_t limit_;
  ThreadPool& pool_;
  const RowSorter sorter_;
  WindowGroups& window_;
  std::vector<Arena> arenas_;
  std::vector<std::span<Ranked>> lists_;
  std::vector<std::string> failures_;
};

}  // namespace

std::string ChooseRows(const Plan& plan, ThreadPool& pool, WindowGroups& window) {
  std::string failure;
  if (plan.rows.having || !plan.rows.order.empty()) failure = Chooser(plan, pool, window).Run();
  size_t room = plan.rows.limit.value_or(SIZE_MAX);
  for (std::span<GroupRef>& run : window.runs) {
    run = run.first(std::min(room, run.size()));
    room -= run.size();
  }
  window.DropEmptyRuns();
  return failure;
}

}  // namespace weir
