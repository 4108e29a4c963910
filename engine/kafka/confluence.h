#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>

#include "engine/kafka/notes.h"
#include "weir/partials.h"

namespace weir::kafka {

/// Merges the partials of many sources, and emits a window once each source has reported it. An
/// idle source holds nothing back, and when all are idle, time goes on with the clock.
class Confluence {
 public:
  /// The windows up to `emitted` left in an earlier run, so more of them makes further rows.
  explicit Confluence(Millis emitted) : emitted_(emitted) {}

  bool started() const { return merger_ != nullptr; }
  /// Comes before Add(). Without windows it is needed again after rows have left.
  absl::Status Start(const GroupSpec& spec, Ports ports, const EngineOptions& options);

  /// Safe from any thread, though not during the other calls.
  absl::Status Add(std::string_view name, std::string_view partial, Millis window_end);

  /// Nothing more is emitted until that many sources have been noted.
  void Expect(size_t sources) { expected_ = std::max(expected_, sources); }
  void Note(int64_t source, const Progress& progress, Millis now);
  /// Has time go on at least this far when all sources are idle.
  void Reach(Millis time) { horizon_ = std::max(horizon_, time); }

  /// Emits what is due. The clock counts only if `caught_up`: no report is waiting to be read.
  absl::Status Advance(Millis now, bool caught_up);
  /// All that was added for the windows up to this had left at the last Advance().
  Millis emitted() const { return emitted_; }

  /// Emits the rest, marked partial, and ends the output.
  absl::Status Close();
  Counters counters() const;

 private:
  Millis Frontier(Millis now, bool caught_up) const;
  absl::Status End(bool is_complete);

  std::mutex adding_;
  std::unique_ptr<Merger> merger_;
  Counters of_earlier_mergers_;
  Millis emitted_;
  bool added_ = false;
  /// The end of the last window that holds anything.
  Millis horizon_ = kDistantPast;

  size_t expected_ = 1;
  std::map<int64_t, Progress> sources_;
  Millis last_active_ = kDistantPast;
};

}  // namespace weir::kafka
