#include "engine/config/adverity.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "aggregators/distinct_values.h"
#include "aggregators/json_text.h"
#include "engine/common/advice.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/config/yaml.h"
#include "engine/decode/csv_header.h"
#include "engine/decode/field_path.h"

namespace weir {
namespace {

using Names = std::vector<std::string>;

constexpr size_t kLongestSubtableName = 200;

absl::StatusOr<std::string> Supported(const YamlNode& node, std::string_view what,
                                      const Names& known) {
  WEIR_ASSIGN_OR_RETURN(std::string name, node.AsText(what));
  if (std::find(known.begin(), known.end(), name) != known.end()) return name;
  return node.Error(Concat(what, " ", Quoted(name), " is not supported, only ",
                           absl::StrJoin(known, ", "), DidYouMean(name, known)));
}

// Null if the parameter is absent, null or "".
const YamlNode* Parameter(const YamlNode& parameters, std::string_view name) {
  const YamlNode* const node = parameters.Find(name);
  const bool unset =
      node == nullptr || node->is_null() || (node->is_scalar() && node->text.empty());
  return unset ? nullptr : node;
}

// The items of a list, or else the node itself.
std::span<const YamlNode> OneOrMany(const YamlNode& node) {
  return node.is_list() ? std::span(node.items) : std::span(&node, 1);
}

absl::StatusOr<std::string> SubtableName(const YamlNode& node) {
  WEIR_ASSIGN_OR_RETURN(std::string name, node.AsText("subtable"));
  const bool unsafe = std::any_of(name.begin(), name.end(), [](char byte) {
    return byte == '/' || byte == '\\' || absl::ascii_iscntrl(static_cast<unsigned char>(byte));
  });
  if (!unsafe && !name.starts_with('.') && name.size() <= kLongestSubtableName) return name;
  return node.Error(Concat("the subtable ", Quoted(name), " cannot name a file: it has a slash, ",
                           "a control character, a leading dot or over ", kLongestSubtableName,
                           " bytes"));
}

class ScriptReader {
 public:
  absl::StatusOr<AdverityScript> Read(const YamlNode& root) {
    if (!root.is_list()) return root.Error("a script is a list of steps");
    for (const YamlNode& step : root.items) {
      if (step.items.size() != 2) return step.Error(R"(a step is ["name", {parameters}])");
      WEIR_ASSIGN_OR_RETURN(const std::string name,
                            Supported(step.items[0], "the step", {"aggregate", "convertnumbers"}));
      WEIR_RETURN_IF_ERROR(name == "aggregate" ? ReadAggregate(step.items[1])
                                               : ReadConvertNumbers(step.items[1]));
    }
    script_.converts_result = converted_;
    return std::move(script_);
  }

 private:
  absl::Status ReadConvertNumbers(const YamlNode& parameters) {
    WEIR_RETURN_IF_ERROR(parameters.CheckKeys(Names{"subtable", "_comment", "comment"}));
    converted_ = true;
    const YamlNode* const subtable = Parameter(parameters, "subtable");
    if (subtable == nullptr) return absl::OkStatus();
    return subtable->Error("convertnumbers on a subtable is not supported");
  }

  absl::Status ReadAggregate(const YamlNode& parameters) {
    WEIR_RETURN_IF_ERROR(parameters.CheckKeys(
        Names{"key", "rules", "presorted", "subtable", "_comment", "comment"}));
    AdverityStep& step = script_.steps.emplace_back();
    step.origin = parameters.origin;
    step.spec.text_as_numbers = converted_;
    outputs_.clear();
    if (const YamlNode* const keys = Parameter(parameters, "key")) {
      for (const YamlNode& key : OneOrMany(*keys)) WEIR_RETURN_IF_ERROR(ReadKey(key, step));
    }
    if (const YamlNode* const rules = Parameter(parameters, "rules")) {
      for (const YamlNode& rule : OneOrMany(*rules)) WEIR_RETURN_IF_ERROR(ReadRule(rule, step));
    }
    if (step.columns.empty()) return parameters.Error("aggregate needs a key or a rule");
    if (const YamlNode* const presorted = Parameter(parameters, "presorted")) {
      step.presorted = presorted->text == "true";
      if (!step.presorted && presorted->text != "false") {
        return presorted->Error("presorted takes true or false");
      }
    }
    if (const YamlNode* const subtable = Parameter(parameters, "subtable")) {
      WEIR_ASSIGN_OR_RETURN(step.subtable, SubtableName(*subtable));
      if (subtables_.insert(step.subtable).second) return absl::OkStatus();
      return subtable->Error(Concat("an earlier step writes ", Quoted(step.subtable), " too"));
    }
    table_ = step.columns;
    converted_ = false;
    return absl::OkStatus();
  }

