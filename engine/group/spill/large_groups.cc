#include "engine/group/spill/large_groups.h"

#include <algorithm>

#include "engine/common/status_macros.h"

namespace weir {
namespace {

// No state is more times larger in memory than in a record.
constexpr uint64_t kMostGrowthOnLoading = 32;

}  // namespace

absl::Status LargeGroups::Note(const std::shared_ptr<const Run>& run,
                               std::span<const LargeRecord> records) {
  const std::lock_guard lock(mutex_);
  for (const LargeRecord& record : records) {
    Followed& followed = keys_[record.key];
    followed.pieces.push_back({run, record.id, record.offset, record.bytes});
    WEIR_RETURN_IF_ERROR(Measure(followed, record.id.pane));
  }
  return absl::OkStatus();
}

// Measures the last window that holds both `pane` and the earliest piece that shares one with it.
absl::Status LargeGroups::Measure(Followed& followed, PaneIndex pane) {
  const WindowGrid& grid = plan_.grid;
  WindowIndex window = grid.LastWindow(pane);
  for (const Piece& piece : followed.pieces) {
    const WindowIndex last = grid.LastWindow(piece.id.pane);
    if (last >= grid.FirstWindow(pane)) window = std::min(window, last);
  }
  std::vector<const Piece*> pieces;
  uint64_t bytes = 0;
  for (const Piece& piece : followed.pieces) {
    if (grid.FirstWindow(piece.id.pane) > window || grid.LastWindow(piece.id.pane) < window)
      continue;
    pieces.push_back(&piece);
    bytes += piece.bytes;
  }
  // Only after a quarter more, so that the cost stays in proportion.
  Group& group = followed.windows[window];
  if (group.full || bytes * kMostGrowthOnLoading < most_bytes_ ||
      bytes < group.measured_bytes + group.measured_bytes / 4) {
    return absl::OkStatus();
  }
  group.measured_bytes = bytes;
  Table table({}, 0, nullptr);
  for (const Piece* piece : pieces) {
    ByteBuffer record;
    WEIR_RETURN_IF_ERROR(piece->run->AppendTo(record, piece->offset, piece->bytes));
    WEIR_RETURN_IF_ERROR(MergeRecords(plan_, record.view(), table));
    if (table.bytes() <= most_bytes_) continue;
    group.full = true;
    any_full_ = true;
    break;
  }
  return absl::OkStatus();
}

bool LargeGroups::IsFull(const Key& key, PaneIndex pane) const {
  const std::lock_guard lock(mutex_);
  const auto found = keys_.find(std::string_view(key.bytes, key.size));
  if (found == keys_.end()) return false;
  const std::map<WindowIndex, Group>& windows = found->second.windows;
  return std::any_of(windows.lower_bound(plan_.grid.FirstWindow(pane)),
                     windows.upper_bound(plan_.grid.LastWindow(pane)),
                     [](const auto& each) { return each.second.full; });
}

void LargeGroups::Forget(WindowIndex first_open) {
  const std::lock_guard lock(mutex_);
  bool any_full = false;
  for (auto each = keys_.begin(); each != keys_.end();) {
    Followed& followed = each->second;
    std::erase_if(followed.pieces, [&](const Piece& piece) {
      return std::max(piece.id.epoch, plan_.grid.LastWindow(piece.id.pane)) < first_open;
    });
    followed.windows.erase(followed.windows.begin(), followed.windows.lower_bound(first_open));
    for (const auto& [window, group] : followed.windows) any_full = any_full || group.full;
    each = followed.pieces.empty() ? keys_.erase(each) : std::next(each);
  }
  any_full_ = any_full;
}

}  // namespace weir
