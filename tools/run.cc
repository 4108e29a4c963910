// `weir run`, and `weir lint`, which is its first step.

#include <memory>
#include <string>
#include <vector>

#include "engine/common/limits.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "tools/commands.h"
#include "tools/console.h"
#include "tools/error_port.h"
#include "tools/job_flags.h"
#include "tools/output_file.h"
#include "tools/stats.h"
#include "tools/watcher.h"
#include "weir/pipeline.h"

namespace weir::cli {
namespace {

constexpr const char* kRunExamples = R"(Example:
  A file for each method of a log, with `weir run split.yaml < access.ndjson`:
    output:
      file: {path: 'by-method/${! this.method }.ndjson'}

Exit status:
  0 finished   1 an input or output failed   2 wrong flags or config
  3 finished, with rejects and no --errors, or with every message rejected)";

Flag PipelineFlag(std::string& path) {
  return {.section = "Pipeline",
          .name = "CONFIG",
          .help = "The pipeline's YAML",
          .take = Into(path),
          .required = true};
}

absl::StatusOr<Pipeline> LoadPipeline(const std::string& path) {
  WEIR_ASSIGN_OR_RETURN(const std::string text, ReadSmallFile(path));
  // Checking an aggregate starts threads, which must leave signals to the watcher.
  Watcher::HoldSignals();
  WEIR_ASSIGN_OR_RETURN(Pipeline pipeline, Pipeline::Parse(text, {path}));
  Watcher::ReleaseSignals();
  for (const std::string& warning : pipeline.warnings()) Warn(warning);
  return pipeline;
}

struct PipelineJob {
  std::string config;
  OutputPaths paths;
  // Larger than the default, since fewer and longer writes to files are cheaper.
  PipelineOptions options{.block_bytes = size_t{256} << 10};
};

class PipelineRun {
 public:
  PipelineRun(const PipelineJob& job, Pipeline pipeline)
      : job_(job), pipeline_(std::move(pipeline)) {}

  absl::StatusOr<int> Run() {
    WEIR_RETURN_IF_ERROR(OpenFiles());
    absl::Status status = Feed();
    errors_.ReportCounts();
    const Counters counters = pipeline_.counters();
    WEIR_RETURN_IF_ERROR(stats_.Finish(status, counters));
    // One message may leave by several ways, so rejects can equal it in number while some arrived.
    return errors_.ExitStatus(counters.rows > 0 ? 0 : counters.events);
  }

 private:
  absl::Status OpenFiles() {
    WEIR_ASSIGN_OR_RETURN(const std::vector<InputFile> inputs, FindInputs(pipeline_.input_paths()));
    const std::vector<NamedOutput> reports = {{"--errors", job_.paths.errors},
                                              {"--stats", job_.paths.stats}};
    WEIR_RETURN_IF_ERROR(RefuseOverlap(reports, inputs));
    // The config's outputs may share a file with each other, but with nothing else.
    for (const std::string& path : pipeline_.output_paths()) {
      WEIR_RETURN_IF_ERROR(
          RefuseOverlap(std::vector{reports[0], reports[1], {"the output", path}}, inputs));
      if (path == "-" && !output_.is_open())
        WEIR_RETURN_IF_ERROR(output_.Open(path, OutputFile::Mode::kAppend));
    }
    WEIR_RETURN_IF_ERROR(errors_.Open(job_.paths.errors, is_live_));
    return stats_.Open(job_.paths.stats);
  }

  absl::Status Feed() {
    const PipelinePorts ports = {
        .write = [this](std::string_view text) { return output_.Write(text); },
        .rejects = [this](std::span<const Reject> rejects) { return errors_.Write(rejects); },
        .log = Say};
    Watcher::Callbacks callbacks = {.before_exit = [this] { stats_.Discard(); }};
    if (is_live_) {
      callbacks.interrupt = [this] { stop_.Raise(); };
      callbacks.tick = [this] { errors_.ReportCountsIfDue(); };
    }
    Watcher::HoldSignals();
    const Watcher watcher(std::move(callbacks));
    return pipeline_.Run(ports, stop_, job_.options);
  }

  const PipelineJob& job_;
  Pipeline pipeline_;
  const bool is_live_ = pipeline_.is_live();
  OutputFile output_;
  StatsFile stats_;
  ErrorPort errors_;
  StopFlag stop_;
};

}  // namespace

Command RunCommand() {
  const auto job = std::make_shared<PipelineJob>();
  const auto parse_workers = [](std::string_view text) { return ParseCount(text, 1, kMaxWorkers); };
  Command command = {
      .name = "run",
      .summary = "Run a Redpanda Connect pipeline from its YAML",
      .examples = kRunExamples,
      .flags = {PipelineFlag(job->config),
                {"Workers", "--workers", "N", "Worker count (default: the usable CPUs)",
                 Into(job->options.workers, parse_workers)}},
      .run = [job]() -> absl::StatusOr<int> {
        WEIR_ASSIGN_OR_RETURN(Pipeline pipeline, LoadPipeline(job->config));
        return PipelineRun(*job, std::move(pipeline)).Run();
      }};
  command.Add(Only(OutputFlags(job->paths), {"--errors", "--stats"}));
  return command;
}

Command LintCommand() {
  const auto path = std::make_shared<std::string>();
  return {.name = "lint",
          .summary = "Check a pipeline's YAML without running it",
          .examples =
              "Exit status:\n  0 weir can run it   2 it has mistakes, or needs something that weir "
              "lacks",
          .flags = {PipelineFlag(*path)},
          .run = [path]() -> absl::StatusOr<int> {
            WEIR_RETURN_IF_ERROR(LoadPipeline(*path).status());
            return kExitOk;
          }};
}

}  // namespace weir::cli
