#pragma once

#include <span>
#include <vector>

#include "aggregators/byte_buffer.h"
#include "engine/encode/row_encoder.h"
#include "engine/group/finisher.h"
#include "engine/group/window_groups.h"

namespace weir {

/// Consecutive rows of one window.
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
  RowPiece(const Plan& plan, bool merged) : plan_(plan), merged_(merged), finisher_(plan) {}

  void Fill(std::span<const Segment> segments, RowEncoder* encoder);
  RowFailures TakeFailures() { return std::exchange(finisher_.failures(), {}); }

  std::vector<Row> rows;
  ByteBuffer text;

 private:
  void AddRows(const Segment& segment);
  void FinishPending(const WindowGroups& window);

  const Plan& plan_;
  const bool merged_;
  Finisher finisher_;
  Arena arena_;
  /// The last rows' groups, whose values are not set yet. Small windows are finished together.
  std::vector<GroupRef> pending_;
  std::vector<Value> values_;
  std::vector<Section> sections_;
};

}  // namespace weir
