#pragma once

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "tools/error_port.h"
#include "tools/job_flags.h"
#include "tools/row_files.h"
#include "tools/stats.h"

namespace weir::cli {

/// The format of rows that go to `path`, where --format does not say.
OutputFormat DefaultFormat(const std::string& path, const OutputSpec& output);

/// Where the rows, the rejects and the report of `weir group` or `weir merge` go.
class JobOutputs {
 public:
  /// The names of what something else writes in place of a port's file: a checkpointed run, or a
  /// Kafka job. Empty for a port that is written here.
  struct Elsewhere {
    std::string rows;
    std::string errors;
  };

  /// Settles where rows go and, unless `config` has one, their format. Then as RowFiles::Plan().
  absl::Status Plan(JobConfig& config, OutputPaths& paths, std::span<const InputFile> inputs);
  /// A stream appends. Any other job replaces the files' text.
  absl::Status Open(const OutputPaths& paths, bool stream, const Elsewhere& elsewhere);

  /// Puts the files in place if the run went well, reports on it, and gives the exit status.
  absl::StatusOr<int> Finish(absl::Status outcome, const Counters& counters);
  /// For an exit that cannot wait. Safe from any thread.
  void Discard() const;

  RowFiles& rows() { return rows_; }
  ErrorPort& errors() { return errors_; }

 private:
  RowFiles rows_;
  ErrorPort errors_;
  StatsFile stats_;
};

}  // namespace weir::cli
