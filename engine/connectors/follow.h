#pragma once

#include <sys/stat.h>

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/connectors/input_ledger.h"
#include "weir/disk.h"
#include "weir/engine.h"
#include "weir/stop_flag.h"

namespace weir {

/// Tails the file that has the name `options.name`. Each file that comes to have that name, and
/// each start after a truncation, gets a new producer of the same source. So it has its own header
/// and line numbers, and its first line is never joined to the half line that ended the last.
class Follower {
 public:
  static constexpr size_t kBufferBytes = size_t{1} << 20;

  /// `ledger` is null without checkpoints.
  Follower(Engine& engine, ProducerOptions options, InputLedger* ledger)
      : engine_(&engine), options_(std::move(options)), ledger_(ledger) {}

  /// Goes on with the `saved` parts, under whatever names they have now. It pushes nothing.
  absl::Status Open(std::span<const InputPart> saved, bool from_end);

  /// Pushes up to a buffer of what is new, and returns whether more may be waiting.
  absl::StatusOr<bool> Step(std::span<char> buffer);
  /// In place of following: pushes what the files hold now, and closes their producers.
  absl::Status ReadToEnd(const StopFlag& stop);

 private:
  struct Opened {
    std::shared_ptr<File> file;
    struct stat info {};
  };

  struct Tail : Opened {
    int descriptor() const { return file->descriptor(); }
    void MoveTo(uint64_t new_offset);

    InputPart part;
    Producer producer;
    /// To be pushed ahead of what starts at `offset`.
    std::string header;
    uint64_t offset = 0;
    /// The bytes before `offset`. If they change, the file was truncated and has grown again.
    std::string last_bytes;
    std::chrono::steady_clock::time_point last_growth = std::chrono::steady_clock::now();
  };

  static absl::StatusOr<Opened> OpenFile(const std::string& path);
  static bool WasTruncated(const Tail& tail);
  absl::StatusOr<Tail> Attach(Opened opened, const InputPart& part);
  absl::StatusOr<Tail> AttachNew(Opened opened, bool from_end);
  absl::StatusOr<Tail> Renew(Opened opened);
  std::optional<Opened> Find(const InputPart& part, const Opened& named) const;
  void Record(Tail& tail) const;
  absl::StatusOr<bool> PushNew(Tail& tail, std::span<char> buffer) const;
  absl::StatusOr<bool> SwitchIfRotated();
  absl::StatusOr<bool> DrainRotated(std::span<char> buffer);

  Engine* engine_;
  ProducerOptions options_;
  InputLedger* ledger_;
  std::optional<Tail> current_;
  /// Files that have lost the name, oldest first. Their writer may not know yet.
  std::vector<Tail> rotated_;
  /// One has just lost it, or was found at a restart, so what they hold comes before all of the
  /// current file.
  bool catching_up_ = false;
};

}  // namespace weir
