#include "engine/group/piece.h"

#include <algorithm>

namespace weir {

void RowPiece::Fill(std::span<const Segment> segments, RowEncoder* encoder) {
  constexpr size_t kRowsFinishedAtOnce = 256;
  size_t count = 0;
  for (const Segment& segment : segments) count += segment.groups.size();
  arena_.Clear();
  values_.resize(std::max(values_.size(), count * plan_.rows.outputs.size()));
  rows.clear();
  rows.reserve(count);
  sections_.clear();
  for (const Segment& segment : segments) {
    const Row* const first = rows.data() + rows.size();
    for (size_t at = 0; at < segment.groups.size(); at += kRowsFinishedAtOnce) {
      AddRows(*segment.window, segment.groups.subspan(
                                   at, std::min(kRowsFinishedAtOnce, segment.groups.size() - at)));
    }
    sections_.push_back({segment.window->start_text.view(),
                         segment.window->end_text.view(),
                         {first, segment.groups.size()},
                         segment.opens_window,
                         segment.closes_window,
                         segment.opens_output});
  }
  text.Clear();
  if (encoder != nullptr) encoder->Encode(sections_, text);
}

void RowPiece::AddRows(const WindowGroups& window, std::span<const GroupRef> groups) {
  const Columns columns = finisher_.Finish(window, groups, Finisher::Purpose::kOutput, arena_);
  const size_t width = plan_.rows.outputs.size();
  Value* const values = values_.data() + rows.size() * width;
  for (size_t output = 0; output < width; ++output) {
    const Value* const column = columns[plan_.rows.outputs[output]];
    for (size_t row = 0; row < groups.size(); ++row) values[row * width + output] = column[row];
  }
  const absl::Time start = TimeOfEdge(plan_.grid.Start(window.window));
  const absl::Time end = TimeOfEdge(plan_.grid.End(window.window));
  for (size_t row = 0; row < groups.size(); ++row) {
    rows.push_back({start,
                    end,
                    {values + row * width, width},
                    window.early || window.further,
                    merged_ ? -1 : static_cast<int>(groups[row].worker)});
  }
}

}  // namespace weir
