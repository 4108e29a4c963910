#include "engine/group/piece.h"

#include <algorithm>

namespace weir {
namespace {

constexpr size_t kRowsFinishedAtOnce = 256;

bool ReadsEdges(const Plan& plan) {
  const std::vector<bool>& needed = plan.rows.needed_for_choice;
  return plan.grid.windowed() && (needed.back() || needed[needed.size() - 2]);
}

}  // namespace

RowPiece::RowPiece(const Plan& plan, bool merged)
    : plan_(plan), merged_(merged), reads_edges_(ReadsEdges(plan)), finisher_(plan) {}

std::span<const Section> RowPiece::Fill(std::span<const Segment> segments) {
  size_t count = 0;
  for (const Segment& segment : segments) count += segment.groups.size();
  arena_.Clear();
  last_edge_text_ = {};
  values_.resize(std::max(values_.size(), count * plan_.rows.outputs.size()));
  rows.clear();
  rows.reserve(count);
  sections_.clear();
  text.Clear();
  for (const Segment& segment : segments) {
    segment.window->series.empty() ? AddSection(segment.window->window, segment)
                                   : AddSeries(segment);
  }
  FinishPending(segments.back().window->window);
  return sections_;
}

void RowPiece::AddSeries(const Segment& segment) {
  const std::span<const WindowIndex> series = segment.window->series;
  const std::span<const GroupRef> groups = segment.window->runs[0];
  const auto first = static_cast<size_t>(segment.groups.data() - groups.data());
  const size_t stop = first + segment.groups.size();
  const auto is_edge = [&](size_t at) {
    return at == 0 || at == series.size() || series[at - 1] != series[at];
  };
  for (size_t begin = first, end = first; begin < stop; begin = end) {
    while (++end < stop && !is_edge(end)) continue;
    AddSection(series[begin], {segment.window, groups.subspan(begin, end - begin), is_edge(begin),
                               is_edge(end), segment.opens_output && begin == first});
  }
}

void RowPiece::AddSection(WindowIndex window, const Segment& segment) {
  const Millis start = plan_.grid.Start(window);
  const Millis end = plan_.grid.End(window);
  sections_.push_back({TextOfEdge(start),
                       TextOfEdge(end),
                       {rows.data() + rows.size(), segment.groups.size()},
                       segment.opens_window,
                       segment.closes_window,
                       segment.opens_output});
  const size_t width = plan_.rows.outputs.size();
  const absl::Time start_time = TimeOfEdge(start);
  const absl::Time end_time = TimeOfEdge(end);
  for (const GroupRef& group : segment.groups) {
    rows.push_back({start_time,
                    end_time,
                    {values_.data() + rows.size() * width, width},
                    segment.window->early || segment.window->further,
                    merged_ ? -1 : static_cast<int>(group.worker)});
    pending_.push_back(group);
    if (pending_.size() == kRowsFinishedAtOnce) FinishPending(window);
  }
  if (reads_edges_) FinishPending(window);
}

std::string_view RowPiece::TextOfEdge(Millis edge) {
  if (plan_.grid.windowed() && (last_edge_text_.empty() || edge != last_edge_)) {
    last_edge_ = edge;
    char* const to = arena_.Allocate(sizeof(EdgeText));
    last_edge_text_ = {to, plan_.grid.Format(edge, to)};
  }
  return last_edge_text_;
}

void RowPiece::FinishPending(WindowIndex window) {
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
