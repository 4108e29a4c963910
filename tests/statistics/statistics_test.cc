// The distinct counts, percentiles, spreads, topK, minBy, maxBy and dict, through the interface
// that the engine calls. Every case also runs with its events dealt out to states that then merge.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "aggregators/json_text.h"
#include "aggregators/number.h"
#include "weir/aggregator.h"

namespace weir {
namespace {

using Column = std::vector<Value>;

struct Call {
  std::string op;
  std::vector<std::string> arguments;
};

class StatisticsTest : public testing::Test {
 protected:
  // `null`, a number, or else text.
  Column Values(const std::vector<std::string>& spellings) {
    Column values;
    for (const std::string& spelling : spellings) {
      Value value = spelling == "null" ? Value::Null() : Value::String(arena_.Copy(spelling));
      ReadNumber(spelling, NumberStyle::kPlain, arena_, value);
      values.push_back(value);
    }
    return values;
  }

  // Folds a random share of the events into each of `parts` states, and merges those at random.
  Value Run(const Call& call, const Column& first, const Column& second, size_t parts) {
    const auto op = *AggregatorRegistry().Find(call.op)->make(call.arguments);
    std::vector<char*> states(parts);
    for (char*& state : states) {
      state = arena_.Allocate(op->state_bytes());
      std::fill_n(state, op->state_bytes(), 0);
    }
    std::vector<uint32_t> rows(first.size());
    std::vector<char*> groups(first.size());
    const std::vector<Arena*> arenas(first.size(), &arena_);
    for (uint32_t row = 0; row < rows.size(); ++row) {
      rows[row] = row;
      groups[row] = states[random_() % parts];
    }
    const Value* const seconds = second.empty() ? first.data() : second.data();
    op->Fold({rows, groups.data(), 0, arenas.data(), {first.data(), seconds}, 1});
    for (; states.size() > 1; states.pop_back()) {
      std::shuffle(states.begin(), states.end(), random_);
      op->Merge(states.front(), states.back(), arena_);
    }
    const Value result = op->Finish(states[0], arena_);
    EXPECT_EQ(op->Finish(states[0], arena_), result) << "Finish changed the state";
    return result;
  }

  // The result, which has to be the same however the events are split.
  Value Agreed(const Call& call, const Column& first, const Column& second = {}) {
    const Value whole = Run(call, first, second, 1);
    for (const size_t parts : {2, 7}) {
      EXPECT_EQ(Json(Run(call, first, second, parts)), Json(whole)) << call.op << " in " << parts;
    }
    return whole;
  }

  static std::string Json(const Value& value) {
    ByteBuffer text;
    AppendJson(value, text);
    return std::string(text.view());
  }

