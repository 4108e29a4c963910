#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tests/pipeline/run_pipeline.h"

namespace weir {
namespace {

using testing::HasSubstr;

absl::Status Lint(const std::string& yaml) {
  const std::map<std::string, std::string> variables{{"EMPTY", ""}, {"CODED", "ZHJvcA=="}};
  const auto variable = [&](const std::string& name) {
    return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
  };
  return Pipeline::Parse(yaml, {"c.yaml", variable}).status();
}

TEST(PipelineConfig, NamesEachMistakeWithItsPlace) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"pipeline:\n  processors:\n    - grup_by: []",
       R"(c.yaml:3:7: weir has no processor "grup_by"; did you mean "group_by"?)"},
      {"input: {nats_stream: {}}", R"(no input "nats_stream"; it has batched, broker)"},
      {"output:\n  file: {path: a, codex: lines}",
       R"(c.yaml:2:19: weir has no field "codex" in file; did you mean "codec"?)"},
      {"pipeline:\n  processors:\n    - mapping: |\n        root.a = 1\n        root.b = "
       "this.uppercse()\n",
       R"(c.yaml:5: unknown method "uppercse"; did you mean "uppercase"?)"},
      {"output: {file: {path: '${! this. }'}}", "c.yaml:1:23: expected the name"},
      {"output: {file: {}}", R"(file needs the field "path")"},
      {"output: {stdout: {}, drop: {}}", "out of place"},
      {"output: {switch: {cases: [{output: {drop: {}}}]}}", "at least two"},
      {"input: {batched: {child: {stdin: {}}}}", "it needs a count"},
      {"input: {batched: {child: {stdin: {}}, policy: {period: 1d}}}", "not a duration"},
      {"input: {stdin: {scanner: {avro: {}}}}", R"("avro" is not one of lines)"},
      {"input: {stdin: {codec: 'regex:a'}}", "no codec"},
      {"input: {generate: {mapping: '1', interval: '* * * * *'}}", "no cron"},
      {"buffer: {memory: {}}", R"(no field "memory" in buffer)"},
      {"buffer: {system_window: {size: 1s, slide: 2s}}", "less than size"},
      {"pipeline: {processors: [{compress: {algorithm: bzip2}}]}", R"("bzip2" is not one of)"},
      {"pipeline: {processors: [{try: [{aggregate: {}}]}]}", "cannot stand inside"},
      {"pipeline:\n  processors:\n    - aggregate:\n        agg: [summ(v)]", "c.yaml:4:15: "},
      {"pipeline: {processors: [{resource: a}]}\nprocessor_resources: [{label: a, try: [{resource: "
       "a}]}]",
       "refers to itself"},
      {"output_resources: [{label: unused, sql: {}}]", R"(no output "sql")"},
      {"error_handling: {strict: true}", "weir lacks it"},
      {"output: {gcp_pubsub: {project: p, topic: ../x}}", "a topic's name"},
      {"\noutput: {file: {path: '${UNSET}'}}",
       "c.yaml:2: the environment variable UNSET is not set"},
      {"output: {file: {path: '${EMPTY|upper}'}}", "only base64decode"},
      {"[1]", "takes a map"},
  };
  for (const auto& [yaml, message] : mistakes) {
    const absl::Status status = Lint(yaml);
    EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument) << yaml;
    EXPECT_THAT(std::string(status.message()), HasSubstr(message));
  }
}

TEST(PipelineConfig, ReportsEveryMistakeInOrder) {
  EXPECT_THAT(std::string(Lint("input: {a: {}}\noutput: {b: {}}").message()),
              testing::MatchesRegex("c.yaml:1:9: [^\n]*\nc.yaml:2:10: [^\n]*"));
}

TEST(PipelineConfig, ExpandsVariables) {
  EXPECT_EQ(Lint("output: {${CODED|base64decode}: {}}\ninput: {${EMPTY:stdin}: {}}"),
            absl::OkStatus());
  EXPECT_EQ(
      RunPipeline(
          R"(pipeline: {processors: [{mapping: '"${WEIR_UNSET:a:b} ${{HOME}} ${WEIR_UNSET:}$1"'}]})",
          "\n")
          .output,
      "a:b ${HOME} $1\n");
}

TEST(PipelineConfig, RefusesAConfigThatMultipliesItself) {
  EXPECT_THAT(
      std::string(Lint("output: {broker: {copies: 1000, outputs: [{broker: {copies: 1000, outputs: "
                       "[{broker: {copies: 1000, outputs: [{drop: {}}]}}]}}]}}")
                      .message()),
      HasSubstr("more than 100,000"));
}

TEST(PipelineConfig, WarnsOfSettingsThatItDoesNotActOn) {
  EXPECT_THAT(Pipeline::Parse("http: {enabled: false}")->warnings(),
              testing::ElementsAre(HasSubstr("http")));
}

}  // namespace
}  // namespace weir
