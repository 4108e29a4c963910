// What each component makes of messages. Expected values are model-labelled.

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "engine/common/text.h"
#include "tests/pipeline/run_pipeline.h"

namespace weir {
namespace {

struct Example {
  std::string yaml;
  std::string input;
  std::string output;
  std::vector<std::string> rejects;
};

void CheckEveryWay(const std::vector<Example>& examples) {
  for (const Example& example : examples) {
    for (const size_t block_bytes : {1, 7, 4096}) {
      SCOPED_TRACE(example.yaml + "\nin blocks of " + std::to_string(block_bytes));
      const PipelineResult result =
          RunPipeline(example.yaml, example.input,
                      {.workers = block_bytes == 7 ? 1 : 3, .block_bytes = block_bytes});
      ASSERT_EQ(result.status, absl::OkStatus());
      EXPECT_EQ(result.output, example.output);
      EXPECT_EQ(result.rejects, example.rejects);
    }
  }
}

// Shows each batch on a line, with commas between its messages and ! after a flagged one.
constexpr const char* kShow =
    R"({mapping: 'root = if batch_index() > 0 { deleted() } else { (content() + if errored() { "!" } else { "" }).from_all().join(",") }'})";

// All of the input as one batch.
std::string OnOneBatch(const std::string& processors) {
  return "input: {batched: {child: {stdin: {}}, policy: {count: 100}}}\npipeline: {processors: [" +
         processors + ", " + kShow + "]}";
}

std::string WithPolicy(const std::string& policy) {
  return "input: {batched: {child: {stdin: {}}, policy: " + policy +
         "}}\npipeline: {processors: [" + kShow + "]}";
}

std::string Scanned(const std::string& settings, const std::string& mapping = "content()") {
  return "input: {stdin: " + settings + "}\npipeline: {processors: [{mapping: '" + mapping + "'}]}";
}

// An output that writes each message after `tag`.
std::string Tagged(const std::string& tag) {
  return R"({stdout: {}, processors: [{mapping: '")" + tag + R"(" + content()'}]})";
}

TEST(Pipeline, DividesBatches) {
  CheckEveryWay({
      {OnOneBatch("{group_by: [{check: this > 3}, {check: this > 9}, {check: this > 1, processors: "
                  "[{split: {}}]}]}"),
       "1\n2\nx\n4\n3\n10\n", "4,10\n2\n3\n1,x\n"},
      {OnOneBatch(
           "{group_by: [{check: batch_index() % 2 == 1, processors: [{mapping: batch_size()}]}]}"),
       "a\nb\nc\nd\n", "2,2\na,c\n"},
      {OnOneBatch("{group_by: []}"), "a\nb\n", "a,b\n"},
      {OnOneBatch("{group_by_value: {value: '${! this }'}}"), "2\n1\nx\n\"2\"\n\"\"\n",
       "2,\"2\"\n1\nx!,\"\"\n"},
      {OnOneBatch("{split: {size: 2}}"), "a\nb\nc\n", "a,b\nc\n"},
      {OnOneBatch("{split: {size: 0, byte_size: 3}}"), "a\nbb\ncccc\nd\ne\n", "a,bb\ncccc\nd,e\n"},
      {OnOneBatch("{select_parts: {parts: [-1, 0, 7, -7]}}"), "a\nb\nc\n", "c,a\n"},
      {OnOneBatch("{switch: [{check: this > 2, processors: [{mapping: this * 10}], continue: true},"
                  " {check: this > 30, processors: [{switch: [{processors: [{mapping: this + "
                  "1}]}]}], fallthrough: true},"
                  " {check: this == 1, processors: [{mapping: 0 - this}]}]}"),
       "4\n1\nx\n3\n2\n", "-41,-1,x!,30,2\n"},
  });
}

TEST(Pipeline, FlagsAndCatches) {
  CheckEveryWay({
      {OnOneBatch("{mapping: this + 1}, {mapping: content() + \"x\"}"), "1\na\n", "2x,ax!\n"},
      {OnOneBatch("{try: [{mapping: this + 1}, {mapping: batch_size()}]}"), "5\na\n", "1,a!\n"},
      {OnOneBatch("{for_each: [{mapping: this + 1}, {mapping: batch_size()}]}"), "5\na\n",
       "1,1!\n"},
      {OnOneBatch("{mapping: 'root = if this > 1 { throw(\"no\") }'}, {catch: [{mapping: error()}, "
                  "{mapping: this}]}"),
       "1\n2\n", "1,failed assignment (line 1): no\n"},
      {OnOneBatch("{mutation: root.b = this.a}"), "{\"c\": 1.0, \"a\": 2}\n",
       "{\"a\":2,\"b\":2,\"c\":1.0}\n"},
      {"pipeline: {processors: [{mapping: '[this.log()]'}]}",
       "1\n0\n",
       "[0]\n",
       {"undelivered 2: "}},
      {"pipeline: {processors: [{mapping: counter()}]}", "a\nb\nc\n", "1\n2\n3\n"},
  });
}

TEST(Pipeline, PacksAndUnpacks) {
  std::vector<Example> examples{
      {OnOneBatch("{archive: {format: concatenate}}"), "a\nb\n", "ab\n"},
      {OnOneBatch("{archive: {format: json_array}}"), "{\"b\":1, \"a\":2}\n3\n",
       "[{\"a\":2,\"b\":1},3]\n"},
      {OnOneBatch("{archive: {format: json_array}}"), "1\nx\n", "1!,x!\n"},
      {OnOneBatch("{archive: {format: binary}}, {mapping: 'content().encode(\"hex\")'}"), "a\n",
       "000000010000000161\n"},
      {OnOneBatch("{unarchive: {format: json_array}}"), "[\"a\",[1]]\n[]\n{}\n", "\"a\",[1],{}!\n"},
      {OnOneBatch("{unarchive: {format: json_map}}, {mapping: '@archive_key + content()'}"),
       "{\"a\":1,\"b\":2}\n", "a1,b2\n"},
      {OnOneBatch("{unarchive: {format: json_documents}}"), "1.0 {}[2]\n{} {\n",
       "1,{},[2],{} {!\n"},
      {OnOneBatch("{archive: {format: lines}}, {unarchive: {format: 'csv:;'}}"), "k;v\n1;2\n",
       "{\"k\":\"1\",\"v\":\"2\"}\n"},
      {OnOneBatch("{archive: {format: tar, path: '${! content() }'}}, {unarchive: {format: tar}}, "
                  "{mapping: '@archive_filename'}"),
       "d/é\n../up\n/top\n\n", "d/é,1,2,3\n"},
      {OnOneBatch("{compress: {algorithm: gzip, level: 12}}"), "a\n", "a!\n"},
      {OnOneBatch("{mapping: "
                  "'\"425a683931415926535919939b6b00000001002000200021184682ee48a70a120332736d60\"."
                  "decode(\"hex\")'},"
                  " {decompress: {algorithm: bzip2}}"),
       "-\n", "a\n"},
  };
  for (const std::string format : {"tar", "zip", "binary", "lines"}) {
    const std::string unpack = Concat("{unarchive: {format: ", format, "}}");
    examples.push_back(
        {OnOneBatch(Concat("{archive: {format: ", format, "}}, ", unpack)), "a\n\nc\n", "a,,c\n"});
    if (format != "lines") examples.push_back({OnOneBatch(unpack), "plain\n", "plain!\n"});
  }
  for (const std::string algorithm : {"gzip", "pgzip", "zlib", "flate", "snappy", "lz4", "zstd"}) {
    const std::string pack = Concat("{compress: {algorithm: ", algorithm, "}}, ");
    const std::string unpack = Concat("{decompress: {algorithm: ", algorithm, "}}");
    examples.push_back({OnOneBatch(Concat("{mapping: content().repeat(32768)}, ", pack, unpack,
                                          ", {mapping: content().length()}")),
                        "ab\n\n", "65536,0\n"});
    examples.push_back({OnOneBatch(Concat(pack, "{mapping: 'content().slice(0, -1)'}, ", unpack,
                                          ", {mapping: '0'}")),
                        "abc\n", "0!\n"});
  }
  CheckEveryWay(examples);
}

TEST(Pipeline, BatchesByPolicy) {
  CheckEveryWay({
      {WithPolicy("{count: 2}"), "a\nb\nc", "a,b\nc\n"},
      {WithPolicy("{byte_size: 3, period: 1h}"), "a\nbbb\nc\n", "a,bbb\nc\n"},
      {WithPolicy(R"({check: 'json("k").from(0) != this.k'})"),
       "{\"k\":1}\n{\"k\":1}\n{\"k\":2}\n{\"k\":3}\n",
       "{\"k\":1},{\"k\":1},{\"k\":2}\n{\"k\":3}\n"},
      {WithPolicy("{count: 4, processors: [{group_by_value: {value: '${! this % 2 }'}}, {archive: "
                  "{format: concatenate}}]}"),
       "1\n2\n3\n4\n5\n", "13,24\n5\n"},
      {"input: {broker: {batching: {count: 3}, inputs: [{generate: {mapping: counter(), count: 4, "
       "interval: ''}},"
       " {generate: {mapping: '\"g\"', count: 3, batch_size: 3, interval: ''}}]}}\npipeline: "
       "{processors: [" +
           std::string(kShow) + "]}",
       "", "1,2,3\n4,g,g,g\n"},
  });
}

TEST(Pipeline, ScansInput) {
  CheckEveryWay({
      {Scanned("{}", "[content().string(), this.a | 0]"),
       "{\"a\":1.50}\r\n\n \n{\"a\":[1.0]}\n{\"a\":2",
       R"(["{\"a\":1.50}",1.50])"
       "\n"
       R"(["",0])"
       "\n"
       R"([" ",0])"
       "\n"
       R"(["{\"a\":[1.0]}",[1.0]])"
       "\n"
       R"(["{\"a\":2",0])"
       "\n"},
      {Scanned("{scanner: {lines: {custom_delimiter: '--', omit_empty: true}}}"), "a----b\r--",
       "a\nb\r\n"},
      {Scanned("{scanner: {csv: {}}}", "[@csv_row, this]"),
       "k,v\r\n1,\"a\r\nb\"\r\n\r\n2\r\n3,\"\"\"\"",
       "[0,{\"k\":\"1\",\"v\":\"a\\nb\"}]\n[2,{\"k\":\"3\",\"v\":\"\\\"\"}]\n",
       {"syntax 5: 2"}},
      {Scanned("{scanner: {csv: {parse_header_row: false, continue_on_error: true}}}",
               "[errored(), this]"),
       "a,b\nc\n", "[false,[\"a\",\"b\"]]\n[true,[\"c\"]]\n"},
      {Scanned("{scanner: {json_documents: {}}}"),
       "{\n\"a\": \"}\"}\n[1]{x} 12",
       "{\"a\":\"}\"}\n[1]\n12\n",
       {"syntax 3: {x}"}},
      {Scanned("{scanner: {json_array: {}}}"), " [ [1], 22 ,{}]\n[]\n", "[1]\n22\n{}\n"},
      {Scanned("{scanner: {skip_bom: {into: {chunker: {size: 2}}}}}"), "\xEF\xBB\xBFxyz",
       "xy\nz\n"},
      {Scanned("{codec: all-bytes}", "content().length()"), "a\nb\n", "4\n"},
      {Scanned("{codec: 'csv:;'}"), "k;v\n1;2\n", "{\"k\":\"1\",\"v\":\"2\"}\n"},
  });
}