  Arena arena_;
  std::mt19937_64 random_{7};
};

TEST_F(StatisticsTest, Examples) {
  const struct {
    Call call;
    std::vector<std::string> first;
    std::vector<std::string> second;
    std::string result;
  } cases[] = {
      {{"countDistinct"}, {"a", "1", "1.0", "null", "a", ""}, {}, "3"},
      {{"countDistinct"}, {"null"}, {}, "0"},
      {{"approxDistinct"}, {"a", "1", "1.0", "null", "a", ""}, {}, "3"},
      {{"approxDistinct"}, {}, {}, "0"},
      {{"median"}, {"8", "null", "1", "2", "3"}, {}, "2.5"},
      {{"median"}, {"null"}, {}, "null"},
      {{"median"}, {"9007199254740993", "1", "9007199254740995"}, {}, "9007199254740993"},
      {{"median"}, {"9007199254740993", "9007199254740997"}, {}, "9007199254740995"},
      {{"median"}, {"1", "123456789012345678901", "1e30"}, {}, "123456789012345678901"},
      {{"median"}, {"-1.5e308", "1.5e308"}, {}, "0"},
      {{"percentile", {"0"}}, {"5", "-3", "9"}, {}, "-3"},
      {{"percentile", {"100%"}}, {"5", "-3", "9"}, {}, "9"},
      {{"percentile", {"0.5%"}}, {"0", "1000"}, {}, "5"},
      {{"approxPercentile", {"50"}}, {"200", "0", "-4", "null", "200", "7"}, {}, "7"},
      {{"approxPercentile", {"100"}}, {"1e-320", "3e-320", "-1e-320", "0"}, {}, "3e-320"},
      {{"approxPercentile", {"0"}}, {"null"}, {}, "null"},
      {{"variance"}, {"4", "null"}, {}, "null"},
      {{"variance"}, {"1736409600000000001", "1736409600000000003"}, {}, "2"},
      {{"stddev"}, {"0.1", "0.1", "0.1"}, {}, "0"},
      {{"topK", {"2"}},
       {"c", "null", "b", "null", "7", "b", "7", "null"},
       {},
       R"([{"value":"b","count":2},{"value":7,"count":2}])"},
      {{"topK", {"1000000000000"}}, {"null"}, {}, "[]"},
      {{"minBy"}, {"a", "b", "c", "d"}, {"null", "2", "1.5", "1.5"}, R"("c")"},
      {{"maxBy"}, {"a", "null", "c"}, {"9", "10", "10"}, "null"},
      {{"maxBy"}, {"a", "b"}, {"null", "null"}, "null"},
      {{"dict"},
       {"z", "1", "null", "z", "a"},
       {"1", "x", "y", "null", "2.5"},
       R"({"z":null,"1":"x","a":2.5})"},
      {{"dict"}, {}, {}, "{}"},
  };
  for (const auto& each : cases) {
    EXPECT_EQ(Json(Agreed(each.call, Values(each.first), Values(each.second))), each.result)
        << each.call.op;
  }
  const Column same_name{Value::Int(1), Value::String(arena_.Copy("1"))};
  EXPECT_EQ(Json(Agreed({"dict"}, same_name, Values({"a", "b"}))), R"({"1":"b"})");
}

TEST_F(StatisticsTest, WrongArgumentsAreRefused) {
  const AggregatorRegistry registry;
  for (const Call& call : std::vector<Call>{{"percentile"},
                                            {"percentile", {"0.99"}},
                                            {"percentile", {"101"}},
                                            {"percentile", {"nan"}},
                                            {"approxPercentile", {"-1"}},
                                            {"approxPercentile", {"5", "6"}},
                                            {"median", {"50"}},
                                            {"topK"},
                                            {"topK", {"0"}},
                                            {"topK", {"-2"}}}) {
    EXPECT_TRUE(absl::IsInvalidArgument(registry.Find(call.op)->make(call.arguments).status()))
        << call.op;
  }
}

TEST_F(StatisticsTest, ExactOpsMatchAPlainModel) {
  for (int round = 0; round < 40; ++round) {
    Column numbers(2 + random_() % 600);
    Column places;
    std::vector<double> sorted;
    std::map<double, int> counts;
    long double sum = 0;
    for (Value& number : numbers) {
      sorted.push_back(1e9 + static_cast<double>(random_() % 200) / 4);
      number = Value::Number(sorted.back());
      places.push_back(Value::Int(static_cast<int64_t>(places.size())));
      ++counts[sorted.back()];
      sum += sorted.back();
    }
    const auto size = static_cast<double>(sorted.size());
    EXPECT_EQ(Agreed({"minBy"}, places, numbers).as_int(),
              std::min_element(sorted.begin(), sorted.end()) - sorted.begin());
    EXPECT_EQ(Agreed({"maxBy"}, places, numbers).as_int(),
              std::max_element(sorted.begin(), sorted.end()) - sorted.begin());
    const double top = *std::max_element(sorted.begin(), sorted.end(),
                                         [&](double a, double b) { return counts[a] < counts[b]; });
    EXPECT_EQ(Json(Agreed({"topK", {"1"}}, numbers)), R"([{"value":)" + Json(Value::Number(top)) +
                                                          R"(,"count":)" +
                                                          std::to_string(counts[top]) + "}]");
    EXPECT_EQ(Agreed({"countDistinct"}, numbers).as_int(), std::ssize(counts));
    Agreed({"dict"}, numbers, places);

    std::sort(sorted.begin(), sorted.end());
    const auto percent = static_cast<double>(random_() % 100);
    const double at = (size - 1) * percent / 100;
    const auto below = static_cast<size_t>(at);
    EXPECT_NEAR(Agreed({"percentile", {std::to_string(percent)}}, numbers).ToDouble(),
                std::lerp(sorted[below], sorted[below + 1], at - std::floor(at)), 1e-6);

    long double squares = 0;
    for (const double each : sorted) squares += (each - sum / size) * (each - sum / size);
    const auto variance = static_cast<double>(squares / (size - 1));
    EXPECT_NEAR(Run({"variance"}, numbers, {}, 5).ToDouble(), variance, variance * 1e-12);
    EXPECT_NEAR(Run({"stddev"}, numbers, {}, 1).ToDouble(), std::sqrt(variance), 1e-10);
  }
}

TEST_F(StatisticsTest, ApproxDistinctHasAStandardErrorUnderOnePercent) {
  double squared_errors = 0;
  int rounds = 0;
  for (double size = 500; size < 300'000; size *= 1.1, ++rounds) {
    Column values;
    const auto start = static_cast<int64_t>(random_() >> 8);
    for (int64_t at = 0; at < static_cast<int64_t>(size); ++at) {
      values.push_back(rounds % 4 == 0 ? Value::String(arena_.Copy(std::to_string(start + at)))
                                       : Value::Int(start + at));
    }
    const Value merged = Run({"approxDistinct"}, values, {}, 5);
    EXPECT_EQ(Run({"approxDistinct"}, values, {}, 1), merged);
    const double error = merged.ToDouble() / std::floor(size) - 1;
    // In a small set only equal marks cost a count, which about one set in a hundred has.
    EXPECT_NEAR(merged.ToDouble(), std::floor(size), size < 2000 ? 1 : size * 0.03);
    squared_errors += error * error;
  }
  EXPECT_LT(std::sqrt(squared_errors / rounds), 0.01);
}

TEST_F(StatisticsTest, ApproxPercentileIsWithinOnePercent) {
  for (int round = 0; round < 60; ++round) {
    std::lognormal_distribution<double> size(0, round % 3 == 0 ? 60 : 2);
    std::vector<double> numbers(1 + random_() % 3000);
    Column values;
    for (double& number : numbers) {
      number = size(random_) * (random_() % 4 == 0 ? -1 : 1);
      values.push_back(Value::Number(number));
    }
    std::sort(numbers.begin(), numbers.end());
    const size_t percent = 1 + random_() % 100;
    const double truth = numbers[(numbers.size() * percent + 99) / 100 - 1];
    EXPECT_NEAR(Agreed({"approxPercentile", {std::to_string(percent)}}, values).ToDouble(), truth,
                std::abs(truth) * 0.008);
  }
}

}  // namespace
}  // namespace weir
