#include "tools/row_files.h"

#include <filesystem>
#include <system_error>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "weir/partials.h"

namespace weir::cli {
namespace {

absl::Status RefusePartialsSettings(const JobConfig& config) {
  for (const std::string_view name : {"source", "splits"}) {
    if (config.Has(name)) return UsageError("--", name, " needs --partials");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> SplitPaths(const std::string& path, uint32_t splits) {
  // A glob would merge it with the new ones, and count its keys twice.
  const std::string beyond = Concat(path, ".", splits);
  if (std::error_code error; std::filesystem::exists(beyond, error)) {
    return UsageError(beyond, " is left from a run with more splits; remove that run's files");
  }
  std::vector<std::string> paths;
  for (uint32_t split = 0; split < splits; ++split) paths.push_back(Concat(path, ".", split));
  return paths;
}

}  // namespace

absl::Status RowFiles::Plan(const JobConfig& config, const OutputPaths& paths,
                            std::span<const InputFile> inputs) {
  const OutputSpec& output = config.options.output;
  format_ = output.format;
  paths_ = {paths.output};
  if (format_ != OutputFormat::kPartials) {
    WEIR_RETURN_IF_ERROR(RefusePartialsSettings(config));
  } else if (IsTerminal(paths.output)) {
    return UsageError("partials are binary; give --output FILE, or send them to a file or a pipe");
  } else if (config.Has("splits") && !RegularTarget(paths.output).empty()) {
    WEIR_ASSIGN_OR_RETURN(paths_, SplitPaths(paths.output, output.partials.splits));
  }
  // Splits have different names, so each is held only against the other outputs.
  for (const std::string& path : paths_) {
    const std::vector<NamedOutput> outputs = {
        {"--output", path}, {"--errors", paths.errors}, {"--stats", paths.stats}};
    WEIR_RETURN_IF_ERROR(RefuseOverlap(outputs, inputs));
  }
  return absl::OkStatus();
}

absl::Status RowFiles::Open(OutputFile::Mode mode) {
  using Readers = OutputFile::Readers;
  const Readers readers =
      format_ == OutputFormat::kPartials ? Readers::kOwnerOnly : Readers::kAsUsual;
  while (files_.size() < paths_.size()) files_.emplace_back();
  for (size_t i = 0; i < paths_.size(); ++i)
    WEIR_RETURN_IF_ERROR(files_[i].Open(paths_[i], mode, readers, format_));
  return absl::OkStatus();
}

absl::Status RowFiles::Write(std::string_view text) {
  if (files_.size() == 1) return files_.front().Write(text);
  while (!text.empty()) {
    WEIR_ASSIGN_OR_RETURN(const PartialInfo partial, ReadPartialInfo(text));
    WEIR_RETURN_IF_ERROR(files_[partial.split].Write(text.substr(0, partial.bytes)));
    text.remove_prefix(partial.bytes);
  }
  return absl::OkStatus();
}

absl::Status RowFiles::Sync() const {
  for (const OutputFile& file : files_) WEIR_RETURN_IF_ERROR(file.Sync());
  return absl::OkStatus();
}

absl::Status RowFiles::Commit() {
  for (OutputFile& file : files_) WEIR_RETURN_IF_ERROR(file.Commit());
  return absl::OkStatus();
}

void RowFiles::Discard() const {
  for (const OutputFile& file : files_) file.Discard();
}

}  // namespace weir::cli
