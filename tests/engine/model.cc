#include "tests/engine/model.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "tests/engine/harness.h"

namespace weir::test {
namespace {

using Type = Datum::Type;
using Tuple = std::vector<Datum>;
using Members = std::vector<const Event*>;

// Text that spells a number becomes that number.
Datum Numeric(const Datum& value) {
  if (value.type != Type::kText || value.text.empty()) return value;
  char* end = nullptr;
  const double number = std::strtod(value.text.c_str(), &end);
  return *end == '\0' ? Datum::Number(number) : value;
}

// Empty where the condition fails.
using Verdict = std::optional<bool>;

Verdict IsGet(const Event& event) { return event["m"] == Datum::Text("GET"); }

Verdict IsServerError(const Event& event) {
  const Datum status = Numeric(event["s"]);
  if (status.is_null()) return false;
  return status.type == Type::kNumber ? Verdict(status.number >= 500) : std::nullopt;
}

const std::map<std::string, Verdict (*)(const Event&)>& Conditions() {
  static const std::map<std::string, Verdict (*)(const Event&)> conditions{
      {R"(this.m == "GET")", IsGet},
      {"s >= 500", IsServerError},
      {"m != null", [](const Event& e) -> Verdict { return !e["m"].is_null(); }},
      {"s == 500", [](const Event& e) -> Verdict { return Numeric(e["s"]) == Datum::Number(500); }},
      {R"(m.has_suffix("ET"))",
       [](const Event& e) -> Verdict { return e["m"].text.ends_with("ET"); }},
      {R"(m == "GET" && s >= 500)",
       [](const Event& e) { return *IsGet(e) ? IsServerError(e) : false; }},
      {R"(m == "GET" || s >= 500)",
       [](const Event& e) { return *IsGet(e) ? true : IsServerError(e); }},
  };
  return conditions;
}

Verdict Holds(const std::string& condition, const Event& event) {
  return condition.empty() ? true : Conditions().at(condition)(event);
}

bool Adds(const std::string& op) { return op == "sum" || op == "average"; }
bool Orders(const std::string& op) { return op == "min" || op == "max"; }

Datum OperandOf(const AggregationSpec& aggregation, const Event& event) {
  Datum value = aggregation.arguments.empty() ? Datum() : event[aggregation.arguments[0]];
  if (!Adds(aggregation.op) && !Orders(aggregation.op)) return value;
  return value == Datum::Text("") || value == Datum::Text("-") ? Datum() : Numeric(value);
}

bool Fits(const std::string& op, const Datum& value) {
  if (value.is_null() || value.type == Type::kNumber) return true;
  return !Adds(op) && (!Orders(op) || value.type == Type::kText);
}

Datum ArrayOf(const Tuple& values, bool distinct) {
  std::set<Datum> seen;
  std::string json;
  for (const Datum& value : values) {
    if (!distinct || seen.insert(value).second) json += (json.empty() ? "" : ",") + value.Json();
  }
  return Datum::Composite("[" + json + "]");
}

Datum Aggregate(const AggregationSpec& aggregation, const Members& members) {
  const std::string& op = aggregation.op;
  const bool skips_nulls = op.ends_with("NotNull") || Adds(op) || Orders(op);
  Tuple values;
  for (const Event* event : members) {
    const Datum value = OperandOf(aggregation, *event);
    if (*Holds(aggregation.condition, *event) && !(skips_nulls && value.is_null())) {
      values.push_back(value);
    }
  }
  const auto count = static_cast<double>(values.size());
  if (op.starts_with("count")) return Datum::Number(count);
  if (op.starts_with("collect")) return ArrayOf(values, op.starts_with("collectDistinct"));
  if (values.empty()) return {};
  if (op.starts_with("first")) return values.front();
  if (op.starts_with("last")) return values.back();
  if (op == "min") return *std::min_element(values.begin(), values.end());
  if (op == "max") return *std::max_element(values.begin(), values.end());
  double sum = 0;
  for (const Datum& value : values) sum += value.number;
  return Datum::Number(op == "sum" ? sum : sum / count);
}

class Model {
 public:
  Model(const GroupSpec& spec, int64_t now)
      : spec_(spec),
        now_(now),
        length_(spec.every ? spec.every->count / 1000 : 1),
        step_(spec.slide ? spec.slide->count / 1000 : length_),
        names_(spec.by) {
    for (const AggregationSpec& aggregation : spec.aggregations) names_.push_back(aggregation.name);
  }

  void Read(const Source& source) {
    std::optional<int64_t> watermark;
    for (const Event& event : source.events) {
      const std::string fate = FateOf(event, watermark);
      if (fate == "grouped") {
        ++expected_.grouped;
        Group(event);
      } else if (fate == "filtered") {
        ++expected_.filtered;
      } else if (fate == "late" && spec_.late == LatePolicy::kEmit) {
        ++expected_.grouped;
      } else {
        expected_.rejects.push_back(source.name + ":" + std::to_string(event.line) + " " + fate +
                                    " " + event.text);
        continue;
      }
      if (!spec_.lateness) continue;
      const int64_t reached = std::min(*event.time, now_) - absl::ToInt64Seconds(*spec_.lateness);
      watermark = std::max(watermark.value_or(reached), reached);
    }
  }

