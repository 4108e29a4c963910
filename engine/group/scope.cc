#include "engine/group/scope.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "aggregators/number.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/decode/field_finder.h"

namespace weir {
namespace {

template <class Run>
void RunBound(const BoundExpression& bound, const Columns& columns, RowFailures& failures,
              Run run) {
  absl::InlinedVector<const Value*, 8> inputs;
  for (const ColumnId input : bound.inputs) inputs.push_back(columns[input]);
  const size_t known = failures.size();
  run(bloblang::ColumnBatch{{inputs.data(), inputs.size()}, columns.number_style, columns.content});
  for (bloblang::RowFailure& failure : std::span(failures).subspan(known)) {
    failure.message = Concat(bound.label, ": ", failure.message);
  }
}

Value Inside(const Value& outer, const FieldPath& path, JsonReader& reader, Arena& arena) {
  if (outer.kind() != Kind::kJson || reader.Read(outer.text()) != JsonFault::kNone) return {};
  const std::optional<FoundField> found = FindField(reader, path, arena);
  if (!found) return {};
  const Value cell = reader.Cell(found->token, arena);
  return cell.kind() == Kind::kNumberText ? JsonNumber(cell.text(), arena) : cell;
}

}  // namespace

void BoundExpression::Select(const Columns& columns, std::span<const uint32_t> rows,
                             std::vector<uint32_t>& passed, RowFailures& failures) const {
  RunBound(*this, columns, failures, [&](const bloblang::ColumnBatch& batch) {
    expression.Select(batch, rows, passed, failures);
  });
}

void BoundExpression::Compute(const Columns& columns, std::span<const uint32_t> rows,
                              Value* results, Arena& arena, RowFailures& failures) const {
  RunBound(*this, columns, failures, [&](const bloblang::ColumnBatch& batch) {
    expression.Compute(batch, rows, results, arena, failures);
  });
}

void Computation::Run(const Columns& columns, std::span<const uint32_t> rows, Arena& arena,
                      RowFailures& failures) const {
  Value* const results = columns[column];
  if (expression) {
    const size_t known = failures.size();
    expression->Compute(columns, rows, results, arena, failures);
    for (size_t at = known; at < failures.size(); ++at) results[failures[at].row] = Value::Null();
    return;
  }
  JsonReader reader;
  for (const uint32_t row : rows) results[row] = Inside(columns[outer][row], inner, reader, arena);
}

absl::StatusOr<ColumnId> Scope::Resolve(const FieldPath& path) {
  size_t longest = 0;
  ColumnId found;
  for (const auto& [name, column] : names_) {
    if (const size_t covered = path.Covered(0, name); covered >= std::max<size_t>(longest, 1)) {
      longest = covered;
      found = column;
    }
  }
  if (longest == 0) return fallback_(path);
  if (longest == path.segments.size()) return found;
  const FieldPath inner{
      {path.segments.begin() + static_cast<ptrdiff_t>(longest), path.segments.end()}};
  computations_.push_back({NewColumn(), std::nullopt, found, inner});
  return computations_.back().column;
}

absl::StatusOr<ColumnId> Scope::Resolve(std::string_view path) {
  WEIR_ASSIGN_OR_RETURN(const FieldPath parsed, FieldPath::Parse(path));
  return Resolve(parsed);
}

absl::StatusOr<BoundExpression> Scope::Bind(std::string_view text, Use use, std::string label) {
  WEIR_ASSIGN_OR_RETURN(bloblang::ColumnExpression expression,
                        bloblang::ColumnExpression::Compile(text, use));
  BoundExpression bound{std::move(expression), {}, std::move(label)};
  for (const FieldPath& field : bound.expression.fields()) {
    WEIR_ASSIGN_OR_RETURN(const ColumnId input, Resolve(field));
    bound.inputs.push_back(input);
  }
  return bound;
}

absl::StatusOr<ColumnId> Scope::Define(const std::string& name, std::string_view text, Use use,
                                       std::string label) {
  WEIR_ASSIGN_OR_RETURN(BoundExpression expression, Bind(text, use, std::move(label)));
  const ColumnId column = NewColumn();
  computations_.push_back({column, std::move(expression)});
  Name(name, column);
  return column;
}

std::vector<Computation> Scope::TakeComputationsFor(std::span<const ColumnId> columns) {
  std::vector<bool> needed(computed_count_);
  const auto need = [&](std::span<const ColumnId> ids) {
    for (const ColumnId id : ids) {
      if (id.computed) needed[id.index] = true;
    }
  };
  need(columns);
  for (auto each = computations_.rbegin(); each != computations_.rend(); ++each) {
    if (needed[each->column.index]) need(each->inputs());
  }
  std::vector<Computation> taken;
  for (Computation& computation : std::exchange(computations_, {})) {
    (needed[computation.column.index] ? taken : computations_).push_back(std::move(computation));
  }
  return taken;
}

}  // namespace weir
