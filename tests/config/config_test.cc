#include "weir/config.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "engine/common/text.h"
#include "engine/config/yaml.h"

namespace weir {
namespace {

using Texts = std::vector<std::string>;

// What is wrong with a config, to the parser or else to the engine.
std::string Complaint(const std::string& text) {
  const absl::StatusOr<JobConfig> config = ParseJobConfig(text, "job");
  if (!config.ok()) return std::string(config.status().message());
  const Ports ports = {.rows = [](const Rows&) { return absl::OkStatus(); }};
  const auto engine = Engine::Start(config->spec, ports, config->options);
  return std::string(config->Locate(engine.status()).message());
}

TEST(Config, ReadsEverySetting) {
  const absl::StatusOr<JobConfig> config = ParseJobConfig(R"(
by: [a, 'b,c']
agg:
  gets: count() if method == "GET"
  sent: sum(bytes)
where: "!hidden"
let: route=path.lowercase()
null: [N/A, "", "null"]
every: 5m
slide: 1 minute
time: ts
time-format: "%s"
tz: Europe/Madrid
fill: true
lateness: 5s
late: emit
idle: 2s
max-ahead: 1d
calc: [mean=sent / gets]
having: gets > 1
sort: [-sent, a]
limit: 0
input-format: csv
records: a.b
delimiter: tab
decimal: ","
encoding: latin1
format: json
wrap: rows
raw-cells: True
workers: 3
shard: round-robin
no-merge: true
block-size: 64KiB
)");
  ASSERT_TRUE(config.ok()) << config.status();
  const GroupSpec& spec = config->spec;
  EXPECT_EQ(spec.by, (Texts{"a", "b", "c"}));
  EXPECT_EQ(spec.nulls, (Texts{"N/A", "", "null"}));
  EXPECT_EQ((Texts{spec.aggregations.at(0).condition, spec.aggregations.at(1).name, spec.where,
                   spec.let.at(0).name, spec.time, spec.time_format, spec.time_zone,
                   spec.calc.at(0).expression, spec.having, config->input.records,
                   config->input.encoding, config->options.output.wrap}),
            (Texts{R"(method == "GET")", "sent", "!hidden", "route", "ts", "%s", "Europe/Madrid",
                   "sent / gets", "gets > 1", "a.b", "latin1", "rows"}));
  EXPECT_TRUE(spec.every == Period{300'000} && spec.slide == Period{60'000});
  EXPECT_TRUE(spec.lateness == absl::Seconds(5) && spec.idle == absl::Seconds(2) &&
              spec.max_ahead == absl::Hours(24) && spec.late == LatePolicy::kEmit);
  EXPECT_TRUE(spec.fill && spec.sort.at(0).descending && spec.limit == 0U);
  EXPECT_TRUE(config->input.format == InputFormat::kCsv && config->input.delimiter == '\t' &&
              config->input.decimal == ',');
  const EngineOptions& options = config->options;
  EXPECT_TRUE(options.output.format == OutputFormat::kJson && options.output.raw_cells);
  EXPECT_TRUE(options.workers == 3 && options.shard == ShardMode::kRoundRobin && !options.merge &&
              options.block_bytes == 65536);
}

TEST(Config, ReadsJsonAnchorsAndWindowsFiles) {
  for (const char* text : {
           "{\n\t\"$schema\": \"x\",\n\t\"by\":[\"k\"],\n\t\"limit\":2\n}",
           "\xEF\xBB\xBF---\r\nby: k\r\nlimit: 2\r\n---\r\n",
           "<<: {by: other, limit: 2}\nsort: &key k\nby: *key",
       }) {
    const absl::StatusOr<JobConfig> config = ParseJobConfig(text);
    ASSERT_TRUE(config.ok()) << config.status();
    EXPECT_TRUE(config->spec.by == Texts{"k"} && config->spec.limit == 2U) << text;
  }
}

TEST(Config, MistakesHaveALineAndAColumn) {
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"by: k\nevrey: 5m", R"(job:2:1: unknown key "evrey"; did you mean "every"?)"},
      {"max_ahead: 5m", R"(job:1:1: unknown key "max_ahead"; did you mean "max-ahead"?)"},
      {"by: a\nby: b", R"(job:2:1: the key "by" is repeated)"},
      {"every: soon", "job:1:8: every: "},
      {"where:", "job:1:7: where has no value"},
      {"where: !ok", "job:1:8: text that starts with ! needs quotes"},
      {"where: [a]", "job:1:8: where takes text, not a list"},
      {"fill: yes", "job:1:7: fill: "},
      {"by: [a\nevery: 1m", "job:2:6: "},
      {"by: a\ntz: \xFF", "job:2:5: "},
      {"agg:\n\t- count()", "job:2:1: indent with spaces"},
      {"time-format: %s", "job:1:14: indent with spaces, not tabs, and put quotes"},
      {"by: *nowhere", "job:1:5: no anchor"},
      {"by: &self [*self]", "job:1:12: no anchor"},
      {"by: a\n---\nby: b", "job:3:1: a second document"},
      {"", "job:1:1: expected a mapping"},
      // The engine finds these.
      {"agg:\n  - count()\n  - summ(v)", "job:3:5: --agg: "},
      {"agg:\n  n: count()\n  m: count() if a ==", "job:3:6: --agg: "},
      {"time: t\nevery: 1d\ntz: Mars/Olympus", "job:3:5: --tz: "},
      {"by: k\nsort:\n  - k,count\n  - other", "job:4:5: --sort: "},
  };
  for (const auto& [text, start] : mistakes) {
    EXPECT_EQ(Complaint(text).substr(0, start.size()), start) << Complaint(text);
  }
}

