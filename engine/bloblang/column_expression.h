#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "aggregators/number.h"
#include "engine/decode/field_path.h"
#include "weir/arena.h"
#include "weir/value.h"

namespace weir::bloblang {

/// The events (or finished rows) that an expression runs on.
struct ColumnBatch {
  /// One for each of ColumnExpression::fields(), indexed by row. Their text is padded.
  std::span<const Value* const> columns;
  /// How text in the columns spells numbers.
  NumberStyle number_style = NumberStyle::kPlain;
  /// A row's own text, for `content()`.
  std::function<std::string_view(uint32_t row)> content;
};

struct RowFailure {
  uint32_t row = 0;
  std::string message;
};

/// A Bloblang expression as a group spec means it, which is safer than in a pipeline:
///  - what would fail because a value is null is false (in a condition) or null (in a value);
///  - text that spells a number is one when it meets a number;
///  - `&&` and `||` need parentheses to mix.
/// It reads columns, not documents. Immutable, so any number of threads may run it.
class ColumnExpression {
 public:
  enum class Use : uint8_t {
    /// For Select().
    kCondition,
    /// For Compute(), on events.
    kEventValue,
    /// For Compute(), on finished rows, where division by zero also gives null.
    kRowValue,
  };

  /// InvalidArgument, with a message that points at the mistake.
  static absl::StatusOr<ColumnExpression> Compile(std::string_view text, Use use);

  /// The distinct paths that it reads. An empty path is the whole event, as a kJson value.
  const std::vector<FieldPath>& fields() const;

  /// Sets `passed` to those of the ascending `rows` for which the condition holds, in order. Rows
  /// on which it fails are appended to `failures` instead, in order.
  void Select(const ColumnBatch& batch, std::span<const uint32_t> rows,
              std::vector<uint32_t>& passed, std::vector<RowFailure>& failures) const;

  /// Sets `results[row]` for each of `rows`, or appends the row to `failures`. Results are in
  /// canonical form and valid UTF-8; their text is in `arena` or in a column.
  void Compute(const ColumnBatch& batch, std::span<const uint32_t> rows, Value* results,
               Arena& arena, std::vector<RowFailure>& failures) const;

 private:
  struct Compiled;

  explicit ColumnExpression(std::shared_ptr<const Compiled> compiled);

  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace weir::bloblang
