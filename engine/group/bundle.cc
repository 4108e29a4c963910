#include "engine/group/bundle.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "engine/common/status_macros.h"
#include "engine/group/merge.h"
#include "engine/group/radix_sort.h"

namespace weir {

BundledGroups::BundledGroups(const Plan& plan, ThreadPool& pool, Tables bundles, bool preserve)
    : plan_(plan) {
  merged_.tables = std::move(bundles);
  MergeWindow(plan, {.preserve = preserve}, pool, merged_);
  size_t count = 0;
  for (const std::span<const GroupRef> run : merged_.runs) count += run.size();
  groups_.reserve(count);
  for (const std::span<const GroupRef> run : merged_.runs) {
    groups_.insert(groups_.end(), run.begin(), run.end());
  }
  SortByPane();
}

BundledGroups::BundledGroups(const Plan& plan, const Table& bundle) : plan_(plan) {
  merged_.row_bytes = bundle.bytes() / std::max<size_t>(bundle.groups.size(), 1);
  groups_.reserve(bundle.groups.size());
  for (const KeyTable::Item& item : bundle.groups.items()) {
    groups_.push_back(GroupRef::To(item.entry, item.place, bundle.worker));
  }
  SortByPane();
}

void BundledGroups::SortByPane() {
  struct Ranked {
    uint64_t pane;
    GroupRef group;
  };
  panes_.resize(groups_.size());
  for (size_t at = 0; at < groups_.size(); ++at) {
    const char* key = groups_[at].entry() + plan_.state_bytes;
    for (size_t left = plan_.events.keys.size(); left > 0; --left) UnpackValue(key);
    panes_[at] = UnpackValue(key).as_int();
  }
  if (std::is_sorted(panes_.begin(), panes_.end())) return;
  const PaneIndex first = *std::min_element(panes_.begin(), panes_.end());
  Arena scratch;
  const std::span ranked(scratch.Allocate<Ranked>(groups_.size()), groups_.size());
  for (size_t at = 0; at < ranked.size(); ++at) {
    ranked[at] = {static_cast<uint64_t>(panes_[at] - first), groups_[at]};
  }
  RadixSort(ranked, [](const Ranked& each) { return each.pane; });
  for (size_t at = 0; at < ranked.size(); ++at) {
    panes_[at] = first + static_cast<PaneIndex>(ranked[at].pane);
    groups_[at] = ranked[at].group;
  }
}

std::span<GroupRef> BundledGroups::Take() {
  const size_t first = next_;
  while (!empty() && next_pane() == panes_[first]) ++next_;
  return std::span(groups_).subspan(first, next_ - first);
}

std::shared_ptr<Table> BundledGroups::TakeTable() {
  const PaneIndex pane = next_pane();
  const std::span<const GroupRef> groups = Take();
  auto table =
      std::make_shared<Table>(Table::Id{pane, pane}, static_cast<int>(groups[0].worker), nullptr);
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
