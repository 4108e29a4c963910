#include <algorithm>

#include "absl/strings/str_join.h"
#include "aggregators/json_text.h"
#include "engine/common/advice.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/decode/json_scalars.h"
#include "engine/group/blame.h"
#include "engine/group/plan.h"

namespace weir {
namespace {

class RowPlanner {
 public:
  explicit RowPlanner(Plan& plan)
      : plan_(plan),
        spec_(plan.spec),
        rows_(plan.rows),
        scope_([this](const FieldPath& path) { return Unknown(path); }) {}

  absl::Status Run() {
    WEIR_RETURN_IF_ERROR(NameGivenColumns());
    std::vector<ColumnId> used;
    for (size_t index = 0; index < spec_.calc.size(); ++index) {
      const auto& [name, expression] = spec_.calc[index];
      WEIR_ASSIGN_OR_RETURN(
          const ColumnId column,
          Blame(scope_.Define(name, expression, Scope::Use::kRowValue, Concat("--calc ", name)),
                "calc", index));
      WEIR_RETURN_IF_ERROR(Blame(AddOutput(name, column), "calc", index));
      used.push_back(column);
    }
    if (!spec_.having.empty()) {
      WEIR_ASSIGN_OR_RETURN(
          rows_.having,
          Blame(scope_.Bind(spec_.having, Scope::Use::kCondition, "--having"), "having"));
      used.insert(used.end(), rows_.having->inputs.begin(), rows_.having->inputs.end());
    }
    for (size_t index = 0; index < spec_.sort.size(); ++index) {
      WEIR_ASSIGN_OR_RETURN(const ColumnId column,
                            Blame(SortColumn(spec_.sort[index].field), "sort", index));
      rows_.order.push_back({column, spec_.sort[index].descending});
      used.push_back(column);
    }
    rows_.limit = spec_.limit;
    rows_.computations = scope_.TakeComputationsFor(used);
    rows_.column_count = rows_.given_count + scope_.computed_count();

    for (const Computation& computation : rows_.computations) {
      used.insert(used.end(), computation.inputs().begin(), computation.inputs().end());
    }
    rows_.needed_for_choice.resize(rows_.given_count);
    for (const ColumnId column : used) {
      if (!column.computed) rows_.needed_for_choice[column.index] = true;
    }
    return absl::OkStatus();
  }

 private:
  ColumnId NextGiven() { return {static_cast<uint32_t>(rows_.given_count++)}; }

  absl::Status NameGivenColumns() {
    for (size_t index = 0; index < spec_.by.size(); ++index) {
      const ColumnId column = NextGiven();
      scope_.Name(FieldPath::Parse(spec_.by[index])->Joined(), column);
      WEIR_RETURN_IF_ERROR(Blame(AddOutput(spec_.by[index], column), "by", index));
    }
    for (size_t index = 0; index < plan_.aggregations.size(); ++index) {
      const ColumnId column = NextGiven();
      scope_.Name(plan_.aggregations[index].name, column);
      WEIR_RETURN_IF_ERROR(Blame(AddOutput(plan_.aggregations[index].name, column), "agg", index));
    }
    if (plan_.grid.windowed()) {
      scope_.Name("window_start", NextGiven());
      scope_.Name("window_end", NextGiven());
    }
    return absl::OkStatus();
  }

  absl::Status AddOutput(const std::string& name, ColumnId column) {
    std::vector<std::string>& names = rows_.output_names;
    const bool reserved =
        (plan_.grid.windowed() && (name == "window_start" || name == "window_end")) ||
        (plan_.closing != Closing::kNothing && name == "partial");
    if (reserved || std::find(names.begin(), names.end(), name) != names.end()) {
      return UsageError("two output fields are named ", Quoted(name),
                        "; give one a name with NAME=");
    }
    if (!IsUtf8(name)) return UsageError("an output field's name is not UTF-8");
    names.push_back(name);
    rows_.outputs.push_back(column);
    return absl::OkStatus();
  }

  absl::StatusOr<ColumnId> SortColumn(const std::string& field) {
    const std::vector<std::string>& names = rows_.output_names;
    const auto exact = std::find(names.begin(), names.end(), field);
    if (exact == names.end()) return scope_.Resolve(field);
    return rows_.outputs[static_cast<size_t>(exact - names.begin())];
  }

  absl::Status Unknown(const FieldPath& path) const {
    if (path.segments.empty()) return UsageError("name a field of the row, not the whole row");
    return UsageError("rows have no field ", Quoted(path.Joined()), ", only ",
                      absl::StrJoin(rows_.output_names, ", "),
                      DidYouMean(path.Joined(), rows_.output_names));
  }

  const Plan& plan_;
  const GroupSpec& spec_;
  RowPlan& rows_;
  Scope scope_;
};

}  // namespace

absl::Status PlanRows(Plan& plan) { return RowPlanner(plan).Run(); }

}  // namespace weir
