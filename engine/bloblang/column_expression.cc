#include "engine/bloblang/column_expression.h"

#include <algorithm>
#include <array>
#include <utility>

#include "aggregators/utf8.h"
#include "engine/bloblang/column_filter.h"
#include "engine/bloblang/json.h"
#include "engine/bloblang/parser.h"
#include "engine/common/status_macros.h"
#include "engine/decode/json_reader.h"
#include "engine/decode/json_scalars.h"

namespace weir::bloblang {

struct ColumnExpression::Compiled {
  Program program;
  std::vector<FieldPath> fields;
  std::unique_ptr<const ColumnFilter> filter;
  Use use = Use::kCondition;
};

namespace {

// What it gives lasts until it is next called.
class BatchEvaluator final : public RowEvaluator {
 public:
  BatchEvaluator(const Program& program, const ColumnBatch& batch, ColumnExpression::Use use)
      : batch_(batch),
        reads_content_((program.traits & Builtin::kReadsContent) != 0 && batch.content != nullptr),
        slots_(program.main.slots),
        context_(Scratch(), {&message_, 1}) {
    context_.program = &program;
    context_.dialect = Dialect::kGroupSpec;
    context_.number_style = batch.number_style;
    context_.zero_divisor_is_null = use == ColumnExpression::Use::kRowValue;
    context_.MoveTo(0);
  }

  Datum Evaluate(const Node& node, uint32_t row) override {
    constexpr size_t kRowsBetweenClearings = 64;
    constexpr size_t kUsualBytes = 4096;
    if (++evaluations_ % kRowsBetweenClearings == 0 || context_.allocated > kUsualBytes) {
      context_.arena->Clear();
      context_.parsed_cells.clear();
    }
    if (reads_content_) message_.SetText(context_.arena->Copy(batch_.content(row)));
    message_.SetCells(batch_.columns.data(), row);
    context_.slots = slots_.data();
    context_.allocated = 0;
    try {
      return node.Evaluate(context_);
    } catch (const LimitReached& limit) {
      return Datum::Text(Type::kError, limit.message);
    }
  }

  Context& context() { return context_; }

 private:
  static Arena& Scratch() {
    thread_local Arena scratch;
    scratch.Clear();
    return scratch;
  }

  const ColumnBatch& batch_;
  bool reads_content_;
  std::vector<Datum> slots_;
  Message message_;
  Context context_;
  size_t evaluations_ = 0;
};

// Nothing, or why `container` cannot be a value.
std::string_view StoreContainer(Datum container, Arena& arena, Value& result) {
  thread_local JsonReader reader;
  TextBuilder json;
  try {
    if (!WriteJson(container, {}, json.buffer()))
      return "the result holds a number that is not finite";
  } catch (const LimitReached& limit) {
    return limit.message;
  }
  json.buffer().Seal();
  if (reader.Read(json.view()) != JsonFault::kNone) return reader.message();
  result = reader.Cell(0, arena);
  return {};
}

// Nothing, or why `datum` cannot be a value.
std::string_view Store(Context& context, Datum datum, Arena& arena, Value& result) {
  if (datum.in(kArrays | kObjects)) return StoreContainer(datum, arena, result);
  if (datum.in(kTexts | kTimestamps)) {
    const std::string_view text = ToText(context, datum);
    if (!IsAscii(text) && !IsUtf8(text)) return R"(the result is not UTF-8; add .encode("hex"))";
    result = Value::String(CopyText(text, arena));
    return {};
  }
  switch (datum.type()) {
    case Type::kBool:
      result = Value::Bool(datum.as_bool());
      break;
    case Type::kInt:
      result = Value::Int(datum.as_int());
      break;
    case Type::kDouble:
      result = Value::Number(datum.as_double());
      break;
    case Type::kNumberText:
      result = JsonNumber(datum.text(), arena);
      break;
    default:
      result = Value::Null();
  }
  return {};
}

}  // namespace

ColumnExpression::ColumnExpression(std::shared_ptr<const Compiled> compiled)
    : compiled_(std::move(compiled)) {}

absl::StatusOr<ColumnExpression> ColumnExpression::Compile(std::string_view text, Use use) {
  auto compiled = std::make_shared<Compiled>();
  Program& program = compiled->program;
  compiled->use = use;
  WEIR_RETURN_IF_ERROR(
      Parser::Run(text, {.dialect = Dialect::kGroupSpec, .fields = &compiled->fields}, program,
                  [&](Parser& parser) { program.main = parser.WholeExpression(); }));
  if (use == Use::kCondition) compiled->filter = ColumnFilter::For(*program.main.body);
  return ColumnExpression(std::move(compiled));
}

const std::vector<FieldPath>& ColumnExpression::fields() const { return compiled_->fields; }

void ColumnExpression::Select(const ColumnBatch& batch, std::span<const uint32_t> rows,
                              std::vector<uint32_t>& passed,
                              std::vector<RowFailure>& failures) const {
  BatchEvaluator evaluator(compiled_->program, batch, compiled_->use);
  const ColumnFilter::Input input{batch.columns.data(), batch.number_style, evaluator};
  const auto decide = [&](uint32_t row) -> uint8_t {
    const Datum value = Settled(evaluator.Evaluate(*compiled_->program.main.body, row));
    if (value.in(kBools | kAbsent | TypesOf(Type::kNull))) return value.is_true() ? 1 : 0;
    failures.push_back({row, std::string(evaluator.context().WrongType(value, kBools).text())});
    return 0;
  };
  passed.resize(rows.size());
  uint32_t* next = passed.data();
  std::array<uint8_t, ColumnFilter::kMostRows> verdicts{};
  while (!rows.empty()) {
    const std::span<const uint32_t> some = rows.first(std::min(rows.size(), verdicts.size()));
    compiled_->filter->Judge(input, some, verdicts.data());
    for (size_t at = 0; at < some.size(); ++at) {
      const uint32_t row = some[at];
      const uint8_t verdict = verdicts[at] == kUndecided ? decide(row) : verdicts[at];
      *next = row;
      next += verdict;
    }
    rows = rows.subspan(some.size());
  }
  passed.resize(static_cast<size_t>(next - passed.data()));
}

void ColumnExpression::Compute(const ColumnBatch& batch, std::span<const uint32_t> rows,
                               Value* results, Arena& arena,
                               std::vector<RowFailure>& failures) const {
  BatchEvaluator evaluator(compiled_->program, batch, compiled_->use);
  for (const uint32_t row : rows) {
    const Datum datum = evaluator.Evaluate(*compiled_->program.main.body, row);
    if (datum.is(Type::kError)) {
      failures.push_back({row, std::string(datum.text())});
    } else if (const std::string_view fault =
                   Store(evaluator.context(), datum, arena, results[row]);
               !fault.empty()) {
      failures.push_back({row, std::string(fault)});
    }
  }
}

}  // namespace weir::bloblang
