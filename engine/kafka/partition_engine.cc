#include "engine/kafka/partition_engine.h"

#include <algorithm>
#include <iterator>

#include "engine/kafka/counter_sums.h"

namespace weir::kafka {
namespace {

// The engine never decides that a partition is idle: that would not happen again in a replay.
constexpr absl::Duration kNever = absl::Hours(1000 * 366 * 24);

}  // namespace

Timing TimingOf(const GroupSpec& spec) {
  return {absl::ToInt64Milliseconds(spec.lateness.value_or(absl::ZeroDuration())),
          absl::ToInt64Milliseconds(spec.max_ahead), spec.late == LatePolicy::kEmit ? 1 : 0};
}

Millis EndOf(const PartialInfo& info) {
  return std::min<Millis>(absl::ToUnixMillis(info.window_end), kDistantFuture);
}

PartitionEngine::PartitionEngine(const GroupSpec& spec, const WindowGrid& grid,
                                 EngineOptions options, const Held& held, const Bookmark& from,
                                 Outputs& outputs, Sink sink)
    : spec_(spec),
      grid_(grid),
      options_(std::move(options)),
      held_(held),
      from_(from),
      outputs_(outputs),
      sink_(std::move(sink)),
      history_(held.next, from, spec.where.empty() && spec.late == LatePolicy::kReject),
      time_(history_.clock().front().time),
      latest_(from.latest),
      clock_(std::make_shared<ManualClock>(absl::FromUnixMillis(time_))),
      next_(held.next),
      synced_to_(next_),
      flushed_to_(next_),
      replaying_(from.read_to > next_),
      barrier_(replaying_ ? next_ : INT64_MAX) {
  options_.clock = clock_;
  options_.watches_clock = false;
}

PartitionEngine::~PartitionEngine() {
  if (engine_ != nullptr) engine_->Cancel();
}

absl::Status PartitionEngine::Start() {
  return StartEngine(replaying_ ? from_.timing : TimingOf(spec_));
}

absl::Status PartitionEngine::StartEngine(const Timing& timing) {
  timing_ = timing;
  GroupSpec spec = spec_;
  if (spec.lateness) spec.lateness = absl::Milliseconds(timing.lateness);
  spec.max_ahead = absl::Milliseconds(timing.max_ahead);
  spec.late = timing.emits_late != 0 ? LatePolicy::kEmit : LatePolicy::kReject;
  spec.idle = kNever;
  Ports ports = {
      .rows = [this](const Rows& rows) { return PassPartials(rows.text); },
      .rejects = [this](std::span<const Reject> rejects) { return PassRejects(rejects); },
      .warning = [this](std::string_view text) { outputs_.Advise(text); },
      .acknowledge =
          [this](std::string_view, uint64_t offset) {
            left_.push_back({static_cast<int64_t>(offset), last_window_end_});
          }};
  producer_.reset();
  WEIR_ASSIGN_OR_RETURN(engine_, Engine::Start(spec, std::move(ports), options_));
  ProducerOptions source = {.name = held_.topic, .prompt = false};
  if (latest_ != kDistantPast) source.latest_time = absl::FromUnixMillis(latest_);
  WEIR_ASSIGN_OR_RETURN(producer_, engine_->NewProducer(source));
  lines_ = line_to_offset_ = 0;
  gaps_ = {{0, 0}};
  return engine_->Sync();
}

absl::Status PartitionEngine::Replay(int64_t offset) {
  const std::deque<History::Step>& steps = history_.clock();
  const auto flush_if_reached = [this](int64_t reached) {
    const bool is_due = from_.flushed_at > flushed_to_ && reached >= from_.flushed_at;
    if (!is_due) return absl::OkStatus();
    next_ = std::max(next_, from_.flushed_at);
    return Flush();
  };
  WEIR_RETURN_IF_ERROR(Sync());
  WEIR_RETURN_IF_ERROR(flush_if_reached(offset));
  while (step_ + 1 < steps.size() && steps[step_ + 1].offset <= offset) ++step_;
  WEIR_RETURN_IF_ERROR(SetClock(steps[step_].time));
  barrier_ = step_ + 1 < steps.size() ? steps[step_ + 1].offset : from_.read_to;
  if (from_.flushed_at > offset) barrier_ = std::min(barrier_, from_.flushed_at);
  if (offset < from_.read_to) return absl::OkStatus();

  replaying_ = false;
  barrier_ = INT64_MAX;
  if (timing_ == TimingOf(spec_)) return absl::OkStatus();
  WEIR_RETURN_IF_ERROR(Flush());
  history_.NoteChange(next_);
  of_earlier_engine_ = engine_->counters();
  engine_->Cancel();
  return StartEngine(TimingOf(spec_));
}

absl::Status PartitionEngine::Sync() {
  if (synced_to_ != next_) {
    WEIR_RETURN_IF_ERROR(engine_->Sync());
    synced_to_ = next_;
    if (const auto latest = producer_->latest_time()) latest_ = absl::ToUnixMillis(*latest);
    history_.NoteLatest(next_, latest_);
    gaps_.erase(gaps_.begin(), gaps_.end() - 1);
  }
  for (const auto& [offset, window_end] : std::exchange(left_, {}))
    history_.NoteLeft(offset, window_end);
  return absl::OkStatus();
}

PaneIndex PartitionEngine::PaneOf(Millis time) const {
  return time == kDistantPast ? INT64_MIN : grid_.PaneAt(time - timing_.lateness).index;
}

bool PartitionEngine::ClockMatters(Millis time) const {
  const PaneIndex reached = PaneOf(spec_.time.empty() ? time : std::min(time, latest_));
  return grid_.windowed() && reached > PaneOf(time_);
}

absl::Status PartitionEngine::SetClock(Millis time) {
  const bool closes_windows = ClockMatters(time);
  clock_->Advance(absl::Milliseconds(time - std::exchange(time_, time)));
  rejected_future_ = false;
  if (closes_windows) WEIR_RETURN_IF_ERROR(engine_->Sync());
  return Sync();
}

absl::Status PartitionEngine::Settle(Millis now, bool idle) {
  // The last messages of a replay may have been compacted away.
  const int64_t reached =
      held_.silent_since || held_.finished ? std::max(next_, from_.read_to) : next_;
  WEIR_RETURN_IF_ERROR(reached >= barrier_ ? Replay(reached) : Sync());
  if (replaying_) return absl::OkStatus();
  now = std::max(now, time_);
  history_.MoveClock(next_, now, rejected_future_ || ClockMatters(now));
  WEIR_RETURN_IF_ERROR(SetClock(now));
  if (!held_.finished && !idle) return absl::OkStatus();
  activity_ = held_.finished ? kEnded : kIdle;
  return Flush();
}

absl::Status PartitionEngine::Flush() {
  if (flushed_to_ == next_) return absl::OkStatus();
  flushed_to_ = next_;
  WEIR_RETURN_IF_ERROR(engine_->Flush());
  history_.NoteFlush(next_);
  left_.push_back({next_, last_window_end_});
  return Sync();
}

Progress PartitionEngine::progress() const {
  const Millis reached = spec_.time.empty() ? time_ : std::min(time_, latest_);
  const bool has_watermark = grid_.windowed() && reached != kDistantPast && !replaying_;
  return {has_watermark ? reached - timing_.lateness : kDistantPast, activity_};
}

int64_t PartitionEngine::Fill(Millis delivered, Bookmark& bookmark) {
  bookmark.read_to = next_;
  bookmark.timing = timing_;
  return history_.Fill(delivered, bookmark);
}

void PartitionEngine::NoteGap(int64_t offset) {
  line_to_offset_ = offset - lines_;
  const std::lock_guard lock(gaps_mutex_);
  gaps_.emplace_back(lines_, line_to_offset_);
}

absl::Status PartitionEngine::PassPartials(std::string_view partials) {
  while (!partials.empty()) {
    WEIR_ASSIGN_OR_RETURN(const PartialInfo info, ReadPartialInfo(partials));
    const bool was_delivered = replaying_ && EndOf(info) <= from_.watermark;
    if (!info.ends_output && !was_delivered) {
      last_window_end_ = std::max(last_window_end_, EndOf(info));
      WEIR_RETURN_IF_ERROR(sink_(partials.substr(0, info.bytes), info));
    }
    partials.remove_prefix(info.bytes);
  }
  return absl::OkStatus();
}

absl::Status PartitionEngine::PassRejects(std::span<const Reject> rejects) {
  std::vector<Reject> placed;
  for (const Reject& reject : rejects) {
    rejected_future_ = rejected_future_ || reject.reason == Reason::kFuture;
    // Whether an event fits in memory may differ from one run to the next.
    if (replaying_ && from_.approximate == 0 && reject.reason != Reason::kLimit) continue;
    const auto line = static_cast<int64_t>(reject.line);
    const std::lock_guard lock(gaps_mutex_);
    const auto after = std::upper_bound(gaps_.begin(), gaps_.end(), std::pair(line, INT64_MAX));
    placed.push_back(reject);
    placed.back().partition = held_.partition;
    placed.back().line = static_cast<uint64_t>(line + std::prev(after)->second);
  }
  return outputs_.Send(placed);
}

Counters PartitionEngine::counters() const {
  Counters counters = of_earlier_engine_;
  if (engine_ != nullptr) AddCounters(engine_->counters(), counters);
  counters.resumed = std::min(resumed_, counters.events);
  return counters;
}

}  // namespace weir::kafka
