#include <sys/resource.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "aggregators/json_text.h"
#include "engine/common/limits.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "tools/commands.h"
#include "tools/measure/bench_report.h"
#include "tools/measure/sample.h"
#include "tools/timing_flags.h"

namespace weir::cli {
namespace {

constexpr const char* kBenchExamples = R"(Without FILE, it generates events like
    {"time":1735689600000,"key":"key-17","value":81.25,"f0":"kqhzvb","f1":4117}
and unless --by or --agg is given, takes count() and sum(value) by key.

Examples:
    weir bench access.ndjson --by client --time ts --every 5m --agg 'sum(bytes)'
    weir bench --keys 1000000 --skew 1 --width 500)";

constexpr uint64_t kGeneratedBytes = 400'000'000;
constexpr uint64_t kMostGeneratedBytes = uint64_t{16} << 30;
constexpr size_t kShortestEventBytes = 64;

struct BenchRequest {
  TimingRequest timing{.repeats = 3};
  std::optional<uint64_t> events;
  std::optional<uint64_t> keys;
  std::optional<double> skew;
  std::optional<uint64_t> width;
};

absl::StatusOr<double> ParseSkew(std::string_view text) {
  double skew = 0;
  if (absl::SimpleAtod(Absl(text), &skew) && skew >= 0 && skew <= 10) return skew;
  return UsageError(Quoted(text), " is not a number from 0 to 10");
}

Flags GeneratorFlags(BenchRequest& request) {
  const auto count = [](std::optional<uint64_t>& target, uint64_t most) {
    return Into(target, [most](std::string_view text) { return ParseCount(text, 1, most); });
  };
  const std::string section = "Generated events";
  return {
      {section, "--events", "N", "How many (default: 400 MB of them)",
       count(request.events, UINT64_MAX)},
      {section, "--keys", "N", "Distinct keys to draw from (default: 1000)",
       count(request.keys, uint64_t{1} << 50)},
      {section, "--skew", "S", "Power law of the keys: 0 is uniform, 1 like web pages (default: 0)",
       Into(request.skew, ParseSkew)},
      {section, "--width", "BYTES", "Pad each event to this length (default: 200)",
       count(request.width, kMaxEventBytes / 2)},
  };
}

absl::StatusOr<measure::Sample> GenerateSample(const BenchRequest& request) {
  const measure::EventShape usual;
  const measure::EventShape shape{request.keys.value_or(usual.keys),
                                  request.skew.value_or(usual.skew),
                                  request.width.value_or(usual.width)};
  const uint64_t each = std::max(shape.width, kShortestEventBytes);
  if (request.events > kMostGeneratedBytes / each) {
    return UsageError("--events: generated input is held in memory, and this is over ",
                      kMostGeneratedBytes >> 30, " GiB");
  }
  return measure::Sample::Generate(shape, request.events.value_or(kGeneratedBytes / each));
}

absl::Status FeedFiles(Engine& engine, std::span<const InputFile> files, const InputSpec& input) {
  StopFlag never;
  WEIR_ASSIGN_OR_RETURN(FileReader reader, FileReader::Open(engine, files, {input}));
  WEIR_RETURN_IF_ERROR(reader.Run(never));
  return engine.Close();
}

uint64_t PeakMemoryBytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<uint64_t>(usage.ru_maxrss) * 1024;
}

absl::StatusOr<int> RunBench(BenchRequest& request) {
  TimingRequest& timing = request.timing;
  GroupSpec& spec = timing.config.spec;
  const bool generate = timing.inputs.empty();
  if (!generate && (request.events || request.keys || request.skew || request.width)) {
    return UsageError("--events, --keys, --skew and --width are for generated events, not a FILE");
  }
  if (generate && spec.by.empty() && spec.aggregations.empty()) {
    spec.by = {"key"};
    spec.aggregations = {{.op = "count"}, {.op = "sum", .arguments = {"value"}}};
  }
  WEIR_ASSIGN_OR_RETURN(measure::TimedJob job, timing.CreateJob());
  WEIR_ASSIGN_OR_RETURN(const std::vector<InputFile> files, FindInputs(timing.inputs));
  measure::Sample sample;
  if (generate) {
    WEIR_ASSIGN_OR_RETURN(sample, GenerateSample(request));
  }
  const auto feed = [&](Engine& engine) {
    const InputSpec& input = timing.config.input;
    return generate ? sample.Feed(engine, input) : FeedFiles(engine, files, input);
  };
  const bool once = std::any_of(files.begin(), files.end(), [](const InputFile& file) {
    return !file.is_regular() || file.is_standard_input();
  });

  measure::BenchReport report{measure::Trials(job.setting())};
  for (int run = 0; run < (once ? 1 : timing.repeats); ++run) {
    WEIR_ASSIGN_OR_RETURN(measure::Trial trial, job.Run(job.setting(), feed));
    report.trials.Add(std::move(trial));
    if (run == 0) report.peak_memory_bytes = PeakMemoryBytes();
  }
  return PrintTimingReport(job, timing.json ? report.Json() : report.Text());
}

}  // namespace

Command BenchCommand() {
  const auto request = std::make_shared<BenchRequest>();
  Command command = {.name = "bench",
                     .summary = "Measure a job's throughput, memory and time in each stage",
                     .examples = kBenchExamples,
                     .flags = TimingFlags(request->timing),
                     .run = [request] { return RunBench(*request); }};
  command.flags.front().help = "Inputs; - is standard input (default: generated events)";
  command.Add(GeneratorFlags(*request));
  return command;
}

}  // namespace weir::cli
