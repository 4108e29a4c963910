#include "engine/group/selector.h"

#include <algorithm>
#include <numeric>

#include "aggregators/json_text.h"
#include "aggregators/number.h"
#include "engine/common/text.h"

namespace weir {
namespace {

constexpr Kinds kAllKinds = 0xFF;
// Not a kind, but noted with them: text that could be either of two numbers.
constexpr Kinds kAmbiguousText = 0x100;

Kinds KindsAllowedFor(Operand type) {
  constexpr Kinds kNumbers = kNumberKinds | KindsOf(Kind::kNull);
  if (type == Operand::kNumber) return kNumbers;
  return type == Operand::kOrdered ? kNumbers | KindsOf(Kind::kString) : kAllKinds | kAmbiguousText;
}

}  // namespace

Selector::Selector(const Plan& plan)
    : plan_(plan),
      time_reader_(plan.events.time_reader),
      kinds_(plan.events.column_count),
      sources_(plan.events.column_count) {}

void Selector::Run(Batch& batch, Millis now) {
  const EventPlan& events = plan_.events;
  batch_ = &batch;
  columns_ = batch.columns();
  columns_.content = [this](uint32_t row) { return batch_->EventOf(row, spelled_); };
  std::fill(kinds_.begin(), kinds_.end(), kAllKinds);
  std::copy_n(columns_.all, sources_.size(), sources_.begin());
  rejected_.assign(batch.events.size(), 0);
  rejected_count_ = dropped_count_ = 0;
  batch.rows.resize(batch.events.size());
  std::iota(batch.rows.begin(), batch.rows.end(), 0U);

  if (!events.nulls.empty()) ApplyNulls();
  // A given time is read as it was spelled, so that none of its digits is lost.
  const bool time_is_given = events.time && !events.time->computed;
  if (time_is_given) ReadTimes(now);
  for (size_t field = 0; field < events.fields.size(); ++field) {
    if (!events.time_only || field != events.time->index) ParseNumbers(field);
  }
  if (plan_.spec.text_as_numbers) ConvertText();
  Compute(events.for_time);
  if (events.time && !time_is_given) ReadTimes(now);
  Compute(events.for_where);
  Filter();
  Compute(events.for_grouping);
  TestConditions();

  for (const EventPlan::Coercion& coercion : events.coercions) Coerce(coercion);
  batch.operands.resize(plan_.aggregations.size());
  batch.compared_kinds.assign(plan_.aggregations.size(), 0);
  for (size_t aggregation = 0; aggregation < plan_.aggregations.size(); ++aggregation) {
    for (size_t position = 0; position < kMaxOperands; ++position)
      CheckOperand(aggregation, position);
  }
  DropRejected();
  if (events.time) SummarizeTimes();
}

void Selector::ApplyNulls() {
  const std::vector<std::string>& nulls = plan_.events.nulls;
  for (size_t field = 0; field < plan_.events.fields.size(); ++field) {
    for (Value& cell : std::span(columns_.all[field], batch_->events.size())) {
      if ((cell.kind() == Kind::kString || cell.kind() == Kind::kNumberText) &&
          std::find(nulls.begin(), nulls.end(), cell.text()) != nulls.end()) {
        cell = Value::Null();
      }
    }
  }
}

void Selector::ParseNumbers(size_t field) {
  if (batch_->format->syntax == Syntax::kCsv) return;
  Arena& arena = batch_->events.arena;
  Kinds kinds = 0;
  for (Value& cell : std::span(columns_.all[field], batch_->events.size())) {
    Value value = cell;
    if (value.kind() == Kind::kNumberText) cell = value = JsonNumber(value.text(), arena);
    kinds |= KindsOf(value.kind());
  }
  kinds_[field] = kinds;
}

void Selector::ConvertText() {
  const NumberStyle style = columns_.number_style;
  Arena& arena = batch_->events.arena;
  for (size_t field = 0; field < plan_.events.fields.size(); ++field) {
    Kinds kinds = 0;
    for (Value& cell : std::span(columns_.all[field], batch_->events.size())) {
      const Value value = NumberIfSpelled(cell, style, arena);
      kinds |= KindsOf(value.kind());
      cell = value;
    }
    kinds_[field] = kinds;
  }
}

void Selector::Compute(const std::vector<Computation>& computations) {
  for (const Computation& computation : computations) {
    computation.Run(columns_, batch_->rows, batch_->events.arena, failures_);
    RejectFailures();
  }
}

void Selector::ReadTimes(Millis now) {
  Value* const stamps = columns_[*plan_.events.time];
  // A computed column has stale cells in the rows that were dropped before it was.
  for (size_t row = 0; rejected_count_ > 0 && row < rejected_.size(); ++row) {
    if (rejected_[row] != 0) stamps[row] = Value();
  }
  std::vector<Millis>& times = batch_->times;
  times.resize(batch_->events.size());
  time_reader_->Read(stamps, times.size(), times.data());

  const Millis max_ahead = absl::ToInt64Milliseconds(plan_.spec.max_ahead);
  const Millis limit = plan_.closing == Closing::kWatermarks ? now + max_ahead : kDistantFuture;
  TimeSpan span;
  for (const Millis time : times) span.Add({time, time});
  batch_->span = span;
  if (span.earliest != TimeReader::kNoTime && span.latest <= limit) return;
  for (const uint32_t row : batch_->rows) {
    if (times[row] == TimeReader::kNoTime) {
      Reject(row, Reason::kTime, Concat(plan_.spec.time, ": ", time_reader_->Explain(stamps[row])));
    } else if (times[row] > limit) {
      Reject(row, Reason::kFuture,
             Concat(plan_.spec.time, ": ", plan_.grid.Format(times[row]).view(),
                    " is more than --max-ahead ", absl::FormatDuration(plan_.spec.max_ahead),
                    " ahead of the clock"));
    }
  }
  DropRejected();
}

void Selector::Filter() {
  batch_->filtered = 0;
  if (!plan_.events.where) return;
  plan_.events.where->Select(columns_, batch_->rows, passed_, failures_);
  batch_->filtered = batch_->rows.size() - passed_.size() - failures_.size();
  batch_->rows.swap(passed_);
  RejectFailures();
}

void Selector::TestConditions() {
  const std::vector<BoundExpression>& conditions = plan_.events.conditions;
  batch_->holds.resize(conditions.size());
  for (size_t index = 0; index < conditions.size(); ++index) {
    conditions[index].Select(columns_, batch_->rows, passed_, failures_);
    batch_->holds[index].assign(batch_->events.size(), 0);
    uint8_t* const holds = batch_->holds[index].data();
    for (const uint32_t row : passed_) holds[row] = 1;
    RejectFailures();
  }
}

void Selector::Coerce(const EventPlan::Coercion& coercion) {
  const size_t from = columns_.Position(coercion.from);
  const size_t to = columns_.Position(coercion.to);
  if ((kinds_[from] & KindsOf(Kind::kString)) == 0) {
    kinds_[to] = kinds_[from];
    sources_[to] = sources_[from];
    return;
  }
  const Value* const cells = columns_.all[from];
  Value* const results = columns_.all[to];
  const NumberStyle style = columns_.number_style;
  Kinds kinds = 0;
  const auto read_slowly = [&](Value cell) {
    if (cell.text().empty() || cell.text() == "-") return Value::Null();
    Value number;
    const NumberReading reading = ReadNumber(cell.text(), style, batch_->events.arena, number);
    if (reading == NumberReading::kAmbiguous) kinds |= kAmbiguousText;
    return reading == NumberReading::kNumber ? number : cell;
  };
  const auto read_all = [&](auto read_quickly) {
    Kinds quick_kinds = 0;  // apart from `kinds`, so that it can stay in a register
    for (const uint32_t row : batch_->rows) {
      Value value = cells[row];
      if (value.kind() == Kind::kString && !read_quickly(value.text(), value)) [[unlikely]] {
        value = read_slowly(cells[row]);
      }
      results[row] = value;
      quick_kinds |= KindsOf(value.kind());
    }
    kinds |= quick_kinds;
  };
  if (style == NumberStyle::kPlain || style == NumberStyle::kPoint) {
    read_all([](std::string_view text, Value& number) { return ReadCommonNumber(text, number); });
  } else {
    read_all([](std::string_view text, Value& number) {
      return text.find('.') == std::string_view::npos && ReadCommonNumber(text, number);
    });
  }
  kinds_[to] = kinds;
}

void Selector::CheckOperand(size_t aggregation, size_t position) {
  const PlannedAggregation& planned = plan_.aggregations[aggregation];
  const PlannedOperand& operand = planned.operands[position];
  const size_t column = columns_.Position(operand.column);
  const Value* const values = batch_->operands[aggregation][position] = sources_[column];
  const Kinds allowed = KindsAllowedFor(operand.type);
  // Whether a comparison mixes numbers and text depends on the rows that it applies to.
  const bool may_mix = operand.type == Operand::kOrdered && planned.condition;
  Kinds kinds = kinds_[column];
  if ((kinds & ~allowed) != 0 || may_mix) {
    const bool check_text = (kinds & kAmbiguousText) != 0;
    kinds = 0;
    for (const uint32_t row : batch_->rows) {
      if (planned.condition && batch_->holds[*planned.condition][row] == 0) continue;
      const Kinds kind = KindsOf(values[row].kind());
      kinds |= kind;
      if ((kind & allowed) != 0 && !(check_text && values[row].kind() == Kind::kString)) continue;
      if (const std::optional<std::string> why = Misfit(values[row], operand.type)) {
        Reject(row, Reason::kType, Concat(planned.label, ": ", Quoted(values[row]), *why));
      }
    }
  }
  if (operand.type == Operand::kOrdered) batch_->compared_kinds[aggregation] |= kinds;
}

std::optional<std::string> Selector::Misfit(const Value& value, Operand type) {
  if (value.kind() != Kind::kString) {
    return type == Operand::kNumber
               ? " is not a number; --null makes text count as null, and a condition skips events"
               : " is neither a number nor text";
  }
  Value number;
  if (ReadNumber(value.text(), columns_.number_style, batch_->events.arena, number) ==
      NumberReading::kAmbiguous) {
    return " is ambiguous; name the decimal mark with --decimal";
  }
  if (type == Operand::kOrdered) return std::nullopt;
  const bool other_mark = columns_.number_style != NumberStyle::kPlain &&
                          ReadNumber(value.text(), NumberStyle::kEither, batch_->events.arena,
                                     number) != NumberReading::kNotNumber;
  return other_mark
             ? " is not a number here; name the decimal mark with --decimal, or skip it with --null"
             : " is not a number; if it stands for no value, name it with --null";
}

void Selector::SummarizeTimes() {
  const bool on_stream = plan_.closing == Closing::kWatermarks;
  if (rejected_count_ == 0 && !on_stream) return;
  const std::vector<Millis>& times = batch_->times;
  batch_->latest_before.resize(times.size());
  Millis* const latest_before = batch_->latest_before.data();
  const uint8_t* const rejected = rejected_.data();
  TimeSpan span;
  for (size_t row = 0, count = times.size(); row < count; ++row) {
    latest_before[row] = span.latest;
    if (rejected[row] == 0) span.Add({times[row], times[row]});
  }
  batch_->span = span;
}

void Selector::Reject(uint32_t row, Reason reason, std::string message) {
  if (std::exchange(rejected_[row], 1) != 0) return;
  ++rejected_count_;
  batch_->events.faults.push_back(batch_->FaultOf(row, reason, std::move(message)));
}

void Selector::RejectFailures() {
  for (bloblang::RowFailure& failure : failures_)
    Reject(failure.row, Reason::kCondition, std::move(failure.message));
  failures_.clear();
  DropRejected();
}

void Selector::DropRejected() {
  if (std::exchange(dropped_count_, rejected_count_) == rejected_count_) return;
  std::erase_if(batch_->rows, [&](uint32_t row) { return rejected_[row] != 0; });
}

}  // namespace weir
