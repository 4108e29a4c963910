#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/common/descriptor.h"
#include "tools/measure/event_generator.h"
#include "weir/engine.h"
#include "weir/files.h"

namespace weir::measure {

/// Input that can be run again and again. It is held in files without a name, which workers read
/// as they would the originals, and which do not count towards the process's memory.
class Sample {
 public:
  /// The first `bytes` of the inputs, or all that they have.
  static absl::StatusOr<Sample> Take(std::span<const InputFile> files, uint64_t bytes);
  static absl::StatusOr<Sample> Generate(const EventShape& shape, uint64_t events);

  /// Pushes it into the engine, and closes that.
  absl::Status Feed(Engine& engine, const InputSpec& input) const;

  /// Takes the event in which the sample ends, if that was rejected, out of a run's counters.
  void DiscountCutEvent(Counters& counters) const;

  /// How long Take() waited for disks and pipes.
  double wait_seconds() const { return wait_seconds_; }

 private:
  struct Part {
    std::string name;
    Descriptor file;
  };

  absl::Status AddPart(std::string name);
  absl::Status Append(std::string_view bytes);
  absl::Status Copy(const InputFile& file, uint64_t& bytes_left);

  std::vector<Part> parts_;
  /// The last part ends wherever the sample was full.
  bool cut_ = false;
  double wait_seconds_ = 0;
};

}  // namespace weir::measure
