#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/connectors/fingerprint.h"
#include "weir/checkpoint.h"
#include "weir/files.h"

namespace weir {

/// What one producer reads: an input, or one of the files that a followed name has stood for.
struct InputPart {
  enum class Kind : uint8_t { kPipe, kWhole, kFollowed };

  /// Gives `options` this part's id, and has it replay.
  ProducerOptions Identify(ProducerOptions options) const;

  uint64_t number = 0;
  Kind kind = Kind::kPipe;
  /// Covers at least what has been read.
  Fingerprint fingerprint;
  uint64_t inode = 0;
  /// The producer's text is the file's first `header_bytes`, and then the file from `start` on.
  uint64_t header_bytes = 0;
  uint64_t start = 0;
  /// In the checkpoint that was restored.
  Position position;
};

/// A name for each input that holds from run to run. A file that is named twice gets two.
std::vector<std::string> SourceKeys(std::span<const InputFile> files);

/// Says which file each position of a checkpoint belongs to. A part is recorded before any of it is
/// pushed, so a cut never knows more than the ledger. Safe from any thread.
class InputLedger {
 public:
  struct Options {
    /// The checkpoint's, for messages.
    std::string directory;
    ReadOptions reading;
    std::function<void(std::string_view)> warn;
    /// Takes a checkpoint.
    std::function<absl::Status()> save;
  };

  InputLedger(Disk& disk, Options options) : disk_(disk), options_(std::move(options)) {}

  /// Reads what Put() wrote.
  void Take(StateReader& in, const Cut& cut);
  /// FailedPrecondition unless `files` can go on from the checkpoint.
  absl::Status Check(std::span<const InputFile> files, bool finished);
  /// At a cut, from which it erases the positions that are of no more use.
  void Put(StateWriter& out, Cut& cut);

  std::vector<InputPart> PartsOf(const std::string& source) const;
  InputPart NewPart();
  void Record(const std::string& source, const InputPart& part);
  void Forget(const std::string& source, const InputPart& part);
  /// Whether a part has been recorded that the last checkpoint lacks.
  bool has_news() const;

  /// Records an input that is about to be read whole. Returns it if it is a file with a name.
  absl::StatusOr<std::unique_ptr<File>> Begin(const InputFile& file, const std::string& source,
                                              InputPart part);

  const Options& options() const { return options_; }

 private:
  using Parts = std::map<uint64_t, InputPart>;

  absl::Status Refuse(std::string_view name, std::string_view why) const;
  absl::Status CheckInput(const InputFile& file, Parts& parts, bool finished);

  Disk& disk_;
  const Options options_;
  /// What decided the text that the saved positions count.
  InputSpec saved_input_;

  mutable std::mutex mutex_;
  std::map<std::string, Parts> sources_;
  uint64_t last_number_ = 0;
  bool has_news_ = false;
};

}  // namespace weir
