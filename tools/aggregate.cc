#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/strings/ascii.h"
#include "aggregators/json_text.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "tools/commands.h"
#include "tools/console.h"
#include "tools/error_port.h"
#include "tools/job_flags.h"
#include "tools/script/script_run.h"
#include "tools/stats.h"
#include "tools/watcher.h"

namespace weir::cli {
namespace {

constexpr const char* kAggregateExamples = R"(A script:
    [["convertnumbers", {}],
     ["aggregate", {"key": ["Campaign"], "rules": [["Spend", "Cost", "sum"]]}]]

Operators: sum len avg min max json

Example:
    weir aggregate script.json export.csv --output totals.csv --subtables tables)";

struct AggregateRequest {
  std::string script;
  std::string input = "-";
  std::string subtables;
  JobConfig config;
  OutputPaths paths;
};

OutputFormat FormatByExtension(const std::filesystem::path& path) {
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  if (extension == ".json") return OutputFormat::kJson;
  const bool lines = extension == ".ndjson" || extension == ".jsonl";
  return lines ? OutputFormat::kNdjson : OutputFormat::kCsv;
}

class AggregateRun {
 public:
  explicit AggregateRun(AggregateRequest request) : request_(std::move(request)) {}

  absl::StatusOr<int> Run() {
    WEIR_ASSIGN_OR_RETURN(const std::string text, ReadSmallFile(request_.script));
    WEIR_ASSIGN_OR_RETURN(const AdverityScript script, ParseAdverityScript(text, request_.script));
    WEIR_RETURN_IF_ERROR(NameOutputs(script));
    const std::vector<std::string> paths = {request_.input, request_.script};
    WEIR_ASSIGN_OR_RETURN(const std::vector<InputFile> inputs, FindInputs(paths));
    WEIR_RETURN_IF_ERROR(RefuseOverlap(named_, inputs));

    Watcher::HoldSignals();
    ScriptRun run(inputs.front(), request_.config, PortsOfRun());
    WEIR_RETURN_IF_ERROR(run.Start(script));
    Watcher::ReleaseSignals();  // Opening a FIFO waits for its reader.
    WEIR_RETURN_IF_ERROR(OpenOutputs());
    absl::Status status;
    {
      const Watcher watcher({.before_exit = [this] {
        for (const auto& [path, file] : files_) file.Discard();
        stats_.Discard();
      }});
      status = run.Run();
    }
    errors_.ReportCounts();
    WEIR_RETURN_IF_ERROR(stats_.Finish(status, run.counters()));
    if (run.RejectedAll()) return kExitRejects;
    for (auto& [path, file] : files_) WEIR_RETURN_IF_ERROR(file.Commit());
    return errors_.ExitStatus(/*events=*/0);
  }

 private:
  std::string SubtablePath(const std::string& name) const {
    return std::filesystem::path(request_.subtables) / (name + ".csv");
  }

  absl::Status NameOutputs(const AdverityScript& script) {
    OutputPaths& paths = request_.paths;
    OutputSpec& output = request_.config.options.output;
    if (paths.output.empty()) paths.output = '-';
    if (!request_.config.Has("format")) output.format = FormatByExtension(paths.output);
    if (!output.wrap.empty() && output.format > OutputFormat::kJson) {
      return UsageError("--wrap needs --format json or ndjson");
    }
    named_ = {{"--output", paths.output}, {"--errors", paths.errors}, {"--stats", paths.stats}};
    for (const AdverityStep& step : script.steps) {
      if (step.subtable.empty()) continue;
      if (request_.subtables.empty()) {
        return UsageError(step.origin, ": this step writes the subtable ", Quoted(step.subtable),
                          "; name a folder for it with --subtables DIR");
      }
      named_.push_back({"--subtables", SubtablePath(step.subtable)});
    }
    return absl::OkStatus();
  }

  RowWriter::Sink SinkTo(const std::string& path) {
    return [&file = files_[path]](std::string_view text) { return file.Write(text); };
  }

  ScriptPorts PortsOfRun() {
    const auto reject = [this](std::span<const Reject> rejects) {
      const std::lock_guard lock(errors_mutex_);
      return errors_.Write(rejects);
    };
    return {SinkTo(request_.paths.output),
            [this](const std::string& name) { return SinkTo(SubtablePath(name)); },
            {.rejects = reject, .warning = Warn}};
  }

  absl::Status OpenOutputs() {
    if (files_.size() > 1) {
      std::error_code error;
      std::filesystem::create_directories(request_.subtables, error);
      if (error) return SystemError("create", request_.subtables, error.value());
    }
    WEIR_RETURN_IF_ERROR(errors_.Open(request_.paths.errors, /*stream=*/false));
    for (auto& [path, file] : files_)
      WEIR_RETURN_IF_ERROR(file.Open(path, OutputFile::Mode::kReplace));
    return stats_.Open(request_.paths.stats);
  }

  AggregateRequest request_;
  std::vector<NamedOutput> named_;
  /// The result and the subtables, by path.
  std::map<std::string, OutputFile> files_;
  StatsFile stats_;
  std::mutex errors_mutex_;
  ErrorPort errors_;
};

}  // namespace

Command AggregateCommand() {
  const auto request = std::make_shared<AggregateRequest>();
  Command command = {.name = "aggregate",
                     .summary = "Run an Adverity script of aggregate and convertnumbers steps",
                     .examples = kAggregateExamples,
                     .flags = {{.name = "SCRIPT",
                                .help = "The script, as JSON",
                                .take = Into(request->script),
                                .required = true},
                               {.name = "FILE",
                                .help = "The table (default: standard input)",
                                .take = Into(request->input)}},
                     .run = [request] { return AggregateRun(*request).Run(); }};
  command.Add(
      Without(Only(JobFlags(request->config), {"--null", "Input", "Output", "Workers", "Memory"}),
              {"--no-merge"}));
  for (Flag& flag : command.flags) {
    if (flag.name == "--null") flag.section = "Input";
    if (flag.name == "--format") flag.help = "How to write rows (default: by extension, else csv)";
  }
  command.Add(OutputFlags(request->paths));
  command.Add({{"Output", "--subtables", "DIR", "Where subtables go, each as NAME.csv",
                Into(request->subtables)}});
  return command;
}

}  // namespace weir::cli
