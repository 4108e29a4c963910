#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "engine/encode/row_encoder.h"
#include "engine/group/backlog.h"
#include "engine/group/merge.h"
#include "engine/group/partials/partial_writer.h"
#include "engine/group/piece.h"
#include "engine/group/plan.h"
#include "scheduler/thread_pool.h"
#include "weir/counters.h"
#include "weir/ports.h"

namespace weir {

/// Takes closed windows to one output: merges them, chooses their rows, and finishes and encodes
/// those in parallel, in pieces that leave in order. Call it inside a task, one call at a time.
class Emitter {
 public:
  using Sink = std::function<absl::Status(const Rows&)>;

  /// What a call did, added to what it held.
  struct Report {
    uint64_t rows = 0;
    std::optional<Millis> last_window_end;
    StageSeconds seconds;
    std::vector<std::string> warnings;
  };

  Emitter(Spill& spill, ThreadPool& pool, OutputSpec output, MergeOptions merge, Sink sink);
  ~Emitter();

  /// Rows may be partial later on. Say so before the first row, so that a header can show it.
  void ExpectPartialRows() { shape_.may_be_partial |= !started_; }

  /// Whether anything has been written, and if so whether its header allows for partial rows.
  bool started() const { return started_; }
  bool may_be_partial() const { return shape_.may_be_partial; }
  /// The output goes on after the rows of an earlier process. Call it first.
  void Continue(bool may_be_partial) {
    started_ = true;
    shape_.may_be_partial = may_be_partial;
  }

  absl::Status Emit(Backlog& backlog, Release release, Report& report);
  /// Call it before each Emit().
  void NoteEvents(uint64_t events) {
    if (partials_) partials_->events = events;
  }
  /// Ends the output.
  absl::Status End(const Counters& counters);

  /// Null unless the output is partials.
  PartialWriter* partials() { return partials_ ? &*partials_ : nullptr; }

 private:
  struct Piece;
  using Segments = std::vector<Segment>;

  bool shows_empty_windows() const { return !output_.wrap.empty() || partials_; }
  absl::Status EmitInMemory(std::span<WindowGroups> wave, bool last, Report& report);
  absl::Status EmitFromDisk(WindowGroups window, bool last, Report& report);
  absl::Status Prepare(WindowGroups& window, std::string& failure);
  void WarnOfHaving(const std::string& failure, Report& report);
  std::vector<Segments> CutIntoPieces(std::span<const WindowGroups> wave);
  Piece& PieceFor(size_t index);
  void Measure(std::span<const Segments> cut, RowEncoder& row_encoder);
  absl::Status Write(std::span<const WindowGroups> wave, bool last, Report& report);
  RowEncoder* encoder();

  Spill& spill_;
  const Plan& plan_;
  ThreadPool& pool_;
  const OutputSpec output_;
  const MergeOptions merge_;
  const Sink sink_;
  RowShape shape_;
  std::optional<std::unique_ptr<RowEncoder>> encoder_;
  std::optional<PartialWriter> partials_;
  std::vector<std::unique_ptr<Piece>> pieces_;
  bool started_ = false;
  bool needs_flush_ = false;
  bool warned_of_calc_ = false;
  bool warned_of_having_ = false;
};

}  // namespace weir