TEST(Pipeline, EachMessageHasItsOwnContainers) {
  const std::string input = "{\"a\":[1.0]}\n{\"a\":[2.0]}\n{\"a\":[3.0]}\n";
  CheckEveryWay({
      {Scanned("{}", "this.a.concat(this.a)"), input, "[1.0,1.0]\n[2.0,2.0]\n[3.0,3.0]\n"},
      {OnOneBatch(R"({mapping: 'json("a").from(1).concat(this.a)'})"), input,
       "[2.0,1.0],[2.0,2.0],[2.0,3.0]\n"},
  });
}

TEST(Pipeline, ReadsPackedInput) {
  const std::string packed =
      RunPipeline(
          "input: {stdin: {codec: all-bytes}}\noutput: {stdout: {codec: append}, processors: "
          "[{compress: {algorithm: gzip}}]}",
          "a\nb\n")
          .output;
  const std::string yaml = Scanned("{scanner: {decompress: {algorithm: gzip, into: {lines: {}}}}}");
  CheckEveryWay({{yaml, packed + packed, "a\nb\na\nb\n"}});
  const PipelineResult cut = RunPipeline(yaml, packed.substr(0, packed.size() - 2));
  EXPECT_EQ(cut.status.code(), absl::StatusCode::kDataLoss);
  EXPECT_EQ(cut.output, "a\nb\n");
  EXPECT_EQ(RunPipeline(Scanned("{scanner: {json_array: {}}}"), "[1,2").status.code(),
            absl::StatusCode::kDataLoss);
  CheckEveryWay({{yaml, packed + std::string(9, '\0'), "a\nb\n"}});
  EXPECT_EQ(RunPipeline(yaml, std::string(20, '\0')).status.code(), absl::StatusCode::kDataLoss);
}

