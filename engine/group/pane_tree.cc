#include "engine/group/pane_tree.h"

#include <algorithm>
#include <utility>

#include "engine/group/merge.h"

namespace weir {
namespace {

constexpr int64_t kPartsInBlock = 4;
// Combining costs about as much as merging for one window.
constexpr WindowIndex kLeastLaterWindows = 2;

std::shared_ptr<Table> Combined(const Plan& plan, Tables parts, int64_t panes,
                                std::atomic<int64_t>* meter) {
  auto table = std::make_shared<Table>(parts[0]->id, parts[0]->worker, meter);
  table->panes = panes;
  KeyTable& groups = table->groups;
  Arena& arena = table->arena;
  groups.Reserve(parts[0]->groups.size(), arena);
  for (const std::shared_ptr<Table>& part : parts) {
    for (const KeyTable::Item& item : part->groups.items()) {
      char* const entry = groups.FindOrAdd<KeyTable::Arrival::kAnyOrder>(
          item.key(plan.state_bytes), item.place, plan.state_bytes, arena);
      groups.KeepEarliest(entry, item.place);
      plan.MergeStates(entry, item.entry, arena);
    }
  }
  groups.ReleaseIndex(arena);
  SortByPlace(groups.items());
  table->parts = std::move(parts);
  return table;
}

}  // namespace

void CombinePanes(const Plan& plan, WindowIndex window, std::atomic<int64_t>* meter,
                  Tables& tables) {
  const WindowGrid& grid = plan.grid;
  const auto by_pane = [](const auto& left, const auto& right) {
    return left->id.pane < right->id.pane;
  };
  if (!std::is_sorted(tables.begin(), tables.end(), by_pane)) {
    std::stable_sort(tables.begin(), tables.end(), by_pane);
  }
  const PaneIndex first = grid.FirstPane(window + kLeastLaterWindows);
  const PaneIndex end = grid.PaneAfter(window);
  for (int64_t panes = 1; panes <= end - first; panes *= kPartsInBlock) {
    for (auto from = tables.begin(); from != tables.end();) {
      const PaneIndex block = FloorDivide((*from)->id.pane, panes) * panes;
      const auto is_part = [&](const std::shared_ptr<Table>& table) {
        return table->id.pane < block + panes && table->panes < panes;
      };
      const auto to = std::find_if_not(from, tables.end(), is_part);
      if (to - from < 2 || block < first || block + panes > end) {
        from = std::max(to, from + 1);
        continue;
      }
      *from = Combined(plan, {from, to}, panes, meter);
      from = tables.erase(from + 1, to);
    }
  }
}

void AddPanes(const std::shared_ptr<Table>& table, Tables& panes) {
  if (table->parts.empty()) panes.push_back(table);
  for (const std::shared_ptr<Table>& part : table->parts) AddPanes(part, panes);
}

}  // namespace weir
