#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "aggregators/key.h"
#include "engine/decode/field_path.h"
#include "engine/decode/time_reader.h"
#include "engine/group/scope.h"
#include "engine/group/window_grid.h"
#include "weir/aggregator.h"
#include "weir/spec.h"

namespace weir {

struct PlannedOperand {
  Operand type = Operand::kAny;
  /// The column that the aggregator reads: for numbers, one of EventPlan::coercions.
  ColumnId column;
};

struct PlannedAggregation {
  std::string name;
  /// As in `sum(bytes)`.
  std::string label;
  std::unique_ptr<Aggregator> aggregator;
  /// Of its state, in a group.
  size_t offset = 0;
  std::array<PlannedOperand, kMaxOperands> operands;
  /// Into EventPlan::conditions.
  std::optional<size_t> condition;
};

/// What is done to events, in the order of its members.
struct EventPlan {
  /// A column in which text that spells a number has become one.
  struct Coercion {
    ColumnId from;
    ColumnId to;
  };

  /// The given columns.
  std::vector<FieldPath> fields;
  size_t column_count = 0;
  std::vector<std::string> nulls;

  std::vector<Computation> for_time;
  std::optional<ColumnId> time;
  /// Nothing else reads that column, so its numbers need not be parsed twice.
  bool time_only = false;
  std::optional<TimeReader> time_reader;

  std::vector<Computation> for_where;
  std::optional<BoundExpression> where;

  std::vector<Computation> for_grouping;
  std::vector<BoundExpression> conditions;
  std::vector<Coercion> coercions;
  std::vector<ColumnId> keys;
};

/// What is done to finished rows. Their given columns are the keys, the aggregations, and then the
/// window's start and end.
struct RowPlan {
  struct Order {
    ColumnId column;
    bool descending;
  };

  /// Whether a window's rows may be other than all its groups, in order of appearance.
  bool chooses() const { return having || !order.empty() || limit; }

  size_t given_count = 0;
  size_t column_count = 0;
  std::vector<Computation> computations;
  std::optional<BoundExpression> having;
  std::vector<Order> order;
  std::optional<size_t> limit;
  /// The given columns that `computations`, `having` and `order` read.
  std::vector<bool> needed_for_choice;

  std::vector<ColumnId> outputs;
  std::vector<std::string> output_names;
};

/// What closes windows before the end of the input.
enum class Closing : uint8_t { kNothing, kClock, kWatermarks };

/// A spec, checked and compiled. Immutable, and shared by all workers.
struct Plan {
  enum class Reads : uint8_t { kEvents, kPartials };
  enum class Writes : uint8_t { kRows, kPartials };

  static absl::StatusOr<std::unique_ptr<const Plan>> Make(const GroupSpec& spec,
                                                          const AggregatorRegistry& registry,
                                                          Reads reads = Reads::kEvents,
                                                          Writes writes = Writes::kRows);

  /// An aggregation whose states cannot be saved, or null.
  const PlannedAggregation* Unsavable() const;

  // For a group's entry: its states, then its key.

  void MergeStates(char* into, const char* from, Arena& arena) const {
    for (const PlannedAggregation& each : aggregations) {
      each.aggregator->Merge(into + each.offset, from + each.offset, arena);
    }
  }
  void Prefetch(const char* entry) const {
    __builtin_prefetch(entry);
    __builtin_prefetch(entry + state_bytes + kShortestKeyBytes);
  }
  /// Without its hash.
  Key KeyOf(const char* entry) const { return KeyAt(entry + state_bytes, events.keys.size()); }
  /// For messages.
  std::string NameOfGroup(const Key& key) const;

  GroupSpec spec;
  WindowGrid grid;
  Closing closing = Closing::kNothing;
  EventPlan events;
  std::vector<PlannedAggregation> aggregations;
  /// Of all the states of a group, which its key follows.
  size_t state_bytes = 0;
  RowPlan rows;
};

/// Fills in `plan.rows`, after everything else.
absl::Status PlanRows(Plan& plan);

}  // namespace weir
