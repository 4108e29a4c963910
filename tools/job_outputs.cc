#include "tools/job_outputs.h"

#include <filesystem>

#include "absl/strings/ascii.h"
#include "engine/common/status_macros.h"

namespace weir::cli {

OutputFormat DefaultFormat(const std::string& path, const OutputSpec& output) {
  if (output.format == OutputFormat::kPartials) return output.format;
  const std::string extension =
      absl::AsciiStrToLower(std::filesystem::path(path).extension().string());
  if (extension == ".csv") return OutputFormat::kCsv;
  if (extension == ".json") return OutputFormat::kJson;
  return IsTerminal(path) && output.wrap.empty() ? OutputFormat::kTable : OutputFormat::kNdjson;
}

absl::Status JobOutputs::Plan(JobConfig& config, OutputPaths& paths,
                              std::span<const InputFile> inputs) {
  if (paths.output.empty()) paths.output = '-';
  OutputSpec& output = config.options.output;
  if (!config.Has("format")) output.format = DefaultFormat(paths.output, output);
  return rows_.Plan(config, paths, inputs);
}

absl::Status JobOutputs::Open(const OutputPaths& paths, bool stream, const Elsewhere& elsewhere) {
  using Mode = OutputFile::Mode;
  if (elsewhere.errors.empty()) {
    WEIR_RETURN_IF_ERROR(errors_.Open(paths.errors, stream));
  } else {
    errors_.OnlyCount(elsewhere.errors);
  }
  if (elsewhere.rows.empty())
    WEIR_RETURN_IF_ERROR(rows_.Open(stream ? Mode::kAppend : Mode::kReplace));
  return stats_.Open(paths.stats);
}

absl::StatusOr<int> JobOutputs::Finish(absl::Status outcome, const Counters& counters) {
  errors_.ReportCounts();
  if (outcome.ok() && !errors_.RejectedAll(counters.events)) outcome = rows_.Commit();
  WEIR_RETURN_IF_ERROR(stats_.Finish(outcome, counters));
  return errors_.ExitStatus(counters.events);
}

void JobOutputs::Discard() const {
  rows_.Discard();
  stats_.Discard();
}

}  // namespace weir::cli
