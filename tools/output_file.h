#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "engine/common/descriptor.h"
#include "engine/common/old_text.h"
#include "weir/files.h"

namespace weir::cli {

/// A file that a command writes. A device, a FIFO, `-` (standard output), and a name for what
/// standard output or error already is, are simply written, whatever the mode.
class OutputFile {
 public:
  enum class Mode : uint8_t {
    /// Writes beside the file, which keeps its old text until Commit().
    kReplace,
    /// See OldText.
    kAppend,
    kTruncate,
  };
  enum class Readers : uint8_t { kAsUsual, kOwnerOnly };

  OutputFile() = default;
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() { Discard(); }

  absl::Status Open(const std::string& path, Mode mode, Readers readers = Readers::kAsUsual,
                    OutputFormat format = OutputFormat::kNdjson);

  /// Not buffered. If the reader of standard output has gone, the failure has no message.
  absl::Status Write(std::string_view text);

  /// Makes what was written to a regular file survive a crash of the machine.
  absl::Status Sync() const;

  /// Puts a replacement in place.
  absl::Status Commit();
  /// Removes a replacement that is not in place. Safe from any thread once Open() has returned.
  void Discard() const;

  bool is_open() const { return file_.is_open(); }
  bool is_regular() const { return S_ISREG(info_.st_mode); }
  /// OK unless this is a pipe that nobody reads any more.
  absl::Status CheckReader() const;

 private:
  absl::Status OpenBeside(mode_t permissions);
  absl::Status AppendToOldText(OutputFormat format);
  absl::Status Failure(int error = errno) const;

  std::string path_;
  /// For a replacement: where it is written, and the file that it replaces, past any links.
  std::string temporary_;
  std::string target_;
  Descriptor file_;
  struct stat info_ {};
  OldText old_text_;
};

/// Whether OutputFile would write `path` to a terminal, without opening it.
bool IsTerminal(const std::string& path);

/// The regular file that writing to `path` would change, past any links. Empty if there is no
/// path, or OutputFile would simply write to it.
std::string RegularTarget(const std::string& path);

struct NamedOutput {
  std::string flag;
  /// Empty if the flag was not given.
  std::string path;
};

/// InvalidArgument if an output is one of the inputs, or two outputs would overwrite each other.
absl::Status RefuseOverlap(std::span<const NamedOutput> outputs, std::span<const InputFile> inputs);

}  // namespace weir::cli
