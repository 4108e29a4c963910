#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "engine/group/advisor.h"
#include "engine/group/backlog.h"
#include "engine/group/emitter.h"
#include "engine/group/origin.h"
#include "scheduler/dispatcher.h"
#include "weir/counters.h"
#include "weir/engine.h"

namespace weir {

/// Everything that leaves the engine: rows, rejects, warnings, acknowledgements and counts. Except
/// for counters(), it is for Job::Retire(), so calls come one at a time and in input order.
class Outlet {
 public:
  Outlet(Spill& spill, const EngineOptions& options, Ports ports, ThreadPool& pool,
         const Dispatcher& dispatcher, Advisor& advisor);

  /// Changes the counters as one step.
  template <class Change>
  void Count(const Change& change) {
    const std::lock_guard lock(mutex_);
    change(counters_);
  }
  Counters counters() const;

  absl::Status SendRejects(std::span<const Reject> rejects);
  bool acknowledges() const { return ports_.acknowledge != nullptr; }
  /// Acknowledges each token once its windows have closed.
  void AwaitWindows(const std::shared_ptr<Origin>& origin, std::span<const Mark> marks);

  void ExpectPartialRows() { emitter_.ExpectPartialRows(); }
  Backlog& backlog() { return backlog_; }
  Emitter& emitter() { return emitter_; }
  absl::Status Emit(const Release& release);
  /// Shows what is in the backlog and in `open`, and changes neither.
  absl::Status Peek(const Holdings& open, const Emitter::Sink& look);
  absl::Status EndOutput();

  void SendWarnings(bool enough_seen);

 private:
  template <class Call>
  absl::Status Offer(const Call& call);
  void Acknowledge(Origin& origin, WindowIndex before);

  Spill& spill_;
  const Plan& plan_;
  const OutputSpec output_;
  const bool merge_;
  const Ports ports_;
  ThreadPool& pool_;
  const Dispatcher& dispatcher_;
  Advisor& advisor_;
  Backlog backlog_;
  Emitter emitter_;
  std::vector<std::shared_ptr<Origin>> awaiting_;

  mutable std::mutex mutex_;
  Counters counters_;
};

void AddSeconds(StageSeconds& sum, const StageSeconds& more);

}  // namespace weir
