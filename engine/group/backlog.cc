#include "engine/group/backlog.h"

#include <algorithm>

namespace weir {
namespace {

// A wave of windows is merged in parallel, and then written. These keep its memory small.
constexpr size_t kMostWindowsInWave = 4096;
constexpr size_t kMostGroupsInWave = size_t{1} << 18;

}  // namespace

void Backlog::Add(const Tables& tables) {
  for (const std::shared_ptr<Table>& table : tables)
    Queue(table, grid_->FirstWindow(table->id.pane));
}

void Backlog::Queue(const std::shared_ptr<Table>& table, WindowIndex window) {
  if (window > grid_->LastWindow(table->id.pane)) return;
  const Turn turn{std::max(window, table->id.epoch), window};
  // Tables come in order, or move on to the window that is next.
  const bool is_next = !due_.empty() && turn <= due_.begin()->first;
  due_.try_emplace(is_next ? due_.begin() : due_.end(), turn)->second.push_back(table);
}

std::vector<WindowGroups> Backlog::Take(const Release& release) {
  std::vector<WindowGroups> wave;
  WindowIndex fill = std::max(next_to_fill_, release.fill_from);
  for (size_t groups = 0; wave.size() < kMostWindowsInWave && groups < kMostGroupsInWave;) {
    const bool any_due = !due_.empty() && due_.begin()->first.epoch < release.before;
    const bool any_to_fill = fill < std::min(release.before, release.fill_before);
    if (!any_due && !any_to_fill) break;
    Turn turn = any_to_fill ? Turn{fill, fill} : due_.begin()->first;
    if (any_due) turn = std::min(turn, due_.begin()->first);

    WindowGroups window{.window = turn.window, .filled = any_to_fill && turn == Turn{fill, fill}};
    if (window.filled) next_to_fill_ = ++fill;
    if (any_due && turn == due_.begin()->first)
      window.tables = std::move(due_.extract(due_.begin()).mapped());
    const bool flushed = flushed_.contains(turn.window);
    if (flushed && window.tables.empty()) continue;
    window.partial = release.early || flushed || turn.epoch > turn.window;
    if (release.early) flushed_.insert(turn.window);
    for (const std::shared_ptr<Table>& table : window.tables) {
      groups += table->groups.size();
      Queue(table, turn.window + 1);
    }
    wave.push_back(std::move(window));
  }
  if (wave.empty() && !release.early)
    flushed_.erase(flushed_.begin(), flushed_.lower_bound(release.before));
  return wave;
}

}  // namespace weir
