#include "engine/group/lateness.h"

#include <algorithm>

#include "engine/common/text.h"

namespace weir {
namespace {

std::string LateMessage(const Plan& plan, Millis window_end, Millis watermark) {
  // A window closes when the watermark reaches its end, so the lateness must be more than the gap.
  const Millis gap = watermark + absl::ToInt64Milliseconds(*plan.spec.lateness) - window_end;
  return Concat("its window ended at ", plan.grid.Format(window_end).view(),
                " and has closed; --lateness ", absl::FormatDuration(absl::Seconds(gap / 1000 + 1)),
                " would have kept it");
}

}  // namespace

LatenessCheck::Result LatenessCheck::Run(const Batch& batch, std::span<const uint32_t> rows,
                                         Millis latest_before_block, Millis now,
                                         Folder::Setting& setting, std::vector<Fault>& faults) {
  const WindowGrid& grid = plan_.grid;
  if (rows.empty()) return {rows};
  const WindowIndex earliest = grid.FirstWindowAt(batch.span.earliest);
  Result result{rows, earliest < setting.first_open ? setting.first_open : kBeforeAllWindows};
  const auto watermark_after = [&](Millis latest) {
    return watermarks_.Of(std::max(latest, latest_before_block), now);
  };
  if (watermark_after(batch.span.latest) < grid.End(earliest)) return result;

  const bool emit = plan_.spec.late == LatePolicy::kEmit;
  kept_.clear();
  first_open_.resize(batch.events.size());
  WindowGrid::Pane pane;
  Millis first_end = 0;
  for (const uint32_t row : rows) {
    const Millis time = batch.times[row];
    const Millis watermark = watermark_after(batch.latest_before[row]);
    first_open_[row] = setting.first_open;
    // A window ends after its events, so most need no closer look.
    if (time < watermark && (time < pane.begin || time >= pane.end)) {
      pane = grid.PaneAt(time);
      first_end = grid.End(grid.FirstWindow(pane.index));
    }
    if (time < watermark && watermark >= first_end) {
      if (!emit) {
        faults.push_back(
            batch.FaultOf(row, Reason::kLate, LateMessage(plan_, first_end, watermark)));
        continue;
      }
      first_open_[row] = std::max(setting.first_open, grid.FirstWindowAt(watermark));
      result.last_epoch = std::max(result.last_epoch, first_open_[row]);
      setting.first_open_by_row = first_open_.data();
    }
    kept_.push_back(row);
  }
  result.rows = kept_;
  return result;
}

}  // namespace weir
