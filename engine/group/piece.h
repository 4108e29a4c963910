#pragma once

#include <span>
#include <vector>

#include "aggregators/byte_buffer.h"
#include "engine/encode/row_encoder.h"
#include "engine/group/finisher.h"
#include "engine/group/window_groups.h"

namespace weir {

/// Consecutive rows of one window, or of one series.
struct Segment {
  const WindowGroups* window;
  std::span<const GroupRef> groups;
  bool opens_window;
  bool closes_window;
  bool opens_output;
};

/// The buffers for one piece of output, as rows and as their text.
class RowPiece {
 public:
  RowPiece(const Plan& plan, bool merged);

  /// Finishes the groups, into `rows`. Returns them by window.
  std::span<const Section> Fill(std::span<const Segment> segments);
  RowFailures TakeFailures() { return std::exchange(finisher_.failures(), {}); }

  std::vector<Row> rows;
  ByteBuffer text;

 private:
  void AddSeries(const Segment& segment);
  void AddSection(WindowIndex window, const Segment& segment);
  std::string_view TextOfEdge(Millis edge);
  void FinishPending(WindowIndex window);

  const Plan& plan_;
  const bool merged_;
  const bool reads_edges_;
  Finisher finisher_;
  Arena arena_;
  /// The last rows' groups, whose values are not set yet. Small windows are finished together.
  std::vector<GroupRef> pending_;
  std::vector<Value> values_;
  std::vector<Section> sections_;
  /// A window's end is usually the next one's start.
  Millis last_edge_ = 0;
  std::string_view last_edge_text_;
};

}  // namespace weir