TEST(Pipeline, DeliversWhatComesBeforeTheDamageInAnArray) {
  for (const size_t block_bytes : {1, 4096}) {
    const PipelineResult result = RunPipeline(Scanned("{scanner: {json_array: {}}}"), "[1,2 3]",
                                              {.block_bytes = block_bytes});
    EXPECT_EQ(result.status.code(), absl::StatusCode::kDataLoss);
    EXPECT_EQ(result.output, "1\n2\n");
  }
}

TEST(Pipeline, RoutesToOutputs) {
  const std::string cases = "cases: [{check: this > 1, continue: true, output: " + Tagged("a") +
                            "}, {check: this > 2, output: " + Tagged("b") + "}]";
  CheckEveryWay({
      {"output: {switch: {" + cases + "}}", "3\n1\n2\n", "a3\nb3\na2\n"},
      {"output: {switch: {strict_mode: true, " + cases + "}}",
       "1\n2\n",
       "a2\n",
       {"undelivered 1: 1"}},
      {"output: {broker: {outputs: [" + Tagged("a") + ", {drop: {}}, " + Tagged("b") + "]}}",
       "1\n2\n", "a1\nb1\na2\nb2\n"},
      {"output: {broker: {pattern: round_robin, outputs: [" + Tagged("a") + ", " + Tagged("b") +
           "]}}",
       "1\n2\n3\n", "a1\nb2\na3\n"},
      {"output: {reject_errored: {stdout: {codec: 'delim:;'}}, processors: [{mapping: this + 1}]}",
       "1\nx\n2\n",
       "2;3;",
       {"undelivered 2: x"}},
      {"output: {fallback: [{reject: first}, {reject: 'no ${! content() }', processors: [{mapping: "
       "this * 2}]},"
       " {stdout: {}, processors: [{mapping: 'content() + @fallback_error'}]}]}",
       "1\n2\n", "1no 2\n2no 4\n"},
      {"output: {fallback: [{broker: {batching: {count: 2, processors: [{archive: {format: "
       "lines}}]}, outputs: [{reject: a}, {reject: b}]}},"
       " " +
           Tagged("x") + "]}",
       "1\n2\n3\n", "x1\nx2\nx3\n"},
      {"output: {resource: out}\npipeline: {processors: [{resource: twice}, {label: again, "
       "resource: twice}]}\n"
       "processor_resources: [{label: twice, mapping: this * 2}]\noutput_resources: [{label: out, "
       "stdout: {}}]",
       "1\n", "4\n"},
  });
}

