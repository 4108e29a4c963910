#include "engine/group/marks.h"

#include <algorithm>

namespace weir {

void MarkWindows(const Batch& batch, uint64_t input_offset, std::vector<Mark>& marks) {
  marks.push_back({std::nullopt, UINT64_MAX});
  const Plan& plan = batch.plan;
  if (batch.rows.empty()) return;
  if (marks.size() == 1 && !plan.events.where) {
    marks[0].last_window = plan.events.time ? plan.grid.LastWindowAt(batch.span.latest) : 0;
    return;
  }
  Millis latest = kDistantPast;
  Millis pane_end = kDistantPast + 1;
  WindowIndex last_window = kBeforeAllWindows;
  auto row = batch.rows.begin();
  for (Mark& mark : marks) {
    for (;
         row != batch.rows.end() && input_offset + batch.events.extents()[*row].begin < mark.offset;
         ++row) {
      latest = std::max(latest, plan.events.time ? batch.times[*row] : 0);
    }
    if (latest >= pane_end) {
      const WindowGrid::Pane pane = plan.grid.PaneAt(latest);
      pane_end = pane.end;
      last_window = plan.grid.LastWindow(pane.index);
    }
    mark.last_window = last_window;
  }
}

}  // namespace weir
