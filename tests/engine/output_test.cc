// How rows and rejects are written.

#include <algorithm>

#include "engine/common/text.h"
#include "tests/engine/harness.h"

namespace weir::test {
namespace {

TEST(Output, JsonIsOneArray) {
  const auto compact = [](std::string_view flags, std::string_view input) {
    std::string text = RunJob(ParseJob(flags), input).text;
    std::erase_if(text, [](char byte) { return byte == '\n' || byte == ' '; });
    return text;
  };
  const std::string_view input = R"([{"k":1},{"k":2}])";
  EXPECT_EQ(compact("--by k --format json", input), R"([{"k":1,"count":1},{"k":2,"count":1}])");
  EXPECT_EQ(compact("--by k --format json", ""), "[]");
  EXPECT_EQ(compact("--by k --format json --having false", input), "[]");
  EXPECT_EQ(compact("--by k --format json --having k == 2", input), R"([{"k":2,"count":1}])");
  EXPECT_EQ(compact("--by k --wrap r", input), R"({"r":[{"k":1,"count":1},{"k":2,"count":1}]})");
}

TEST(Output, LongListsKeepTheirCommas) {
  std::string input;
  std::string rows;
  for (int key = 0; key < 20'000; ++key) {
    const std::string member = "{\"k\":" + std::to_string(key);
    input += member + "}\n";
    if (key >= 9'000) rows += (rows.empty() ? "" : ",") + member + ",\"count\":1}";
  }
  const Outcome outcome = RunJob(ParseJob("--by k --wrap r --having k >= 9000 --workers 3"), input);
  EXPECT_TRUE(outcome.text == "{\"r\":[" + rows + "]}\n");
}

TEST(Output, CsvCellsStayText) {
  const std::string_view input = R"([{"k":"=1+1"},{"k":"@a"},{"k":"-x,y"},{"k":"-3"},{"k":-2.5},
                                     {"k":"a\"b"},{"k":[1,2]},{"k":true},{}])";
  CheckExamples({
      {"--by k --format csv", input, R"(k,count
                                        '=1+1,1
                                        '@a,1
                                        "'-x,y",1
                                        -3,1
                                        -2.5,1
                                        "a""b",1
                                        "[1,2]",1
                                        true,1
                                        ,1)"},
      {"--by k --format csv --raw-cells --limit 1", input, "k,count\n=1+1,1"},
      {"--by @k --format csv", R"({"@k":"a\nb"})", "'@k,count\n\"a\nb\",1"},
      {"--by k --format csv", "", "k,count"},
  });
}

TEST(Output, TablesEscapeControlCharacters) {
  const std::string table =
      RunJob(ParseJob("--by k --format table"), R"({"k":"a\u001b[2J\n\u009b\u007fz"})").text;
  EXPECT_TRUE(Mentions(table, "count"));
  EXPECT_TRUE(Mentions(table, "[2J"));
  for (const char* control : {"\x1B", "J\n", "\xC2\x9B", "\x7F"}) {
    EXPECT_FALSE(Mentions(table, control));
  }
}

TEST(Output, ALongTableIsLaidOutForItsWidestCell) {
  std::string input;
  for (int key = 0; key < 20'000; ++key) input += Concat(R"({"k":)", key, "}\n");
  input += R"({"k":1234567890})";
  const std::vector<std::string> lines =
      LinesOf(RunJob(ParseJob("--by k --format table --workers 2"), input).text);
  ASSERT_EQ(lines.size(), 20'003U);
  EXPECT_EQ(lines[1], "----------  -----");
  EXPECT_EQ(lines[2], "         0      1");
  EXPECT_EQ(lines.back(), "1234567890      1");
}

TEST(Output, NoFormatLeavesTypedRows) {
  const Outcome outcome = RunJob(ParseJob("--by k --format none"), R"({"k":"a"})");
  EXPECT_EQ(outcome.text, "");
  EXPECT_EQ(outcome.typed, "{\"k\":\"a\",\"count\":1}\n");
}

TEST(Output, SortOrdersKinds) {
  CheckExamples({{"--by k --sort k --format csv",
                  R"([{"k":"a"},{"k":10},{"k":"B"},{"k":true},{"k":9.5},{},{"k":false},{"k":"é"}])",
                  "k,count\n,1\nfalse,1\ntrue,1\n9.5,1\n10,1\nB,1\na,1\né,1"},
                 {"--by k --limit 0", R"({"k":1})", ""}});
}

TEST(Output, SortBreaksTiesOfAnySize) {
  std::string input;
  std::vector<std::pair<int, std::string>> rows;
  for (int at = 0; at < 40'000; ++at) {
    const int key = at * 7919 % 40'000;
    rows.emplace_back(key < 30'000 ? 0 : key / 3,
                      std::string(static_cast<size_t>(key % 9), 'x') + std::to_string(key));
    input += Concat(R"({"a":)", rows.back().first, R"(,"b":"n)", rows.back().second, "\"}\n");
  }
  std::ranges::sort(rows);
  std::string wanted = "a,b,count\n";
  for (const auto& [first, second] : rows) wanted += Concat(first, ",n", second, ",1\n");
  EXPECT_TRUE(RunJob(ParseJob("--by a,b --sort a,b --format csv --workers 2"), input).text ==
              wanted);
}

TEST(Output, RejectsAreLinesOfJson) {
  const Outcome outcome =
      RunJob(ParseJob("--agg sum(v) --name a.ndjson"), "{ \"v\":\"é\"}\n{\"v\":\"\xFF\"}\n");
  ASSERT_EQ(outcome.RejectedLines(), "type:1 syntax:2");
  const std::string json = outcome.rejects[0].ToJson();
  EXPECT_TRUE(json.starts_with(R"j({"reason":"type","message":"sum(v): \"é\" is not a number)j"))
      << json;
  const std::string ending = R"(","source":"a.ndjson","line":1,"event":"{ \"v\":\"é\"}"})";
  EXPECT_TRUE(json.ends_with(ending + "\n")) << json;
  const std::string_view cut_before_the_accent = R"("event":"{ \"v\":\"")";
  EXPECT_TRUE(Mentions(outcome.rejects[0].ToJson(8), cut_before_the_accent));
  EXPECT_TRUE(Mentions(outcome.rejects[1].ToJson(), R"("event_base64":"eyJ2Ijoi/yJ9")"));
}

}  // namespace
}  // namespace weir::test