TEST(Pipeline, Aggregates) {
  const std::string yaml =
      "pipeline: {processors: [{aggregate: {by: k, time: t, every: 1m, agg: {s: sum(v)}}}, "
      "{catch: [{mapping: '@reject_reason + \" \" + content()'}]}]}";
  CheckEveryWay(
      {{yaml,
        "{\"k\":1,\"t\":61,\"v\":2}\n[]\n{\"k\":1,\"t\":1,\"v\":\"x\"}\n{\"k\":1,\"t\":62,\"v\":3}"
        "\n",
        "syntax []\ntype {\"k\":1,\"t\":1,\"v\":\"x\"}\n"
        R"({"window_start":"1970-01-01T00:01:00Z","window_end":"1970-01-01T00:02:00Z","k":1,"s":5})"
        "\n"}});
}

TEST(Pipeline, AggregatesInsideOtherProcessors) {
  const std::string yaml = R"(
processor_resources: [{label: total, aggregate: {agg: {n: sum(v)}}}]
pipeline:
  processors:
    - switch:
        - check: this.v > 5
          processors: [{resource: total}, {mapping: 'root.large = this.n'}]
        - check: this.v > 0
          processors:
            - group_by: [{check: 'true', processors: [{for_each: [{resource: total}]}]}]
    - mapping: root = "> " + content().string()
)";
  CheckEveryWay({{yaml, "{\"v\":1}\n{\"v\":6}\n{\"v\":0}\n{\"v\":2}\n{\"v\":7}\n",
                  "> {\"v\":0}\n> {\"n\":3}\n> {\"large\":13}\n"}});
}

