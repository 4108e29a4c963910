#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/group/plan.h"
#include "engine/group/window_groups.h"

namespace weir {

/// Turns groups into the columns of their rows: keys, aggregations and computed fields. For one
/// thread at a time.
class Finisher {
 public:
  explicit Finisher(const Plan& plan) : plan_(plan) {}

  enum class Purpose : uint8_t {
    kOutput,
    /// Only what --having and --sort read.
    kChoice,
  };

  /// The columns are valid until the next call, and their text as long as `arena` and the groups.
  Columns Finish(WindowIndex window, std::span<const GroupRef> groups, Purpose purpose,
                 Arena& arena);

  /// Those of the last call.
  std::span<const uint32_t> rows() const { return rows_; }
  /// Expressions that failed, in all calls.
  RowFailures& failures() { return failures_; }

 private:
  const Plan& plan_;
  std::vector<Value> cells_;
  std::vector<Value*> columns_;
  std::vector<uint32_t> rows_;
  RowFailures failures_;
};

}  // namespace weir
