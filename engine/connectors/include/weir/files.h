#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "weir/engine.h"
#include "weir/spec.h"
#include "weir/stop_flag.h"

// Files, pipes and standard input as the sources of an engine. Link weir::connectors.

namespace weir {

struct InputFile {
  /// `-` is standard input.
  std::string path;
  /// As FindInputs() saw it.
  struct stat info {};

  bool is_standard_input() const { return path == "-"; }
  /// All there already, unlike a pipe or a device.
  bool is_regular() const { return S_ISREG(info.st_mode); }
  /// What rejects and messages call it.
  std::string name() const { return is_standard_input() ? "stdin" : path; }
};

/// Fails on the first path that is missing, unreadable or a directory. Opens nothing.
absl::StatusOr<std::vector<InputFile>> FindInputs(std::span<const std::string> paths);

enum class Follow : uint8_t {
  kNo,
  /// Regular files are tailed by name, through rotation and truncation.
  kFromStart,
  /// The same, without the whole lines that they hold at first.
  kFromEnd,
};

struct ReadOptions {
  InputSpec input;
  /// Reads inputs that are not regular files at the same time, as a stream needs: otherwise each
  /// waits for the end of the one before. Following implies it.
  bool at_once = false;
  Follow follow = Follow::kNo;
};

class InputLedger;

/// Reads files into an engine, each as a source of its own. Only the files that are being read
/// are open.
class FileReader {
 public:
  /// Opens every source in the engine, so that no window closes without waiting for them all.
  /// The engine must outlive the reader.
  static absl::StatusOr<FileReader> Open(Engine& engine, std::span<const InputFile> files,
                                         const ReadOptions& options = {});
  /// For RestartableRun: goes on where `ledger` says, and keeps that up to date.
  static absl::StatusOr<FileReader> Open(Engine& engine, std::span<const InputFile> files,
                                         const ReadOptions& options, InputLedger* ledger);

  /// Returns when every input has ended, or `stop` is raised; a failure raises it too. Call it
  /// once. The sources that `stop` cut short stay open as long as the reader does, so close the
  /// engine first, as interrupted, to have their windows marked partial.
  absl::Status Run(StopFlag& stop);

 private:
  struct Source;

  FileReader(Engine& engine, ReadOptions options, InputLedger* ledger)
      : engine_(&engine), options_(std::move(options)), ledger_(ledger) {}

  absl::Status Add(const InputFile& file, const std::string& key);
  absl::Status ReadWhole(Source& source, const StopFlag& stop) const;
  absl::Status ReadInOrder(std::span<Source* const> sources, StopFlag& stop) const;
  absl::Status FollowAll(std::span<Source* const> sources, StopFlag& stop) const;

  Engine* engine_;
  ReadOptions options_;
  InputLedger* ledger_;
  std::vector<std::shared_ptr<Source>> sources_;
};

}  // namespace weir