  absl::StatusOr<FieldPath> ReadSource(const YamlNode& node) const {
    WEIR_ASSIGN_OR_RETURN(std::string name, node.AsText("a column's name"));
    FieldPath column{{{name, /*quoted=*/true}}};
    if (table_) {
      const absl::StatusOr<size_t> found = FindColumn(*table_, column);
      if (!found.ok()) return node.Error(Std(found.status().message()));
      column.segments[0].name = (*table_)[*found];
      return column;
    }
    // In JSON input, dots lead into objects.
    absl::StatusOr<FieldPath> path = FieldPath::Parse(name);
    return path.ok() && path->Joined() == name ? *std::move(path) : column;
  }

  absl::Status AddOutput(const std::string& name, const YamlNode& at, AdverityStep& step) {
    step.columns.push_back(name);
    if (outputs_.insert(name).second) return absl::OkStatus();
    return at.Error(Concat("two output columns are called ", Quoted(name)));
  }

  absl::Status ReadKey(const YamlNode& key, AdverityStep& step) {
    WEIR_ASSIGN_OR_RETURN(const FieldPath column, ReadSource(key));
    step.spec.by.push_back(column.ToString());
    step.spec.sort.push_back({column.ToString()});
    return AddOutput(column.Joined(), key, step);
  }

  absl::Status ReadRule(const YamlNode& rule, AdverityStep& step) {
    if (rule.items.size() != 3) return rule.Error("a rule is [output column, source, operator]");
    AggregationSpec& aggregation = step.spec.aggregations.emplace_back();
    WEIR_ASSIGN_OR_RETURN(aggregation.name, rule.items[0].AsText("the output column"));
    if (aggregation.name.empty()) return rule.Error("the output column has no name");
    WEIR_ASSIGN_OR_RETURN(
        const std::string op,
        Supported(rule.items[2], "the operator", {"sum", "len", "avg", "min", "max", "json"}));
    aggregation.op = op == "len" ? "count" : op;
    const std::span<const YamlNode> sources = OneOrMany(rule.items[1]);
    if (sources.size() != (op == "json" ? 2U : 1U)) {
      return rule.items[1].Error(Concat(
          op, " takes ", op == "json" ? "[column of keys, column of values]" : "one column"));
    }
    for (const YamlNode& source : sources) {
      WEIR_ASSIGN_OR_RETURN(const FieldPath column, ReadSource(source));
      aggregation.arguments.push_back(column.ToString());
    }
    return AddOutput(aggregation.name, rule, step);
  }

  AdverityScript script_;
  /// The current table's columns, unless that is still the input.
  std::optional<Names> table_;
  bool converted_ = false;
  std::set<std::string> outputs_;
  std::set<std::string> subtables_;
};

}  // namespace

absl::StatusOr<AdverityScript> ParseAdverityScript(std::string_view text, std::string_view name) {
  WEIR_ASSIGN_OR_RETURN(const YamlNode root, ParseYaml(text, name));
  return ScriptReader().Read(root);
}

AggregatorRegistry AdverityAggregators() {
  AggregatorRegistry registry;
  registry.Register<Dict</*AllText=*/true>>("json");
  return registry;
}

}  // namespace weir
