#include "engine/group/plan.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "aggregators/json_text.h"
#include "engine/common/advice.h"
#include "engine/common/limits.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/group/blame.h"

namespace weir {
namespace {

// The position of `item`, which is added if it is new.
template <class T>
size_t Intern(std::vector<T>& items, const T& item) {
  const auto found = std::find(items.begin(), items.end(), item);
  if (found != items.end()) return static_cast<size_t>(found - items.begin());
  items.push_back(item);
  return items.size() - 1;
}

absl::Status CheckDurations(const GroupSpec& spec) {
  const absl::Duration longest = absl::Hours(24) * 366 * 1000;
  for (const auto& [flag, duration] :
       {std::pair("lateness", spec.lateness.value_or(absl::ZeroDuration())),
        std::pair("idle", spec.idle), std::pair("max-ahead", spec.max_ahead)}) {
    if (duration < absl::ZeroDuration() || duration > longest) {
      return Blame(UsageError("it must be from 0 to 1000 years"), flag);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckListSizes(const GroupSpec& spec) {
  for (const auto& [flag, size] :
       {std::pair("by", spec.by.size()), std::pair("agg", spec.aggregations.size()),
        std::pair("let", spec.let.size()), std::pair("calc", spec.calc.size()),
        std::pair("sort", spec.sort.size())}) {
    if (size > kMaxFields) return Blame(UsageError("it has over 10,000 entries"), flag, kMaxFields);
  }
  return absl::OkStatus();
}

class EventPlanner {
 public:
  EventPlanner(Plan& plan, const AggregatorRegistry& registry)
      : plan_(plan),
        spec_(plan.spec),
        events_(plan.events),
        registry_(registry),
        scope_([this](const FieldPath& path) { return Field(path); }),
        nothing_(scope_.NewColumn()) {}

  absl::Status Run() {
    events_.nulls = spec_.nulls;
    for (size_t index = 0; index < spec_.let.size(); ++index) {
      const auto& [name, expression] = spec_.let[index];
      WEIR_RETURN_IF_ERROR(Blame(
          scope_.Define(name, expression, Scope::Use::kEventValue, Concat("--let ", name)).status(),
          "let", index));
    }
    for (size_t index = 0; index < spec_.by.size(); ++index) {
      WEIR_ASSIGN_OR_RETURN(const ColumnId key,
                            Blame(scope_.Resolve(spec_.by[index]), "by", index));
      events_.keys.push_back(key);
    }
    grouping_inputs_ = events_.keys;
    for (size_t index = 0; index < spec_.aggregations.size(); ++index) {
      WEIR_RETURN_IF_ERROR(Blame(AddAggregation(spec_.aggregations[index]), "agg", index));
    }
    if (!spec_.where.empty()) {
      WEIR_ASSIGN_OR_RETURN(
          events_.where,
          Blame(scope_.Bind(spec_.where, Scope::Use::kCondition, "--where"), "where"));
    }
    WEIR_RETURN_IF_ERROR(PlanTime());
    if (events_.where) events_.for_where = scope_.TakeComputationsFor(events_.where->inputs);
    events_.for_grouping = scope_.TakeComputationsFor(grouping_inputs_);
    events_.column_count = events_.fields.size() + scope_.computed_count();
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<ColumnId> Field(FieldPath path) {
    // Quotes around the only segment change nothing.
    if (path.segments.size() == 1 && path.segments[0].name.find('.') == std::string::npos) {
      path.segments[0].quoted = path.segments[0].name.empty() || path.segments[0].name[0] == '"';
    }
    const size_t index = Intern(events_.fields, path);
    if (index == kMaxFields) return UsageError("the job reads over 10,000 fields");
    return ColumnId{static_cast<uint32_t>(index)};
  }

  absl::Status PlanTime() {
    if (spec_.time.empty()) {
      if (spec_.lateness) return Blame(UsageError("it needs --time"), "lateness");
      if (!spec_.time_format.empty()) return Blame(UsageError("it needs --time"), "time-format");
      if (spec_.every) plan_.closing = Closing::kClock;
      return absl::OkStatus();
    }
    const size_t fields_before = events_.fields.size();
    WEIR_ASSIGN_OR_RETURN(events_.time, Blame(scope_.Resolve(spec_.time), "time"));
    events_.time_only = events_.fields.size() > fields_before;
    events_.for_time = scope_.TakeComputationsFor({&*events_.time, 1});
    WEIR_ASSIGN_OR_RETURN(
        events_.time_reader,
        Blame(TimeReader::Make(spec_.time_format, plan_.grid.zone()), "time-format"));
    if (spec_.every && spec_.lateness) plan_.closing = Closing::kWatermarks;
    return absl::OkStatus();
  }

  absl::StatusOr<const AggregatorRegistry::Entry*> FindOp(const std::string& op) const {
    if (const AggregatorRegistry::Entry* const entry = registry_.Find(op)) return entry;
    if (op.size() > 1 && op[0] == 'p' && op.find_first_not_of("0123456789.", 1) == kNotFound) {
      return UsageError("write ", op, " as percentile(FIELD, ", op.substr(1), ")");
    }
    std::vector<std::string> names;
    for (const AggregatorRegistry::Entry& entry : registry_.entries()) names.push_back(entry.name);
    const std::string nearest = DidYouMean(op, names);
    return UsageError(
        "there is no aggregation ", Quoted(op),
        nearest.empty() ? Concat("; there are ", absl::StrJoin(names, ", ")) : nearest);
  }

  absl::StatusOr<PlannedOperand> PlanOperand(Operand type, const std::string& field) {
    WEIR_ASSIGN_OR_RETURN(const ColumnId column, scope_.Resolve(field));
    grouping_inputs_.push_back(column);
    if (type != Operand::kNumber && type != Operand::kOrdered) return PlannedOperand{type, column};
    for (const EventPlan::Coercion& coercion : events_.coercions) {
      if (coercion.from == column) return PlannedOperand{type, coercion.to};
    }
    events_.coercions.push_back({column, scope_.NewColumn()});
    return PlannedOperand{type, events_.coercions.back().to};
  }

  absl::StatusOr<size_t> PlanCondition(const std::string& text) {
    const size_t index = Intern(condition_texts_, text);
    if (index < events_.conditions.size()) return index;
    WEIR_ASSIGN_OR_RETURN(
        BoundExpression condition,
        scope_.Bind(text, Scope::Use::kCondition, Concat("if ", Utf8Prefix(text, 200))));
    grouping_inputs_.insert(grouping_inputs_.end(), condition.inputs.begin(),
                            condition.inputs.end());
    events_.conditions.push_back(std::move(condition));
    return index;
  }

  absl::Status AddAggregation(const AggregationSpec& spec) {
    WEIR_ASSIGN_OR_RETURN(const AggregatorRegistry::Entry* const op, FindOp(spec.op));
    std::span<const std::string> arguments = spec.arguments;
    const bool optional = !op->operands.empty() && op->operands[0] == Operand::kOptional;
    if (optional && arguments.size() == 1 && arguments[0] == "*") arguments = {};

    PlannedAggregation planned{.name = spec.name,
                               .label = Concat(op->name, "(", absl::StrJoin(arguments, ", "), ")"),
                               .offset = plan_.state_bytes};
    planned.operands.fill({Operand::kAny, nothing_});
    const size_t field_count = std::min(op->operands.size(), arguments.size());
    if (field_count < op->operands.size() && op->operands[field_count] != Operand::kOptional) {
      return UsageError(planned.label, " needs ",
                        op->operands.size() == 1 ? "a field" : "two fields");
    }
    for (size_t at = 0; at < field_count; ++at) {
      WEIR_ASSIGN_OR_RETURN(planned.operands[at], PlanOperand(op->operands[at], arguments[at]));
    }
    if (planned.name.empty())
      planned.name = field_count == 0 ? op->name : Concat(op->name, "_", arguments[0]);
    if (!spec.condition.empty()) {
      WEIR_ASSIGN_OR_RETURN(planned.condition, PlanCondition(spec.condition));
    }
    absl::StatusOr<std::unique_ptr<Aggregator>> made = op->make(arguments.subspan(field_count));
    if (!made.ok()) return UsageError(planned.label, " ", made.status().message());
    planned.aggregator = *std::move(made);
    plan_.state_bytes += (planned.aggregator->state_bytes() + 7) / 8 * 8;
    plan_.aggregations.push_back(std::move(planned));
    return absl::OkStatus();
  }

  Plan& plan_;
  const GroupSpec& spec_;
  EventPlan& events_;
  const AggregatorRegistry& registry_;
  Scope scope_;
  const ColumnId nothing_;  // never written, so always missing
  std::vector<ColumnId> grouping_inputs_;
  std::vector<std::string> condition_texts_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<const Plan>> Plan::Make(const GroupSpec& spec,
                                                       const AggregatorRegistry& registry,
                                                       Reads reads, Writes writes) {
  auto plan = std::make_unique<Plan>();
  plan->spec = spec;
  if (spec.aggregations.empty()) plan->spec.aggregations.push_back({.op = "count"});
  WEIR_RETURN_IF_ERROR(CheckDurations(spec));
  WEIR_RETURN_IF_ERROR(CheckListSizes(spec));
  WEIR_ASSIGN_OR_RETURN(plan->grid, WindowGrid::Make(spec));
  WEIR_RETURN_IF_ERROR(EventPlanner(*plan, registry).Run());
  WEIR_RETURN_IF_ERROR(PlanRows(*plan));
  if (reads == Reads::kPartials) {
    plan->grid.TakeWholeWindows();
    plan->closing = Closing::kNothing;
  }
  if (writes == Writes::kPartials) {
    // Rows are chosen by the last merge.
    plan->rows.having.reset();
    plan->rows.order.clear();
    plan->rows.limit.reset();
  }
  return plan;
}

const PlannedAggregation* Plan::Unsavable() const {
  for (const PlannedAggregation& each : aggregations) {
    if (!each.aggregator->can_save()) return &each;
  }
  return nullptr;
}

std::string Plan::NameOfGroup(const Key& key) const {
  std::vector<std::string> values;
  const char* packed = key.bytes;
  values.reserve(spec.by.size());
  for (const std::string& field : spec.by)
    values.push_back(Concat(field, "=", Quoted(UnpackValue(packed))));
  return values.empty() ? "the one group" : Concat("the group ", absl::StrJoin(values, ", "));
}

}  // namespace weir