TEST(Pipeline, AnAggregateGivesBackTheVeryMessageThatItRejects) {
  std::string input;
  std::vector<std::string> rejects;
  for (int line = 1; line <= 900; ++line) {
    const std::string number = std::to_string(line);
    input += line % 3 == 0 ? "-" + number + "\n" : "{\"v\":" + number + "}\n";
    if (line % 6 == 0) rejects.push_back(Concat("undelivered ", number, ": was -", number));
  }
  const std::string yaml = R"(
pipeline:
  processors:
    - mapping: |
        meta before = content().string()
        root = if (this.v | this) % 2 != 0 { deleted() } else if this.type() == "number" { "" }
    - aggregate: {}
    - mapping: 'root = if errored() { "was " + @before }'
output: {reject_errored: {stdout: {}}}
)";
  for (const size_t block_bytes : {size_t{16}, size_t{1} << 16}) {
    const PipelineResult result = RunPipeline(yaml, input, {.block_bytes = block_bytes});
    EXPECT_EQ(result.output, "{\"count\":300}\n") << result.status;
    EXPECT_EQ(result.rejects, rejects);
  }
}

TEST(Pipeline, AnAggregateTakesEveryMessageAsOneEvent) {
  const std::string rest =
      "{aggregate: {agg: {s: sum(v)}}}]}\noutput: {reject_errored: {stdout: {}}}";
  const std::string deep = "{\"v\":" + std::string(1100, '[') + std::string(1100, ']') + "}";
  const std::string input = "{\"v\":1}\r\nx\r\n\n {\"v\":2}\n \n" + deep + "\n{\"v\":4}";
  const std::vector<std::string> rejects{
      "undelivered 2: x", "undelivered 3: ", "undelivered 5:  ", "undelivered 6: " + deep};
  CheckEveryWay({
      {"pipeline: {processors: [" + rest, input, "{\"s\":7}\n", rejects},
      {"pipeline: {processors: [{noop: {}}, " + rest, input, "{\"s\":7}\n", rejects},
      {"input: {stdin: {codec: 'delim:;'}}\npipeline: {processors: [" + rest,
       "{\"v\":1};{\"v\":\n2};{}\n{};{\"v\":4}",
       "{\"s\":7}\n",
       {"undelivered 3: {}\n{}"}},
  });
}

