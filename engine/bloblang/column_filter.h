#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "engine/bloblang/context.h"
#include "engine/bloblang/nodes.h"
#include "weir/value.h"

namespace weir::bloblang {

/// What a filter says of a row: 0 or 1, or this, which leaves the row to the evaluator.
inline constexpr uint8_t kUndecided = 2;

/// Evaluates parts of an expression on single rows of columns.
class RowEvaluator {
 public:
  virtual ~RowEvaluator() = default;
  virtual Datum Evaluate(const Node& node, uint32_t row) = 0;
};

/// A condition of a group spec as loops over columns. It only decides rows on which the evaluator
/// would agree, so it has no failures and no rules of its own.
class ColumnFilter {
 public:
  static constexpr size_t kMostRows = 256;

  struct Input {
    const Value* const* columns;
    NumberStyle number_style;
    RowEvaluator& evaluator;
  };

  /// The filter refers to `condition`.
  static std::unique_ptr<const ColumnFilter> For(const Node& condition);

  virtual ~ColumnFilter() = default;

  /// Sets a verdict for each of at most kMostRows `rows`.
  virtual void Judge(const Input& input, std::span<const uint32_t> rows,
                     uint8_t* verdicts) const = 0;
};

}  // namespace weir::bloblang
