#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "weir/engine.h"

// With OutputFormat::kPartials an engine writes its windows' states in place of rows, and a Merger
// combines those of many engines. A partial stands alone: it holds a format version, the spec, some
// groups of one window, and a checksum. Rows::text is always a whole number of partials.

namespace weir {

struct PartialInfo {
  /// Of this partial. The next one starts there.
  size_t bytes = 0;
  /// See PartialsSpec.
  std::optional<uint32_t> source;
  uint32_t split = 0;
  uint32_t splits = 1;

  /// It holds no window, and says that its writer's output for this split is complete.
  bool ends_output = false;

  absl::Time window_start;
  absl::Time window_end;
  /// In each split, a window is one or more pieces, from 0. Only the last says so.
  uint32_t piece = 0;
  bool last_piece = false;
  /// It holds events that came after their window had left, or after a Flush().
  bool further = false;
  /// Its window was still open: the writer was flushed or interrupted.
  bool early = false;
};

/// Checks the partial that `bytes` starts with. OutOfRange if there are too few bytes for it, and
/// DataLoss if it is damaged, of a later format, or no partial.
absl::StatusOr<PartialInfo> ReadPartialInfo(std::string_view bytes);
/// The spec that it was written with. Fails in the same ways.
absl::StatusOr<GroupSpec> ReadPartialSpec(std::string_view bytes);

/// Combines partials into the rows that one engine would have given, or into further partials.
/// Input order is by the source that a partial carries, else as given. For one thread at a time,
/// except for counters() and Cancel(). The first failure stops it for good: DataLoss for a partial
/// that is damaged or cut short, and InvalidArgument for one of another job.
class Merger {
 public:
  /// `spec` is the partials' job. Its `fill`, `calc`, `having`, `sort` and `limit` are applied
  /// here, and may differ from theirs.
  static absl::StatusOr<std::unique_ptr<Merger>> Start(const GroupSpec& spec, Ports ports,
                                                       const EngineOptions& options = {});
  virtual ~Merger() = default;

  /// The next bytes of a file that holds whole outputs, cut anywhere. `name` is for messages.
  virtual absl::Status Push(std::string_view name, std::string_view bytes) = 0;
  /// Ends that file. Fails if a partial is missing from it.
  virtual absl::Status EndFile(std::string_view name) = 0;

  /// In place of Push(): exactly one partial. The caller sees to it that each comes once, and a
  /// window's pieces in their order; and knows when a window is whole, so `early` is ignored.
  virtual absl::Status Add(std::string_view name, std::string_view partial) = 0;

  /// Emits the windows that end at or before `time`, and returns when they have left. What comes
  /// for them later makes further rows, marked partial, which leave at the next call.
  /// With `fill`, empty windows are written up to `time`.
  virtual absl::Status EmitUpTo(absl::Time time) = 0;
  /// Emits what is left, and returns after the last callback.
  virtual absl::Status Close(Engine::Ending ending = Engine::Ending::kComplete) = 0;
  /// Stops without emitting. So does the destructor.
  virtual void Cancel() = 0;

  virtual Counters counters() const = 0;
};

}  // namespace weir
