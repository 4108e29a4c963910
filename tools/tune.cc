#include <memory>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "tools/commands.h"
#include "tools/console.h"
#include "tools/measure/sample.h"
#include "tools/measure/sweep.h"
#include "tools/measure/tune_report.h"
#include "tools/output_file.h"
#include "tools/timing_flags.h"

namespace weir::cli {
namespace {

constexpr const char* kTuneExamples =
    R"(--workers is the most workers to try. --shard and --block-size are kept if they are given.

Examples:
    weir tune access.ndjson --by client --time ts --every 5m --agg 'sum(bytes)'
    weir tune access.ndjson --config job.yaml --sample 1GiB --plot tune.svg)";

struct TuneRequest {
  TimingRequest timing{.repeats = 5};
  uint64_t sample_bytes = uint64_t{256} << 20;
  std::string plot;
};

measure::SweepPlan PlanSweep(const TimingRequest& timing, const measure::WorkerSetting& given) {
  constexpr size_t kKiB = 1024;
  const JobConfig& config = timing.config;
  measure::SweepPlan plan{
      measure::WorkerCountsUpTo(given.workers), {given.shard}, {given.block_bytes}, timing.repeats};
  // Without the merge, another shard mode would give other rows.
  if (!config.Has("shard") && config.options.merge) {
    plan.shards = {ShardMode::kBalanced, ShardMode::kRoundRobin, ShardMode::kKey};
  }
  for (const size_t bytes : {64 * kKiB, 256 * kKiB, 1024 * kKiB, 4096 * kKiB}) {
    if (!config.Has("block-size") && bytes != given.block_bytes) plan.block_bytes.push_back(bytes);
  }
  return plan;
}

absl::StatusOr<int> RunTune(TuneRequest& request) {
  TimingRequest& timing = request.timing;
  if (timing.inputs.empty()) timing.inputs = {"-"};
  WEIR_ASSIGN_OR_RETURN(measure::TimedJob job, timing.CreateJob());
  WEIR_ASSIGN_OR_RETURN(const std::vector<InputFile> files, FindInputs(timing.inputs));
  const std::vector<NamedOutput> outputs = {{"--plot", request.plot}};
  WEIR_RETURN_IF_ERROR(RefuseOverlap(outputs, files));
  WEIR_ASSIGN_OR_RETURN(const measure::Sample sample,
                        measure::Sample::Take(files, request.sample_bytes));

  int runs = 0;
  const auto run = [&](const measure::WorkerSetting& setting) {
    ShowProgress(Concat("run ", ++runs, ": ", setting.Flags()));
    auto trial =
        job.Run(setting, [&](Engine& engine) { return sample.Feed(engine, timing.config.input); });
    if (trial.ok()) sample.DiscountCutEvent(trial->counters);
    return trial;
  };
  auto results = measure::Sweep(PlanSweep(timing, job.setting()), run);
  EndProgress();
  if (!results.ok()) return results.status();

  const measure::TuneReport report(*std::move(results), sample.wait_seconds());
  absl::StatusOr<int> status = PrintTimingReport(job, timing.json ? report.Json() : report.Text());
  if (!request.plot.empty()) {
    OutputFile plot;
    WEIR_RETURN_IF_ERROR(plot.Open(request.plot, OutputFile::Mode::kReplace));
    WEIR_RETURN_IF_ERROR(plot.Write(report.Svg()));
    WEIR_RETURN_IF_ERROR(plot.Commit());
  }
  return status;
}

}  // namespace

Command TuneCommand() {
  const auto request = std::make_shared<TuneRequest>();
  Command command = {.name = "tune",
                     .summary = "Find the worker count, shard mode and block size that suit a job",
                     .examples = kTuneExamples,
                     .flags = TimingFlags(request->timing),
                     .run = [request] { return RunTune(*request); }};
  command.Add({
      {"Measuring", "--sample", "SIZE", "How much of the input's start to use (default: 256MiB)",
       Into(request->sample_bytes, ParseSize)},
      {"Measuring", "--plot", "FILE.svg", "Also draw the results", Into(request->plot)},
  });
  return command;
}

}  // namespace weir::cli
