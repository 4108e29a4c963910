// Batching periods and windows, on a clock that only the test moves.

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "tests/pipeline/run_pipeline.h"

namespace weir {
namespace {

// Input, and then time that passes, which must bring the output up to `lines` lines.
struct Moment {
  std::string input;
  absl::Duration wait;
  size_t lines = 0;
};

// The clock starts at 100 seconds past the epoch.
PipelineResult Play(const std::string& yaml, const std::vector<Moment>& moments) {
  absl::StatusOr<Pipeline> pipeline = Pipeline::Parse(yaml);
  PipelineResult result{pipeline.status()};
  if (!pipeline.ok()) return result;
  const auto clock = std::make_shared<ManualClock>(absl::FromUnixSeconds(100));
  const auto wait_for = [&](uint64_t Counters::*counter, uint64_t count) {
    const absl::Time deadline = absl::Now() + absl::Seconds(20);
    while (pipeline->counters().*counter < count && absl::Now() < deadline)
      absl::SleepFor(absl::Milliseconds(1));
    EXPECT_EQ(pipeline->counters().*counter, count);
  };
  size_t next = 0;
  uint64_t bytes = 0;
  PipelinePorts ports = PortsInto(result);
  ports.read = [&](std::span<char> buffer) -> size_t {
    if (next > 0) {
      wait_for(&Counters::bytes, bytes += moments[next - 1].input.size());
      clock->Advance(moments[next - 1].wait);
      wait_for(&Counters::rows, moments[next - 1].lines);
    }
    return next == moments.size() ? 0 : moments[next++].input.copy(buffer.data(), buffer.size());
  };
  StopFlag stop;
  result.status = pipeline->Run(ports, stop, {.clock = clock});
  return result;
}

std::string Windowed(const std::string& settings) {
  return "buffer: {system_window: " + settings +
         "}\npipeline: {processors: [{archive: {format: json_array}}, "
         "{mapping: '[@window_end_timestamp.ts_unix(), this]'}]}";
}

TEST(PipelineTime, APeriodRunsFromTheLastFlush) {
  const PipelineResult result = Play(
      "input: {batched: {child: {stdin: {}}, policy: {period: 10s, processors: [{archive: {format: "
      "json_array}}]}}}",
      {{"1\n", absl::Seconds(9), 0},
       {"2\n", absl::Seconds(1), 1},
       {"3\n", absl::Seconds(10), 2},
       {"4\n", {}, 2}});
  EXPECT_EQ(result.output, "[1,2]\n[3]\n[4]\n");
}

TEST(PipelineTime, TheClockClosesWindowsAndTheEndFlushesTheRest) {
  const PipelineResult result =
      Play(Windowed("{size: 10s, offset: 1s}"), {{"1\n2\n", absl::Seconds(5), 1}, {"3\n", {}, 1}});
  EXPECT_EQ(result.output, "[101,[1,2]]\n[111,[3]]\n");
}

TEST(PipelineTime, WindowsIncludeTheirEndAndRejectWhatComesTooLate) {
  const PipelineResult result =
      Play(Windowed("{size: 10s, allowed_lateness: 2s, timestamp_mapping: root = this}"),
           {{"110\n111\n5\n", absl::Seconds(11), 0},
            {"105\nx\n", absl::Seconds(1), 1},
            {"109\n", {}, 1}});
  EXPECT_EQ(result.output, "[110,[110,105]]\n[120,[111]]\n");
  EXPECT_EQ(result.rejects, (std::vector<std::string>{"late 3: 5", "time 5: x", "late 6: 109"}));
}

TEST(PipelineTime, SlidingWindowsEachGetACopy) {
  EXPECT_EQ(Play(Windowed("{size: 10s, slide: 5s, timestamp_mapping: root = this}"),
                 {{"103\n107\n", {}, 0}})
                .output,
            "[105,[103]]\n[110,[103,107]]\n[115,[107]]\n");
}

}  // namespace
}  // namespace weir
