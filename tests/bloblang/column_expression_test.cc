#include "engine/bloblang/column_expression.h"

#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "aggregators/json_text.h"
#include "engine/decode/json_reader.h"

namespace weir::bloblang {
namespace {

using Use = ColumnExpression::Use;
// Each field's value as JSON, by its path.
using Event = std::map<std::string, std::string>;

// For each event: the result as JSON, or "failed".
std::vector<std::string> Results(const std::string& text, Use use, const std::vector<Event>& events,
                                 NumberStyle style = NumberStyle::kPlain) {
  const absl::StatusOr<ColumnExpression> expression = ColumnExpression::Compile(text, use);
  if (!expression.ok()) return {std::string(expression.status().message())};
  Arena arena;
  JsonReader reader;
  std::vector<const Value*> columns;
  for (const FieldPath& path : expression->fields()) {
    auto* cell = arena.Allocate<Value>(events.size());
    columns.push_back(cell);
    for (const Event& event : events) {
      const auto found = event.find(path.ToString());
      const bool present =
          found != event.end() && reader.Read(arena.Copy(found->second)) == JsonFault::kNone;
      *cell++ = present ? reader.Cell(0, arena) : Value();
    }
  }
  std::vector<uint32_t> rows(events.size());
  std::iota(rows.begin(), rows.end(), 0);
  const ColumnBatch batch{columns, style, [](uint32_t) { return std::string_view("its text"); }};
  std::vector<RowFailure> failures;
  std::vector<Value> values(events.size(), Value::Bool(false));
  if (use == Use::kCondition) {
    std::vector<uint32_t> passed;
    expression->Select(batch, rows, passed, failures);
    for (const uint32_t row : passed) values[row] = Value::Bool(true);
  } else {
    expression->Compute(batch, rows, values.data(), arena, failures);
  }
  std::vector<std::string> results;
  results.reserve(values.size());
  for (const Value& value : values) results.push_back(Quoted(value));
  for (const RowFailure& failure : failures) results[failure.row] = "failed";
  return results;
}

struct Example {
  std::string text;
  Event event;
  std::string result;
};

void Check(Use use, const std::vector<Example>& examples) {
  for (const Example& example : examples) {
    EXPECT_EQ(Results(example.text, use, {example.event})[0], example.result) << example.text;
  }
}

TEST(ColumnExpression, ReadsPathsAsColumns) {
  Check(Use::kCondition,
        {{R"(this.method == "GET")", {{"method", R"("GET")"}}, "true"},
         {R"(method == "GET")", {{"method", R"("GETS")"}}, "false"},
         {"this.t.$date > 5 && this.@at == 1", {{"t.$date", "6"}, {"@at", "1.0"}}, "true"},
         {R"(zones."a.b".n == 1)", {{R"(zones."a.b".n)", "1"}}, "true"},
         {"größe == 2", {{"größe", "2"}}, "true"},
         {R"(this.exists("a.b") && !a.exists("c"))", {{"a.b", "null"}}, "true"},
         {"a.(x | y) == 2", {{"a.y", "2"}}, "true"},
         {R"(json("a.b") == 2)", {{"a.b", "2"}}, "true"},
         {R"(this.keys() == ["k"])", {{"", R"({"k":1})"}}, "true"},
         {"l.any(e -> e.id.host == 1)", {{"l", R"([{"id.host":1}])"}}, "true"},
         {R"(content().contains("its"))", {}, "true"}});
}

TEST(ColumnExpression, NullMakesItsPartFalse) {
  Check(Use::kCondition, {{"x", {}, "false"},
                          {"!x", {}, "false"},
                          {"x > 1", {}, "false"},
                          {"!(x > 1)", {}, "true"},
                          {"x + 1 < 5", {}, "false"},
                          {"x || true", {}, "true"},
                          {"x == null && x != 1", {}, "true"},
                          {R"(x.lowercase().has_prefix("a"))", {}, "false"},
                          {R"(!x.has_prefix("a"))", {}, "true"},
                          {R"(x.has_prefix("a") == false)", {}, "true"},
                          {"x.length() == 0", {}, "false"},
                          {"x.length().catch(3) == 3 && (x | 2) == x.or(2)", {}, "true"},
                          {R"(x.type() == "null")", {}, "true"},
                          {"l.any(e -> e.n > 1)", {{"l", R"([{},{"n":2}])"}}, "true"},
                          {"x > 1", {{"x", R"("many")"}}, "failed"},
                          {"x", {{"x", "1"}}, "failed"},
                          {"x.length() > 0", {{"x", "1"}}, "failed"}});
}

TEST(ColumnExpression, TextThatSpellsANumberIsOne) {
  Check(Use::kCondition, {{"x == 500", {{"x", R"("500")"}}, "true"},
                          {R"(x == "500")", {{"x", "500"}}, "true"},
                          {"x == 500", {{"x", R"("n/a")"}}, "false"},
                          {"9 < x", {{"x", R"("10")"}}, "true"},
                          {"[500, 502].contains(x)", {{"x", R"("502")"}}, "true"},
                          {"x == 12345678901234567890", {{"x", "12345678901234567891"}}, "false"},
                          {"x > 12345678901234567890", {{"x", "12345678901234567891"}}, "true"}});
  const std::vector<Event> cells{{{"x", R"("1,5")"}}, {{"x", R"("1.234")"}}};
  EXPECT_EQ(Results("x > 1.3", Use::kCondition, cells, NumberStyle::kEither),
            (std::vector<std::string>{"true", "failed"}));
}

TEST(ColumnExpression, ComputesCanonicalValues) {
  Check(Use::kEventValue, {{R"(p.split("?").index(0))", {{"p", R"("/a?b")"}}, R"("/a")"},
                           {"x * y", {{"x", R"("2.5")"}, {"y", R"("4")"}}, "10"},
                           {"x * 4", {{"x", "4611686018427387904"}}, "1.8446744073709552e+19"},
                           {"x.round()", {{"x", R"("2.5")"}}, "3"},
                           {"x + 1", {}, "null"},
                           {"x > 1", {}, "null"},
                           {"1 / x", {{"x", "0"}}, "failed"},
                           {R"({"b": x / 1, "a": [y + 1]})", {{"x", "2"}}, R"({"a":[null],"b":2})"},
                           {"x.slice(0, 1)", {{"x", R"("é")"}}, "failed"}});
  Check(Use::kRowValue, {{"1 / x + 1", {{"x", "0"}}, "null"}});
}

TEST(ColumnExpression, PointsAtMistakes) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"a = 1", "compare with ==\n  a = 1\n    ^"},
      {"a && b || c", "add parentheses"},
      {"a == 'x'", "double quotes"},
      {R"(a.has_prefx("x"))", R"(did you mean "has_prefix")"},
      {R"(a.re_match("("))", "not a regular expression"},
      {"a.has_prefix(1)", "expected string"},
      {"counter() > 1", "only in a pipeline"},
      {"@timestamp > 1", "needs this."},
      {"", "expected a value"},
      {std::string(300, '(') + "a" + std::string(300, ')'), "deeper than 256"},
      {std::string(100'000, '!') + "a", "deeper than 256"},
      {std::string((1 << 20) + 1, 'a'), "longer than 1 MiB"}};
  for (const auto& [text, advice] : mistakes) {
    const std::string message = Results(text, Use::kCondition, {{}})[0];
    EXPECT_NE(message.find(advice), std::string::npos) << message;
  }
}

class RandomConditions {
 public:
  std::string Pick(const std::vector<std::string>& choices) {
    return choices[random_() % choices.size()];
  }

  std::string Scalar() {
    return Pick({"null",
                 "true",
                 "false",
                 "0",
                 "1",
                 "-1",
                 "1.5",
                 "500",
                 "9007199254740993",
                 R"("")",
                 R"("1")",
                 R"("1.5")",
                 R"("1,5")",
                 R"("1.500")",
                 R"(" 500")",
                 R"("GET")",
                 R"("GET /")",
                 R"("0123456789")",
                 R"("GET /a/long/path/0")",
                 R"("GET /a/lung/path/0")",
                 "[1]"});
  }

  std::string Condition(int depth) {
    const std::string field = Pick({"a", "b"});
    const std::string op = Pick({" == ", " != ", " < ", " <= ", " > ", " >= "});
    switch (random_() % (depth == 0 ? 6 : 9)) {
      case 0:
        return Pick({field, "this.exists(\"" + field + "\")", field + ".length() > 1"});
      case 1:
      case 2:
        return field + op + Scalar();
      case 3:
        return Scalar() + op + field;
      case 4:
        return field + Pick({".has_prefix", ".has_suffix", ".contains", ".re_match"}) +
               Pick({R"((""))", R"(("1"))", R"(("GET /a/long"))", R"(("T /a/long/path/0"))"});
      case 5:
        return "[" + Scalar() + ", " + Scalar() + "].contains(" + field + ")";
      case 6:
        return "!(" + Condition(depth - 1) + ")";
      default:
        return "(" + Condition(depth - 1) + Pick({") && (", ") || ("}) + Condition(depth - 1) + ")";
    }
  }

 private:
  std::mt19937 random_{7};
};

TEST(ColumnExpression, LoopsAgreeWithTheEvaluator) {
  RandomConditions random;
  std::vector<Event> events(300);
  for (Event& event : events)
    event = {{"a", random.Scalar()}, {random.Pick({"b", "b", "c"}), random.Scalar()}};
  for (int round = 0; round < 600; ++round) {
    const std::string condition = random.Condition(3);
    const auto style = static_cast<NumberStyle>(round % 4);
    // An `if` has no loop of its own.
    ASSERT_EQ(Results(condition, Use::kCondition, events, style),
              Results("if true { " + condition + " }", Use::kCondition, events, style))
        << condition;
  }
}

}  // namespace
}  // namespace weir::bloblang
