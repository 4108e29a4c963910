#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/bloblang/column_expression.h"
#include "engine/decode/field_path.h"

// Names for columns, and the columns that expressions compute. Events and finished rows each have
// a scope.

namespace weir {

struct ColumnId {
  uint32_t index = 0;
  /// Computed columns are numbered apart, and come after the given ones.
  bool computed = false;

  friend bool operator==(const ColumnId&, const ColumnId&) = default;
};

/// The columns of one batch, with what expressions need to know about it.
struct Columns {
  Value* const* all = nullptr;
  size_t given_count = 0;
  NumberStyle number_style = NumberStyle::kPlain;
  std::function<std::string_view(uint32_t row)> content;

  size_t Position(ColumnId id) const { return id.index + (id.computed ? given_count : 0); }
  Value* operator[](ColumnId id) const { return all[Position(id)]; }
};

using RowFailures = std::vector<bloblang::RowFailure>;

struct BoundExpression {
  bloblang::ColumnExpression expression;
  std::vector<ColumnId> inputs;
  /// What messages call it.
  std::string label;

  /// As ColumnExpression's, with the label before each failure's message.
  void Select(const Columns& columns, std::span<const uint32_t> rows, std::vector<uint32_t>& passed,
              RowFailures& failures) const;
  void Compute(const Columns& columns, std::span<const uint32_t> rows, Value* results, Arena& arena,
               RowFailures& failures) const;
};

/// A column that is an expression's result, or else a path inside another column's values.
struct Computation {
  ColumnId column;
  std::optional<BoundExpression> expression;
  ColumnId outer;
  FieldPath inner;

  std::span<const ColumnId> inputs() const {
    return expression ? std::span<const ColumnId>(expression->inputs) : std::span(&outer, 1);
  }
  /// A row that fails gets null.
  void Run(const Columns& columns, std::span<const uint32_t> rows, Arena& arena,
           RowFailures& failures) const;
};

class Scope {
 public:
  using Use = bloblang::ColumnExpression::Use;
  /// Gives the column of a path that no name here covers.
  using Fallback = std::function<absl::StatusOr<ColumnId>(const FieldPath&)>;

  explicit Scope(Fallback fallback) : fallback_(std::move(fallback)) {}

  /// A later name hides an earlier one.
  void Name(std::string name, ColumnId column) { names_.emplace_back(std::move(name), column); }
  ColumnId NewColumn() { return {computed_count_++, true}; }

  absl::StatusOr<ColumnId> Resolve(const FieldPath& path);
  absl::StatusOr<ColumnId> Resolve(std::string_view path);
  absl::StatusOr<BoundExpression> Bind(std::string_view text, Use use, std::string label);
  /// Adds a computed column, and names it.
  absl::StatusOr<ColumnId> Define(const std::string& name, std::string_view text, Use use,
                                  std::string label);

  uint32_t computed_count() const { return computed_count_; }

  /// Removes the computations that `columns` need, and gives them in an order that can run.
  std::vector<Computation> TakeComputationsFor(std::span<const ColumnId> columns);

 private:
  Fallback fallback_;
  std::vector<std::pair<std::string, ColumnId>> names_;
  std::vector<Computation> computations_;
  uint32_t computed_count_ = 0;
};

}  // namespace weir
