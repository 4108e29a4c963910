#include "engine/group/bundle.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "engine/common/status_macros.h"
#include "engine/group/merge.h"
#include "engine/group/radix_sort.h"

namespace weir {

struct BundledGroups::Ranked {
  PaneIndex pane;
  GroupRef group;

  friend bool operator<(const Ranked& left, const Ranked& right) { return left.pane < right.pane; }
};

BundledGroups::BundledGroups(const Plan& plan, ThreadPool& pool, Tables bundles, bool preserve)
    : plan_(plan) {
  merged_.tables = std::move(bundles);
  MergeWindow(plan, {.preserve = preserve}, pool, merged_);
  const size_t runs = merged_.runs.size();
  std::vector<size_t> edges{0};
  for (const std::span<const GroupRef> run : merged_.runs)
    edges.push_back(edges.back() + run.size());
  Arena scratch;
  Ranked* const ranked = scratch.Allocate<Ranked>(edges.back());
  const auto from = [&](size_t run) { return ranked + edges[std::min(run, runs)]; };
  pool.ParallelFor(runs, [&](size_t run) { Rank(merged_.runs[run], {from(run), from(run + 1)}); });
  for (size_t width = 1; width < runs; width *= 2) {
    pool.ParallelFor((runs + width - 1) / (2 * width), [&](size_t pair) {
      // Events come mostly in order of time, so neighbours overlap only at their ends.
      Ranked* const middle = from((2 * pair + 1) * width);
      std::inplace_merge(std::upper_bound(from(2 * pair * width), middle, middle[0]), middle,
                         std::lower_bound(middle, from((2 * pair + 2) * width), middle[-1]));
    });
  }
  Allocate(edges.back());
  pool.ParallelFor(runs, [&](size_t run) { List({from(run), from(run + 1)}, edges[run]); });
}

BundledGroups::BundledGroups(const Plan& plan, const Table& bundle) : plan_(plan) {
  merged_.row_bytes = bundle.bytes() / std::max<size_t>(bundle.groups.size(), 1);
  Allocate(bundle.groups.size());
  std::ranges::transform(bundle.groups.items(), groups_.begin(), [&](const KeyTable::Item& item) {
    return GroupRef::To(item.entry, item.place, bundle.worker);
  });
  Arena scratch;
  const std::span ranked(scratch.Allocate<Ranked>(groups_.size()), groups_.size());
  Rank(groups_, ranked);
  List(ranked, 0);
}

void BundledGroups::Allocate(size_t count) {
  groups_ = {arena_.Allocate<GroupRef>(count), count};
  panes_ = {arena_.Allocate<PaneIndex>(count), count};
}

// Sorts the groups by pane, into `ranked`.
void BundledGroups::Rank(std::span<const GroupRef> groups, std::span<Ranked> ranked) const {
  constexpr size_t kAhead = 16;
  PaneIndex first = kAfterAllWindows;
  for (size_t at = 0; at < groups.size(); ++at) {
    if (at + kAhead < groups.size()) plan_.Prefetch(groups[at + kAhead].entry());
    const char* key = groups[at].entry() + plan_.state_bytes;
    for (size_t left = plan_.events.keys.size(); left > 0; --left) UnpackValue(key);
    ranked[at] = {UnpackValue(key).as_int(), groups[at]};
    first = std::min(first, ranked[at].pane);
  }
  RadixSort(ranked, [&](const Ranked& each) { return static_cast<uint64_t>(each.pane - first); });
}

void BundledGroups::List(std::span<const Ranked> ranked, size_t at) {
  for (const Ranked& each : ranked) {
    panes_[at] = each.pane;
    groups_[at++] = each.group;
  }
}

std::span<GroupRef> BundledGroups::Take() {
  const size_t first = next_;
  while (!empty() && next_pane() == panes_[first]) ++next_;
  return groups_.subspan(first, next_ - first);
}

bool BundledGroups::TakeSeries(PaneIndex end, WindowGroups& window) {
  std::span<const PaneIndex> panes = panes_.subspan(next_);
  if (panes.size() > kGroupsInRun) {
    end = std::min(end, panes[kGroupsInRun]);
    panes = panes.first(kGroupsInRun);
  }
  window.series = {panes.begin(), std::ranges::lower_bound(panes, end)};
  if (window.series.empty()) return false;
  window.runs.push_back(groups_.subspan(next_, window.series.size()));
  next_ += window.series.size();
  return true;
}

std::shared_ptr<Table> BundledGroups::TakeTable() {
  const PaneIndex pane = next_pane();
  const std::span<const GroupRef> groups = Take();
  auto table = std::make_shared<Table>(Table::Id{plan_.grid.FirstWindow(pane), pane},
                                       static_cast<int>(groups[0].worker), nullptr);
  table->groups.Reserve(groups.size(), table->arena);
  absl::InlinedVector<Value, 8> values(plan_.events.keys.size());
  absl::InlinedVector<const Value*, 8> columns;
  for (const Value& value : values) columns.push_back(&value);
  const uint32_t row = 0;
  for (const GroupRef& group : groups) {
    const char* key = group.entry() + plan_.state_bytes;
    for (Value& value : values) value = UnpackValue(key);
    char* const entry = table->groups.FindOrAdd(keys_.Build(columns, {&row, 1})[0], group.place,
                                                plan_.state_bytes, table->arena);
    plan_.MergeStates(entry, group.entry(), table->arena);
  }
  table->borrowed_bytes = groups.size() * row_bytes();
  return table;
}

absl::Status ForEachPane(const Plan& plan, const Table& bundle,
                         absl::FunctionRef<absl::Status(const Table&)> visit) {
  for (BundledGroups groups(plan, bundle); !groups.empty();) {
    WEIR_RETURN_IF_ERROR(visit(*groups.TakeTable()));
  }
  return absl::OkStatus();
}

}  // namespace weir
