#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "weir/engine.h"
#include "weir/files.h"
#include "weir/http.h"
#include "weir/stop_flag.h"

// What `weir group --checkpoint` does. Link weir::connectors, and see docs/restarts.md.

namespace weir {

struct RestartOptions {
  std::string directory;
  /// If it is infinite, only Save() takes checkpoints. Otherwise they come further apart if they
  /// would pause the engine for more than a tenth of the time.
  absl::Duration every = absl::Seconds(10);

  std::vector<InputFile> inputs;
  ReadOptions reading;
  /// Unless empty, the run has a journal(), whose rejects name this as their source.
  std::string journal_name;
  /// The journal's disk space is given back in pieces of this size.
  uint64_t journal_segment_bytes = uint64_t{16} << 20;

  /// Regular files for the two ports, or empty. A stream appends to them. Any other job empties
  /// `errors`, and replaces `output` when it has finished.
  std::string output;
  std::string errors;
  bool stream = false;
};

/// An engine with its input files, its output files and a checkpoint directory, all on
/// EngineOptions::disk. However often it is stopped, the files end up as one run would leave them.
/// Call Begin(), Read(), and then Finish() or Suspend().
class RestartableRun {
 public:
  /// Goes on from the directory's checkpoint, if it has one, and changes no file. It refuses one
  /// that is damaged (DataLoss), in use or at odds with the files (FailedPrecondition), or another
  /// job's (InvalidArgument). `ports` see all that goes to the files, and what has no file.
  static absl::StatusOr<std::unique_ptr<RestartableRun>> Open(const GroupSpec& spec, Ports ports,
                                                              const EngineOptions& options,
                                                              RestartOptions restart);
  /// Cancels the engine, so that unless the run has ended it is as if it had crashed.
  virtual ~RestartableRun() = default;

  virtual Engine& engine() = 0;
  /// For ListenOptions, after Begin(). Null without `journal_name`.
  virtual Journal* journal() = 0;
  /// An earlier run finished the job, so the calls below do nothing.
  virtual bool was_finished() const = 0;

  /// Cuts the outputs back to the checkpoint, and starts taking checkpoints. One that fails
  /// cancels the engine, and is what the calls below return.
  virtual absl::Status Begin() = 0;
  /// As FileReader::Run().
  virtual absl::Status Read(StopFlag& stop) = 0;
  /// Takes a checkpoint now. Safe from any thread, but not from a port.
  virtual absl::Status Save() = 0;
  /// Emits what is open, and records that the job has finished.
  virtual absl::Status Finish() = 0;
  /// Saves what is open, and stops the engine.
  virtual absl::Status Suspend() = 0;
};

}  // namespace weir
