#include "engine/kafka/confluence.h"

#include <algorithm>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/kafka/counter_sums.h"

namespace weir::kafka {
namespace {

absl::Status EmitUpTo(Merger& merger, Millis time) {
  return time == kDistantPast ? absl::OkStatus() : merger.EmitUpTo(absl::FromUnixMillis(time));
}

}  // namespace

absl::Status Confluence::Start(const GroupSpec& spec, Ports ports, const EngineOptions& options) {
  WEIR_ASSIGN_OR_RETURN(merger_, Merger::Start(spec, std::move(ports), options));
  return EmitUpTo(*merger_, emitted_);
}

absl::Status Confluence::Add(std::string_view name, std::string_view partial, Millis window_end) {
  const std::lock_guard lock(adding_);
  added_ = true;
  Reach(window_end);
  return merger_->Add(name, partial);
}

void Confluence::Note(int64_t source, const Progress& progress, Millis now) {
  Progress& known = sources_[source];
  if (known.activity == kActive) last_active_ = now;
  known = {std::max(known.watermark, progress.watermark), progress.activity};
}

Millis Confluence::Frontier(Millis now, bool caught_up) const {
  if (sources_.size() < expected_) return kDistantPast;
  Millis least_active = kDistantFuture;
  Millis greatest = kDistantPast;
  bool all_ended = true;
  for (const auto& [source, progress] : sources_) {
    if (progress.activity == kActive) least_active = std::min(least_active, progress.watermark);
    greatest = std::max(greatest, progress.watermark);
    all_ended = all_ended && progress.activity == kEnded;
  }
  if (least_active != kDistantFuture) return least_active;
  if (all_ended) return std::max(greatest, horizon_);
  if (!caught_up || greatest == kDistantPast) return greatest;
  return std::max(greatest, std::min(horizon_, greatest + (now - last_active_)));
}

absl::Status Confluence::Advance(Millis now, bool caught_up) {
  const Millis before = std::exchange(emitted_, std::max(emitted_, Frontier(now, caught_up)));
  const bool is_due = std::exchange(added_, false) || emitted_ > before;
  if (!is_due || !started()) return absl::OkStatus();
  // Without windows, rows leave only at the end.
  return emitted_ == kDistantFuture ? End(before != kDistantFuture) : EmitUpTo(*merger_, emitted_);
}

absl::Status Confluence::Close() {
  const bool is_complete = emitted_ >= horizon_;
  emitted_ = std::max(emitted_, horizon_);
  return started() ? End(is_complete) : absl::OkStatus();
}

absl::Status Confluence::End(bool is_complete) {
  absl::Status status =
      merger_->Close(is_complete ? Engine::Ending::kComplete : Engine::Ending::kInterrupted);
  of_earlier_mergers_ = counters();
  merger_ = nullptr;
  return status;
}

Counters Confluence::counters() const {
  Counters sum = of_earlier_mergers_;
  if (started()) AddCounters(merger_->counters(), sum);
  return sum;
}

}  // namespace weir::kafka
