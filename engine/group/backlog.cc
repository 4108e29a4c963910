#include "engine/group/backlog.h"

#include <algorithm>

#include "engine/common/status_macros.h"
#include "engine/group/pane_tree.h"

namespace weir {
namespace {

// A wave of windows is merged in parallel, and then written. Its memory is kept small.
constexpr size_t kMostWaveBytes = size_t{48} << 20;
// So many small windows stay in the cache from their merge until they are written and freed.
constexpr size_t kMostWaveWindows = 1024;
constexpr size_t kWaveBytesOfWindow = 2048;
constexpr size_t kWaveBytesOfGroup = 256;

}  // namespace

absl::Status Backlog::Add(const Holdings& holdings) {
  for (const std::shared_ptr<Table>& table : holdings.tables) Queue(table, FirstToCount(table->id));
  bundles_.insert(bundles_.end(), holdings.bundles.begin(), holdings.bundles.end());
  return queued_.Add(holdings.runs);
}

// A table that comes back from a spill or a checkpoint may have had some of its turns.
WindowIndex Backlog::FirstToCount(Table::Id id) const {
  const bool had_turns = grid_->overlapping() && id.epoch < progress.closed_before;
  return had_turns ? progress.closed_before : grid_->FirstWindow(id.pane);
}

Backlog::Due& Backlog::DueAt(Table::Id id, WindowIndex window) {
  const Turn turn{std::max(window, id.epoch), window};
  // Tables come in order, or move on to the window that is next.
  const bool is_next = !due_.empty() && turn <= due_.begin()->first;
  return due_.try_emplace(is_next ? due_.begin() : due_.end(), turn)->second;
}

void Backlog::Queue(const std::shared_ptr<Table>& table, WindowIndex window) {
  if (window <= grid_->LastWindow(table->id.pane))
    return DueAt(table->id, window).tables.push_back(table);
  for (const std::shared_ptr<Table>& part : table->parts) Queue(part, window);
}

void Backlog::Queue(SpilledTable table, WindowIndex window) {
  const Table::Id id = table.header.id;
  if (window <= grid_->LastWindow(id.pane)) DueAt(id, window).spilled.push_back(std::move(table));
}

// Queues those that the next turn may need.
absl::Status Backlog::QueueSpilled(WindowIndex before) {
  while (!queued_.empty() && queued_.next_id().epoch < before &&
         (due_.empty() || queued_.next_id().epoch <= due_.begin()->first.epoch)) {
    const WindowIndex window = FirstToCount(queued_.next_id());
    WEIR_ASSIGN_OR_RETURN(SpilledTable table, queued_.Take());
    Queue(std::move(table), window);
  }
  return absl::OkStatus();
}

// The same for a bundle whose panes must become tables: only a few are at any time.
void Backlog::QueueBundled() {
  while (bundled_ != nullptr && !bundled_->empty() &&
         (due_.empty() || grid_->FirstWindow(bundled_->next_pane()) <= due_.begin()->first.epoch)) {
    const std::shared_ptr<Table> table = bundled_->TakeTable();
    Queue(table, table->id.epoch);
  }
}

// Gives the window the tables of its turn, and queues them for their next.
void Backlog::HandOver(Turn turn, WindowGroups& window) {
  Due due = std::move(due_.extract(due_.begin()).mapped());
  if (grid_->overlapping()) {
    const auto held = static_cast<size_t>(spill_->closed_bytes.load(std::memory_order_relaxed));
    if (across_workers_ && turn.epoch == turn.window && held < spill_->budget.backlog_bytes) {
      CombinePanes(spill_->plan, turn.window, &spill_->closed_bytes, due.tables);
    }
    for (const std::shared_ptr<Table>& table : due.tables) Queue(table, turn.window + 1);
    for (const SpilledTable& table : due.spilled) Queue(table, turn.window + 1);
  }
  window.tables = std::move(due.tables);
  window.spilled = std::move(due.spilled);
}

// `next_other` is the next window that has tables or is to be filled.
void Backlog::HandOverBundled(WindowIndex next_other, WindowGroups& window) {
  if (!window.tables.empty() || !window.spilled.empty()) {
    return window.tables.push_back(bundled_->TakeTable());
  }
  window.row_bytes = bundled_->row_bytes();
  const bool all_alike =
      !window.early && !window.further && early_.empty() && progress.flushed.empty();
  if (all_alike && !spill_->plan.rows.chooses() && bundled_->TakeSeries(next_other, window)) return;
  for (std::span<GroupRef> rest = bundled_->Take(); !rest.empty();
       rest = rest.subspan(window.runs.back().size())) {
    window.runs.push_back(rest.first(std::min(rest.size(), kGroupsInRun)));
  }
}

absl::Status Backlog::Take(const Release& release, std::vector<WindowGroups>& wave) {
  wave.clear();
  if (!bundles_.empty()) {
    // An early release may be only a look.
    bundled_ = std::make_shared<BundledGroups>(spill_->plan, *pool_, std::exchange(bundles_, {}),
                                               /*preserve=*/release.early);
  }
  const Budget& budget = spill_->budget;
  const size_t most_bytes = std::min({kMostWaveBytes, budget.output_bytes, budget.range_bytes});
  constexpr Turn kNever{kAfterAllWindows, kAfterAllWindows};
  WindowIndex fill = std::max(progress.next_to_fill, release.fill_from);
  for (size_t bytes = 0; bytes <= most_bytes && wave.size() < kMostWaveWindows;) {
    WEIR_RETURN_IF_ERROR(QueueSpilled(release.before));
    if (!budget.bundles_leave_whole) QueueBundled();
    const Turn of_tables = due_.empty() ? kNever : due_.begin()->first;
    const Turn of_fill = fill < release.fill_before ? Turn{fill, fill} : kNever;
    const Turn of_bundle = !budget.bundles_leave_whole || bundled_ == nullptr || bundled_->empty()
                               ? kNever
                               : Turn{bundled_->next_pane(), bundled_->next_pane()};
    const Turn turn = std::min({of_tables, of_fill, of_bundle});
    if (turn.epoch >= release.before) break;

    if (turn == of_fill) progress.next_to_fill = ++fill;
    const bool flushed = progress.flushed.contains(turn.window);
    if (flushed && turn != of_tables && turn != of_bundle) continue;
    WindowGroups& window = wave.emplace_back();
    window.window = turn.window;
    window.early = early_.erase(turn.window) > 0 || release.early;
    window.further = flushed || turn.epoch > turn.window || turn.window < progress.closed_before;
    window.filled = turn == of_fill;
    if (release.early) progress.flushed.insert(turn.window);
    if (turn == of_tables) HandOver(turn, window);
    if (turn == of_bundle) HandOverBundled(std::min(of_tables, of_fill).epoch, window);
    bytes += kWaveBytesOfWindow + MemoryBytesOf(window.spilled);
    for (const auto& table : window.tables) bytes += table->groups.size() * kWaveBytesOfGroup;
    for (const auto& run : window.runs) bytes += run.size() * kWaveBytesOfGroup;
  }
  if (wave.empty() && !release.early) {
    progress.closed_before = release.before;
    progress.flushed.erase(progress.flushed.begin(), progress.flushed.lower_bound(release.before));
  }
  return absl::OkStatus();
}

absl::Status Backlog::FinishRelease() {
  bundled_.reset();
  const size_t budget = spill_->budget.backlog_bytes;
  if (due_.empty() || static_cast<size_t>(spill_->closed_bytes) <= budget) return absl::OkStatus();
  Tables tables = contents().tables;
  size_t bytes = 0;
  for (const std::shared_ptr<Table>& table : tables) bytes += table->bytes();
  // The rest is combined panes, which stop growing, or belongs to windows on their way here.
  if (bytes <= budget / 2) return absl::OkStatus();
  WEIR_ASSIGN_OR_RETURN(const auto run, spill_->Write(std::move(tables), Spill::From::kClosed));
  for (auto each = due_.begin(); each != due_.end();) {
    each->second.tables.clear();
    each = each->second.spilled.empty() ? due_.erase(each) : std::next(each);
  }
  return queued_.Add({run});
}

Backlog::Contents Backlog::contents() const {
  Contents all{.queued = queued_};
  for (const auto& [turn, due] : due_) {
    for (const std::shared_ptr<Table>& table : due.tables) AddPanes(table, all.tables);
    all.spilled.insert(all.spilled.end(), due.spilled.begin(), due.spilled.end());
  }
  return all;
}

}  // namespace weir
