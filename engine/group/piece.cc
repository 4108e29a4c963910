#include "engine/group/piece.h"

#include <algorithm>

namespace weir {

namespace {

constexpr size_t kRowsFinishedAtOnce = 256;

}  // namespace

void RowPiece::Fill(std::span<const Segment> segments, RowEncoder* encoder) {
  const std::vector<bool>& needed = plan_.rows.needed_for_choice;
  const bool reads_edges = plan_.grid.windowed() && (needed.back() || needed[needed.size() - 2]);
  size_t count = 0;
  for (const Segment& segment : segments) count += segment.groups.size();
  arena_.Clear();
  values_.resize(std::max(values_.size(), count * plan_.rows.outputs.size()));
  rows.clear();
  rows.reserve(count);
  sections_.clear();
  for (const Segment& segment : segments) {
    const Row* const first = rows.data() + rows.size();
    AddRows(segment);
    if (reads_edges || &segment == &segments.back()) FinishPending(*segment.window);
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

void RowPiece::AddRows(const Segment& segment) {
  const WindowGroups& window = *segment.window;
  const size_t width = plan_.rows.outputs.size();
  const absl::Time start = TimeOfEdge(plan_.grid.Start(window.window));
  const absl::Time end = TimeOfEdge(plan_.grid.End(window.window));
  for (const GroupRef& group : segment.groups) {
    rows.push_back({start,
                    end,
                    {values_.data() + rows.size() * width, width},
                    window.early || window.further,
                    merged_ ? -1 : static_cast<int>(group.worker)});
    pending_.push_back(group);
    if (pending_.size() == kRowsFinishedAtOnce) FinishPending(window);
  }
}

void RowPiece::FinishPending(const WindowGroups& window) {
  if (pending_.empty()) return;
  const Columns columns = finisher_.Finish(window, pending_, Finisher::Purpose::kOutput, arena_);
  const size_t width = plan_.rows.outputs.size();
  Value* const values = values_.data() + (rows.size() - pending_.size()) * width;
  for (size_t output = 0; output < width; ++output) {
    const Value* const column = columns[plan_.rows.outputs[output]];
    for (size_t row = 0; row < pending_.size(); ++row) values[row * width + output] = column[row];
  }
  pending_.clear();
}

}  // namespace weir