  Expected Finish() {
    // A job with neither keys nor windows always has its one row.
    if (!spec_.every && spec_.by.empty()) windows_[0].keys.resize(1);
    if (spec_.fill && !windows_.empty()) {
      const int64_t last = windows_.rbegin()->first;
      for (int64_t start = windows_.begin()->first; start < last; start += step_) {
        Window& window = windows_[start];
        if (window.keys.empty() && spec_.by.empty()) window.keys.emplace_back();
      }
    }
    for (auto& [start, window] : windows_) {
      for (const Tuple& row : RowsOf(window)) Write(start, row);
    }
    return expected_;
  }

 private:
  struct Window {
    std::vector<Tuple> keys;  // by first appearance
    std::map<Tuple, Members> groups;
  };

  // Ascending.
  std::vector<int64_t> WindowStarts(const Event& event) const {
    if (!spec_.every) return {0};
    std::vector<int64_t> starts;
    for (int64_t start = *event.time - length_ + 1; start <= *event.time; ++start) {
      if (start % step_ == 0) starts.push_back(start);
    }
    return starts;
  }

  std::string FateOf(const Event& event, std::optional<int64_t> watermark) const {
    if (event.broken) return "syntax";
    if (spec_.every && !event.time) return "time";
    if (spec_.lateness && *event.time > now_ + absl::ToInt64Seconds(spec_.max_ahead)) {
      return "future";
    }
    const Verdict passes = Holds(spec_.where, event);
    if (!passes) return "condition";
    if (!*passes) return "filtered";
    for (const AggregationSpec& each : spec_.aggregations) {
      if (!Holds(each.condition, event)) return "condition";
    }
    for (const AggregationSpec& each : spec_.aggregations) {
      if (*Holds(each.condition, event) && !Fits(each.op, OperandOf(each, event))) return "type";
    }
    return watermark && *watermark >= WindowStarts(event)[0] + length_ ? "late" : "grouped";
  }

  void Group(const Event& event) {
    Tuple key;
    for (const std::string& path : spec_.by) key.push_back(event[path]);
    for (const int64_t start : WindowStarts(event)) {
      Window& window = windows_[start];
      if (!window.groups.contains(key)) window.keys.push_back(key);
      window.groups[key].push_back(&event);
    }
  }

  bool SortsBefore(const Tuple& left, const Tuple& right) const {
    for (const SortKey& key : spec_.sort) {
      const size_t column = std::find(names_.begin(), names_.end(), key.field) - names_.begin();
      if (left[column] != right[column]) return (left[column] < right[column]) != key.descending;
    }
    return false;
  }

  std::vector<Tuple> RowsOf(Window& window) const {
    std::vector<Tuple> rows;
    for (const Tuple& key : window.keys) {
      Tuple& row = rows.emplace_back(key);
      for (const AggregationSpec& each : spec_.aggregations) {
        row.push_back(Aggregate(each, window.groups[key]));
      }
    }
    std::stable_sort(rows.begin(), rows.end(), [this](const Tuple& left, const Tuple& right) {
      return SortsBefore(left, right);
    });
    rows.resize(std::min(rows.size(), spec_.limit.value_or(rows.size())));
    return rows;
  }

  void Write(int64_t start, const Tuple& row) {
    std::string members;
    if (spec_.every) {
      members = ",\"window_start\":" + JsonTime(absl::FromUnixSeconds(start)) +
                ",\"window_end\":" + JsonTime(absl::FromUnixSeconds(start + length_));
    }
    for (size_t column = 0; column < row.size(); ++column) {
      members += "," + JsonString(names_[column]) + ":" + row[column].Json();
    }
    expected_.rows += "{" + members.substr(1) + "}\n";
  }

  const GroupSpec& spec_;
  int64_t now_;
  int64_t length_;
  int64_t step_;
  std::vector<std::string> names_;
  std::map<int64_t, Window> windows_;
  Expected expected_;
};

}  // namespace

std::string Datum::Json() const {
  if (type == Type::kNull) return "null";
  if (type == Type::kNumber) return JsonDouble(number);
  return type == Type::kText ? JsonString(text) : text;
}

Datum Event::operator[](const std::string& path) const {
  const auto found = fields.find(path);
  return found == fields.end() ? Datum() : found->second;
}

std::vector<std::string> ModelConditions() {
  std::vector<std::string> texts;
  for (const auto& condition : Conditions()) texts.push_back(condition.first);
  return texts;
}

Expected RunModel(const GroupSpec& spec, const std::vector<Source>& sources, int64_t now) {
  Model model(spec, now);
  for (const Source& source : sources) model.Read(source);
  return model.Finish();
}

}  // namespace weir::test
