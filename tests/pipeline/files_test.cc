#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "engine/common/text.h"
#include "tests/pipeline/run_pipeline.h"

namespace weir {
namespace {

// Runs in an empty folder.
class PipelineFiles : public testing::Test {
 protected:
  PipelineFiles() {
    std::filesystem::create_directories(folder_ / "in/deep");
    std::filesystem::current_path(folder_);
  }
  ~PipelineFiles() override {
    std::filesystem::current_path(outer_);
    std::filesystem::remove_all(folder_);
  }

  static std::string Text(const std::string& path) {
    std::ifstream file(path);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  const std::filesystem::path outer_ = std::filesystem::current_path();
  const std::filesystem::path folder_ =
      testing::TempDir() + "weir-pipeline-" + std::to_string(getpid());
};

TEST_F(PipelineFiles, ReadsMatchesInOrderWithTheirPaths) {
  std::ofstream("in/b.txt") << "2";
  std::ofstream("in/a.txt") << "1\n";
  std::ofstream("in/deep/c.txt") << "3\n";
  const std::string show = "\npipeline: {processors: [{mapping: '@path + content()'}]}";
  EXPECT_EQ(RunPipeline("input: {file: {paths: [in/*]}}" + show, "").output,
            "in/a.txt1\nin/b.txt2\n");
  EXPECT_EQ(
      RunPipeline("input: {file: {paths: ['in/**/[ac].txt'], delete_on_finish: true}}" + show, "")
          .output,
      "in/a.txt1\nin/deep/c.txt3\n");
  EXPECT_FALSE(std::filesystem::exists("in/a.txt"));
  EXPECT_FALSE(RunPipeline("input: {file: {paths: [in/a.txt]}}", "").status.ok());
}

TEST_F(PipelineFiles, OnlyTwoStarsCrossFolders) {
  for (const std::string folder : {"in/log", "in/catalog", "in/deep/log", "in/log/old"}) {
    std::filesystem::create_directories(folder);
    std::ofstream(folder + "/a.txt") << folder;
  }
  const auto read = [](const std::string& pattern) {
    return RunPipeline("input: {file: {paths: ['" + pattern + "']}}", "").output;
  };
  EXPECT_EQ(read("in/**/log/*.txt"), "in/deep/log\nin/log\n");
  EXPECT_EQ(read("i?/l*/**/a.txt"), "in/log\nin/log/old\n");
  EXPECT_EQ(read("in/log/**.txt"), "in/log\nin/log/old\n");
  EXPECT_EQ(read("**/old/**"), "in/log/old\n");
}

TEST_F(PipelineFiles, WorkersFindEachLineOfAFileOnce) {
  const std::string text = "{\"a\":1}\n\n\nx\n" + std::string(5000, 'y') + "\n{\"a\":2}\r\nlast";
  std::ofstream("in/a") << text;
  const std::string rest =
      "\noutput: {reject_errored: {stdout: {}}, processors: [{mapping: this.a}]}";
  const PipelineResult piped = RunPipeline(rest, text);
  ASSERT_EQ(piped.output, "1\n2\n");
  for (const size_t block_bytes : {1, 2, 3, 8, 9, 100, 5015}) {
    const PipelineResult result =
        RunPipeline("input: {file: {paths: [in/a]}}" + rest, "", {.block_bytes = block_bytes});
    EXPECT_EQ(result.output, piped.output) << block_bytes;
    EXPECT_EQ(result.rejects, piped.rejects) << block_bytes;
  }
  std::ofstream("in/a") << "1\n" << std::string(80 << 20, 'b') << "\nc";
  EXPECT_EQ(RunPipeline("input: {file: {paths: [in/a]}}\noutput: {reject: never}", "").rejects,
            (std::vector<std::string>{"undelivered 1: 1", "limit 2: " + std::string(1024, 'b'),
                                      "undelivered 3: c"}));
}

TEST_F(PipelineFiles, AnAggregatesRejectsKeepTheirFileAndLine) {
  std::ofstream("in/a") << "{}\n{}\nx\n{}";
  std::ofstream("in/b") << "{}\ny\n";
  for (const size_t block_bytes : {4, 100}) {
    const PipelineResult result = RunPipeline(
        "input: {file: {paths: [in/a, in/b]}}\noutput: {reject_errored: {stdout: {}}}\n"
        "pipeline: {processors: [{aggregate: {}}, {mapping: 'if errored() { @path + content() "
        "}'}]}",
        "", {.block_bytes = block_bytes});
    EXPECT_EQ(result.output, "{\"count\":4}\n");
    EXPECT_EQ(result.rejects,
              (std::vector<std::string>{"undelivered 3: in/ax", "undelivered 2: in/by"}));
    EXPECT_EQ(result.counters.events, 6U);
  }
}

TEST_F(PipelineFiles, AnAggregateReadsAFileAsIfItWereGivenItsMessages) {
  const std::string odd =
      "\n \r\nx\r\n{\"v\":\"y\"}\n" + std::string(1100, '[') + std::string(1100, ']') + "\n";
  std::string text;
  for (int line = 0; line < 90'000; ++line)
    text += Concat(line % 20'000 == 0 ? odd : "", "{\"v\":", line, "}\n");
  std::ofstream("in/a") << text << std::string(65 << 20, 'b') << "\n" << odd << " ";
  const auto run = [](const std::string& first) {
    return RunPipeline(
        "input: {file: {paths: [in/a]}}\noutput: {reject_errored: {stdout: {}}}\n"
        "pipeline: {processors: [" +
            first +
            "{aggregate: {agg: [sum(v), last(v)]}}, "
            "{mapping: 'if errored() { [@, error(), content().string()] }'}]}",
        "");
  };
  PipelineResult direct = run("");
  PipelineResult by_messages = run("{noop: {}}, ");
  EXPECT_EQ(direct.status, absl::OkStatus());
  EXPECT_EQ(direct.output, by_messages.output);
  EXPECT_EQ(direct.counters.events, by_messages.counters.events);
  EXPECT_EQ(direct.rejects.size(), 32U);
  // An oversize line does not wait for the aggregate.
  std::ranges::sort(direct.rejects);
  std::ranges::sort(by_messages.rejects);
  EXPECT_EQ(direct.rejects, by_messages.rejects);
}

TEST_F(PipelineFiles, KeepsAnInputWhoseMessagesWereNotAllDelivered) {
  std::ofstream("in/a") << "1\n";
  EXPECT_EQ(
      RunPipeline("input: {file: {paths: [in/a], delete_on_finish: true}}\noutput: {reject: never}",
                  "")
          .rejects.size(),
      1U);
  EXPECT_EQ(Text("in/a"), "1\n");
}

TEST_F(PipelineFiles, BatchesCsvRowsWithinAFile) {
  std::ofstream("in/a.csv") << "\xEF\xBB\xBFk;v\n1;x\n2;y\n3;z\n";
  std::ofstream("in/b.csv") << "v;k\nw;4\n";
  EXPECT_EQ(
      RunPipeline("input: {csv: {paths: [in/*.csv], delimiter: ;, batch_count: 2}}\n"
                  "pipeline: {processors: [{mapping: this.k}, {archive: {format: concatenate}}]}",
                  "")
          .output,
      "12\n3\n4\n");
}

TEST_F(PipelineFiles, AppendsOrReplaces) {
  for (int run = 0; run < 2; ++run) {
    RunPipeline(
        "output: {broker: {outputs: [{file: {path: new/all}}, {file: {path: last, codec: "
        "all-bytes}}]}}",
        "a\nb\n");
  }
  EXPECT_EQ(Text("new/all"), "a\nb\na\nb\n");
  EXPECT_EQ(Text("last"), "b");
}

TEST_F(PipelineFiles, WritesMoreFilesThanItKeepsOpen) {
  std::string input;
  for (int line = 0; line < 1400; ++line) input += std::to_string(line) + "\n";
  EXPECT_EQ(
      RunPipeline("output: {file: {path: 'out/${! this % 700 }'}}", input, {.block_bytes = 512})
          .counters.rows,
      1400U);
  EXPECT_EQ(Text("out/5"), "5\n705\n");
}

TEST_F(PipelineFiles, AMessageCannotLeaveItsFolder) {
  const std::string too_long(300, 'n');
  const PipelineResult result =
      RunPipeline("output: {file: {path: 'in/${! content() }'}}",
                  "../up\nsub/a..b\ndeep/../../up\ndeep\n" + too_long + "\nfine\n");
  EXPECT_EQ(result.status, absl::OkStatus());
  EXPECT_EQ(result.rejects,
            (std::vector<std::string>{"undelivered 1: ../up", "undelivered 3: deep/../../up",
                                      "undelivered 4: deep", "undelivered 5: " + too_long}));
  EXPECT_EQ(Text("in/fine") + Text("in/sub/a..b"), "fine\nsub/a..b\n");
  EXPECT_EQ(RunPipeline("output: {file: {path: '${! content() }'}}", (folder_ / "top").string())
                .rejects.size(),
            1U);
  EXPECT_FALSE(std::filesystem::exists("up") || std::filesystem::exists("top"));
}

TEST_F(PipelineFiles, AFileThatCannotBeWrittenStopsTheRunUnlessThereIsAFallback) {
  EXPECT_FALSE(RunPipeline("output: {file: {path: in}}", "a\n").status.ok());
  const PipelineResult result =
      RunPipeline("output: {fallback: [{file: {path: in}}, {stdout: {}}]}", "a\nb\n");
  EXPECT_EQ(result.status, absl::OkStatus());
  EXPECT_EQ(result.output, "a\nb\n");
}

TEST_F(PipelineFiles, NeverWritesToAnInput) {
  std::ofstream("in/a") << "1\n";
  const std::string input = "input: {file: {paths: [in/a]}}\n";
  EXPECT_TRUE(
      absl::IsInvalidArgument(RunPipeline(input + "output: {file: {path: ./in/a}}", "").status));
  EXPECT_EQ(RunPipeline(input + "output: {file: {path: '${! @path }'}}", "").rejects.size(), 1U);
  EXPECT_EQ(Text("in/a"), "1\n");
}

}  // namespace
}  // namespace weir
