#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "tools/job_flags.h"
#include "tools/output_file.h"
#include "weir/config.h"

namespace weir::cli {

/// Where the default port goes: --output, or with --splits a file beside it for each split. What
/// cannot have files beside it, such as standard output, gets all the splits.
class RowFiles {
 public:
  /// Comes first, and opens nothing. InvalidArgument if the settings do not suit the outputs, or
  /// an output is also an input or another output.
  absl::Status Plan(const JobConfig& config, const OutputPaths& paths,
                    std::span<const InputFile> inputs);

  // As those of OutputFile.
  absl::Status Open(OutputFile::Mode mode);
  absl::Status Write(std::string_view text);
  absl::Status Sync() const;
  absl::Status Commit();
  void Discard() const;
  bool is_regular() const { return files_.front().is_regular(); }
  absl::Status CheckReader() const { return files_.front().CheckReader(); }

 private:
  std::vector<std::string> paths_;
  OutputFormat format_ = OutputFormat::kNdjson;
  std::deque<OutputFile> files_{1};
};

}  // namespace weir::cli
