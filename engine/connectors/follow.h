#pragma once

#include <sys/stat.h>

#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/common/descriptor.h"
#include "weir/engine.h"

namespace weir {

/// Tails the file that has the name `options.name`. Each file that comes to have that name, and
/// each start after a truncation, gets a new producer of the same source. So it has its own header
/// and line numbers, and its first line is never joined to the half line that ended the last.
class Follower {
 public:
  static constexpr size_t kBufferBytes = size_t{1} << 20;

  /// `producer` is the one in use, and is replaced in place.
  Follower(Engine& engine, ProducerOptions options, Producer& producer)
      : engine_(&engine), options_(std::move(options)), producer_(&producer) {}

  absl::Status Open(bool from_end);

  /// Pushes up to a buffer of what is new, and returns whether more may be waiting.
  absl::StatusOr<bool> Step(std::span<char> buffer);

 private:
  using SteadyTime = std::chrono::steady_clock::time_point;

  struct Tail {
    Descriptor file;
    struct stat info {};
    off_t offset = 0;
    /// The bytes before `offset`. If they change, the file was truncated and has grown again.
    std::string last_bytes;
  };

  /// A file that has lost the name. Its writer may not know yet.
  struct Rotated {
    Tail tail;
    Producer producer;
    SteadyTime last_growth;
  };

  static bool WasTruncated(const Tail& tail);
  absl::StatusOr<bool> PushNew(Tail& tail, Producer& producer, std::span<char> buffer) const;
  absl::Status SkipToEnd();
  absl::StatusOr<Producer> RenewProducer();
  absl::StatusOr<bool> SwitchIfRotated();
  absl::StatusOr<bool> DrainRotated(std::span<char> buffer);

  Engine* engine_;
  ProducerOptions options_;
  Producer* producer_;
  Tail current_;
  std::vector<Rotated> rotated_;
};

}  // namespace weir