TEST(Config, AFlagsMistakeIsNotBlamedOnTheConfig) {
  JobConfig config = *ParseJobConfig("where: a");
  ASSERT_TRUE(config.Set("where", "a ==").ok());
  const Ports ports = {.rows = [](const Rows&) { return absl::OkStatus(); }};
  const absl::Status status = Engine::Start(config.spec, ports).status();
  ASSERT_FALSE(status.ok());
  EXPECT_EQ(config.Locate(status), status);
}

TEST(Yaml, HasLimits) {
  const auto nested = [](size_t depth, const std::string& inside = "") {
    return std::string(depth, '[') + inside + std::string(depth, ']');
  };
  std::string laughs = "- &n0 [x, x]\n";
  for (int n = 1; n < 60; ++n) laughs += Concat("- &n", n, " [*n", n - 1, ", *n", n - 1, "]\n");
  EXPECT_TRUE(ParseYaml(nested(256), "y").ok());
  EXPECT_TRUE(ParseYaml(std::string(1 << 20, 'x'), "y").ok());
  const std::vector<std::pair<std::string, std::string>> refused = {
      {nested(257), "deeper than 256"},
      {std::string(1 << 20, '['), "deeper than 256"},
      {"- &a " + nested(200) + "\n- " + nested(200, "*a"), "deeper than 256"},
      {std::string((1 << 20) + 1, 'x'), "larger than 1 MiB"},
      {laughs, "aliases expand"},
  };
  for (const auto& [text, reason] : refused) {
    EXPECT_NE(ParseYaml(text, "y").status().ToString().find(reason), std::string::npos) << reason;
  }
}

TEST(Quantities, Sizes) {
  for (const char* text : {"2097152", "2048k", "2M", "2 MB", "2MiB"}) {
    EXPECT_EQ(ParseSize(text).value_or(0), 2U << 20) << text;
  }
  for (const char* text : {"", "M", "-1", "1.5M", "2x", "99999999999T"}) {
    EXPECT_FALSE(ParseSize(text).ok()) << text;
  }
}

TEST(Schema, IsTheOneInTheManual) {
  std::ostringstream published;
  published << std::ifstream(WEIR_DOCS "/job.schema.json").rdbuf();
  EXPECT_EQ(published.str(), JobConfigSchema()) << "weir schema > docs/job.schema.json";
}

// Values that the schema of one key allows.
Texts AllowedValues(const YamlNode& schema) {
  Texts values;
  if (const YamlNode* words = schema.Find("enum")) {
    for (const YamlNode& word : words->items) values.push_back('"' + word.text + '"');
    return values;
  }
  const YamlNode& types = *schema.Find("type");
  for (const YamlNode& type : types.is_list() ? types.items : std::vector{types}) {
    if (type.text == "boolean") values.insert(values.end(), {"true", "false"});
    if (type.text == "integer") values.push_back(schema.Find("minimum")->text);
    if (type.text == "array") values.emplace_back("[]");
    if (type.text == "object") values.emplace_back("{}");
  }
  return values;
}

TEST(Schema, AgreesWithTheParser) {
  const absl::StatusOr<YamlNode> schema = ParseYaml(JobConfigSchema(), "schema");
  ASSERT_TRUE(schema.ok()) << schema.status();
  const std::vector<YamlMember>& keys = schema->Find("properties")->members;
  ASSERT_EQ(keys.size(), JobSettings().size() + 1);
  for (const YamlMember& key : std::span(keys).subspan(1)) {
    const Texts allowed = AllowedValues(key.value);
    Texts tried = {"[]", "{}"};
    tried.insert(tried.end(), allowed.begin(), allowed.end());
    for (const std::string& value : tried) {
      const std::string text = Concat("{\"", key.key.text, "\": ", value, "}");
      EXPECT_EQ(ParseJobConfig(text).ok(), std::count(allowed.begin(), allowed.end(), value) > 0)
          << text;
    }
  }
}

}  // namespace
}  // namespace weir
