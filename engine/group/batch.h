#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "aggregators/byte_buffer.h"
#include "engine/decode/block.h"
#include "engine/decode/events.h"
#include "engine/group/plan.h"
#include "engine/group/window_grid.h"

namespace weir {

/// The least and greatest of some times.
struct TimeSpan {
  Millis earliest = kDistantFuture;
  Millis latest = kDistantPast;

  bool empty() const { return earliest > latest; }
  void Add(const TimeSpan& other) {
    earliest = std::min(earliest, other.earliest);
    latest = std::max(latest, other.latest);
  }
};

/// A block on its way from bytes to states. Its arrays are indexed by row, unless they list rows.
/// Batches are reused, so they stop allocating.
struct Batch {
  explicit Batch(const Plan& batch_plan) : plan(batch_plan), events(plan.events.column_count) {}

  Columns columns() { return {events.columns(), plan.events.fields.size(), format->number_style}; }

  /// A row's text: in the block, or in `spelled` if it was pushed as values.
  std::string_view EventOf(uint32_t row, std::string& spelled) const;
  Fault FaultOf(uint32_t row, Reason reason, std::string message) const;

  const Plan& plan;
  const Format* format = nullptr;
  ByteBuffer text;
  /// Where the first event may start.
  size_t text_begin = 0;
  Events events;

  // What Selector finds.

  /// The rows to fold, ascending.
  std::vector<uint32_t> rows;
  size_t filtered = 0;
  /// For each condition, 1 where it holds.
  std::vector<std::vector<uint8_t>> holds;
  /// For each aggregation.
  std::vector<std::array<const Value*, kMaxOperands>> operands;
  /// For each aggregation, the kinds that it was given to compare.
  std::vector<Kinds> compared_kinds;

  // With event time.

  std::vector<Millis> times;
  /// Of the rows that are not rejected.
  TimeSpan span;
  /// On a stream, the latest time among the rows before, leaving out the rejected.
  std::vector<Millis> latest_before;

  /// Sharded by key, each worker's share of `rows`.
  std::vector<std::vector<uint32_t>> shares;
};

}  // namespace weir
