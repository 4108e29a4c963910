#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "engine/common/old_text.h"
#include "engine/connectors/fingerprint.h"
#include "weir/disk.h"
#include "weir/spec.h"

namespace weir {

/// An output file that a restart cuts back to its checkpoint, and continues. Without a path, it
/// drops what it is given.
class ContinuedOutput {
 public:
  /// What a job does with the text that the file had before it.
  enum class Mode : uint8_t { kReplace, kTruncate, kAppend };

  struct Options {
    std::string path;
    Mode mode = Mode::kAppend;
    Disk::Readers readers = Disk::Readers::kAsUsual;
    OutputFormat format = OutputFormat::kNdjson;
  };

  ContinuedOutput(Disk& disk, Options options) : disk_(disk), options_(std::move(options)) {}
  ContinuedOutput(const ContinuedOutput&) = delete;
  ContinuedOutput& operator=(const ContinuedOutput&) = delete;
  /// Removes a replacement that is not in place.
  ~ContinuedOutput();

  /// Reads what Put() wrote.
  void Take(StateReader& in);
  /// Decides whether the file is continued, and changes nothing. FailedPrecondition if the job had
  /// written to it, and it is no longer as it was.
  absl::Status Check(const std::string& directory);
  /// After Check(): whether the checkpoint holds where the job's text starts.
  bool is_anchored() const { return continues_ || !is_in_place(); }
  /// Whether the engine goes on with its output. Partials do even if none has been written, since
  /// the end that a suspended run gave them is cut off.
  bool is_continued() const {
    return wrote_ || (continues_ && options_.format == OutputFormat::kPartials);
  }
  /// The file that holds the text so far, if this is another. Otherwise empty.
  std::string left_behind() const { return saved_.wrote && !continues_ ? saved_.path : ""; }

  absl::Status Open();
  absl::Status Write(std::string_view text);
  /// At a cut.
  absl::Status Put(StateWriter& out);
  /// For one thread at a time, which may run beside Write().
  absl::Status Sync();
  /// Puts a replacement in place.
  absl::Status Commit();

 private:
  struct Saved {
    /// Empty if there was no file, or it was a replacement.
    std::string path;
    Fingerprint end;
    bool wrote = false;
  };

  bool is_in_place() const {
    return continues_ || (!options_.path.empty() && options_.mode != Mode::kReplace);
  }
  absl::Status AppendToOldText();
  absl::Status Append(std::string_view text);

  Disk& disk_;
  const Options options_;
  Saved saved_;
  bool continues_ = false;
  /// The name of a replacement that is not in place yet.
  std::string draft_;
  std::unique_ptr<File> file_;
  uint64_t size_ = 0;
  bool wrote_ = false;
  std::atomic<bool> needs_sync_ = true;
  bool name_is_synced_ = false;
  OldText old_text_;
};

/// The directory that `path` is in.
std::string DirectoryOf(const std::string& path);

}  // namespace weir
