#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/common/status_macros.h"
#include "engine/group/window_grid.h"
#include "engine/kafka/history.h"
#include "engine/kafka/notes.h"
#include "engine/kafka/outputs.h"
#include "engine/kafka/reader.h"
#include "weir/engine.h"
#include "weir/partials.h"

namespace weir::kafka {

Timing TimingOf(const GroupSpec& spec);
/// A window's end, which is kDistantFuture if there are no windows.
Millis EndOf(const PartialInfo& info);

/// Turns the events of one partition into partials. Its engine's clock moves only in Settle(), so
/// what it writes follows from the messages and a short History. After a crash it first replays
/// what the last commit had covered, and keeps back whatever had been delivered.
class PartitionEngine {
 public:
  /// Called from the engine's threads.
  using Sink = std::function<absl::Status(std::string_view partial, const PartialInfo&)>;

  /// What they refer to outlives it. `from` is the metadata of the commit at `held.next`.
  PartitionEngine(const GroupSpec& spec, const WindowGrid& grid, EngineOptions options,
                  const Held& held, const Bookmark& from, Outputs& outputs, Sink sink);
  PartitionEngine(const PartitionEngine&) = delete;
  PartitionEngine& operator=(const PartitionEngine&) = delete;
  ~PartitionEngine();

  absl::Status Start();

  absl::Status Take(const Record& record) {
    if (record.offset >= barrier_) WEIR_RETURN_IF_ERROR(Replay(record.offset));
    next_ = record.offset + 1;
    if (!record.value) return absl::OkStatus();
    if (record.offset != ++lines_ + line_to_offset_) NoteGap(record.offset);
    resumed_ += replaying_ ? 1 : 0;
    activity_ = kActive;
    return producer_->PushEvent(*record.value, next_);
  }

  /// Waits for what was taken, moves the clock to `now`, and writes the windows that have closed.
  /// A partition that is finished, or `idle`, writes the open ones too. Nothing more is written
  /// until the next call, or Take().
  absl::Status Settle(Millis now, bool idle);

  // These are for after Settle().

  /// Writes the open windows. Later events of theirs go into further partials.
  absl::Status Flush();
  bool replaying() const { return replaying_; }
  Progress progress() const;
  const History& history() const { return history_; }
  /// For when the windows up to `delivered` have been. Gives the offset to commit.
  int64_t Fill(Millis delivered, Bookmark& bookmark);

  Counters counters() const;

 private:
  absl::Status StartEngine(const Timing& timing);
  /// Does what the first run did before `offset`.
  absl::Status Replay(int64_t offset);
  absl::Status Sync();
  absl::Status SetClock(Millis time);
  bool ClockMatters(Millis time) const;
  PaneIndex PaneOf(Millis time) const;
  void NoteGap(int64_t offset);

  absl::Status PassPartials(std::string_view partials);
  absl::Status PassRejects(std::span<const Reject> rejects);

  const GroupSpec& spec_;
  const WindowGrid& grid_;
  EngineOptions options_;
  const Held& held_;
  const Bookmark from_;
  Outputs& outputs_;
  const Sink sink_;

  History history_;
  Timing timing_;
  Millis time_;
  Millis latest_;
  const std::shared_ptr<ManualClock> clock_;
  int64_t next_;
  int64_t synced_to_;
  int64_t flushed_to_;
  Activity activity_ = kActive;

  bool replaying_;
  /// The next offset at which the replay has something to do.
  int64_t barrier_;
  /// The step of the history's clock that the replay is in.
  size_t step_ = 0;
  uint64_t resumed_ = 0;
  Counters of_earlier_engine_;

  /// A reject has a line, and offsets have gaps. From each of these lines on, add that much.
  std::vector<std::pair<int64_t, int64_t>> gaps_;
  std::mutex gaps_mutex_;
  int64_t lines_ = 0;
  int64_t line_to_offset_ = 0;

  // The engine's callbacks write these, and they are read once it has been synced.
  Millis last_window_end_ = kDistantPast;
  std::vector<History::Step> left_;
  bool rejected_future_ = false;

  std::unique_ptr<Engine> engine_;
  std::optional<Producer> producer_;
};

}  // namespace weir::kafka