TEST(Pipeline, AnAggregateKeepsToItsMemory) {
  std::string input;
  for (int key = 0; key < 60'000; ++key) input += "{\"k\":" + std::to_string(key) + "}\n";
  const auto run = [&](const std::string& more) {
    return RunPipeline(
        "pipeline: {processors: [{aggregate: {by: k, memory: 1MiB" + more + "}}, {aggregate: {}}]}",
        input);
  };
  EXPECT_EQ(run("").output, "{\"count\":60000}\n");
  EXPECT_TRUE(absl::IsResourceExhausted(run(", max-spill: 1KiB").status));
}

TEST(Pipeline, LogsInOrder) {
  const PipelineResult result = RunPipeline(
      "pipeline: {processors: [{log: {level: DEBUG, message: hidden}}, {log: {message: '${! this.m "
      "}', fields_mapping: root.n = this.n}}]}",
      "{\"m\":\"a\\nb\",\"n\":1}\n{\"m\":\"c\"}\n", {.block_bytes = 1});
  EXPECT_EQ(result.log, "level=info msg=\"a\\nb\" n=1\nlevel=info msg=c n=null\n");
}

TEST(Pipeline, WarnsOfTheFirstFewMessagesThatAreFlagged) {
  for (const auto& [processor, warning] :
       {std::pair{"mapping: this", "35: a message is flagged: failed assignment"},
        {"aggregate: {}", "37: a message is flagged: not valid JSON"}}) {
    const PipelineResult result =
        RunPipeline(Concat("pipeline: {processors: [{", processor, "}]}"), std::string(50, '\n'));
    EXPECT_TRUE(result.log.starts_with(Concat("warning: config:1:", warning))) << result.log;
    EXPECT_EQ(std::ranges::count(result.log, '\n'), 10);
  }
}

TEST(Pipeline, ReadsLongLinesAndRejectsOversizeOnes) {
  const std::string input = std::string(3 << 20, 'a') + "\n" + std::string(1023, 'b') + "é" +
                            std::string(65 << 20, 'b') + "\nc\n";
  const PipelineResult result = RunPipeline(Scanned("{}", "content().length()"), input);
  EXPECT_EQ(result.output, "3145728\n1\n");
  EXPECT_EQ(result.rejects, std::vector{"limit 2: " + std::string(1023, 'b')});
}

TEST(Pipeline, WastefulMappingsKeepTheirResults) {
  const PipelineResult result = RunPipeline(
      "pipeline: {processors: [{mapping: 'root.n = [range(0, 50000).length().string() + "
      "content()]'}, {mutation: 'root.m = range(0, 50000).length()'}]}",
      std::string(60, '\n'));
  std::string expected;
  for (int line = 0; line < 60; ++line) expected += "{\"m\":50000,\"n\":[\"50000\"]}\n";
  EXPECT_EQ(result.output, expected);
}

TEST(Pipeline, AgreesWithASimpleModelHoweverItIsRun) {
  std::mt19937 random(11);
  for (int round = 0; round < 30; ++round) {
    const size_t count = 1 + random() % 300;
    std::string input;
    std::string expected;
    std::map<uint32_t, std::string> groups;
    for (size_t id = 1, total = random() % 2000; id <= total; ++id) {
      const auto kind = static_cast<uint32_t>(random() % 4);
      input += R"({"kind":)" + std::to_string(kind) + (id % 9 == 0 ? ", " : ",") + R"("id":)" +
               std::to_string(id) + "}\n";
      std::string& group = groups[std::min(kind, 2U)];
      group += (group.empty() ? "[" : ",") + std::to_string(id);
      if (id % count != 0 && id != total) continue;
      for (const auto& each : std::exchange(groups, {})) expected += each.second + "]\n";
    }
    const PipelineResult result = RunPipeline(
        "input: {batched: {child: {stdin: {}}, policy: {count: " + std::to_string(count) +
            "}}}\n"
            "pipeline: {processors: [{group_by: [{check: this.kind == 0}, {check: this.kind < "
            "2}]}, {mapping: this.id},"
            " {archive: {format: json_array}}]}\noutput: {broker: {batching: {count: 3}, outputs: "
            "[{stdout: {}}]}}",
        input,
        {.workers = static_cast<int>(1 + random() % 8),
         .block_bytes = size_t{16} << random() % 10});
    ASSERT_EQ(result.output, expected) << round;
    EXPECT_EQ(result.counters.events, static_cast<uint64_t>(std::ranges::count(input, '\n')));
  }
}

}  // namespace
}  // namespace weir
