#include "engine/group/outlet.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "scheduler/stopwatch.h"

namespace weir {

void AddSeconds(StageSeconds& sum, const StageSeconds& more) {
  for (const auto stage : {&StageSeconds::read, &StageSeconds::decode, &StageSeconds::select,
                           &StageSeconds::key, &StageSeconds::fold, &StageSeconds::merge,
                           &StageSeconds::encode, &StageSeconds::write, &StageSeconds::serial}) {
    sum.*stage += more.*stage;
  }
}

// Calls a port until it no longer says "try later".
template <class Call>
absl::Status Outlet::Offer(const Call& call) {
  using std::chrono::microseconds;
  constexpr microseconds kLongestPause(20'000);
  Stopwatch stopwatch;
  absl::Status status;
  for (microseconds pause(50);; pause = std::min(2 * pause, kLongestPause)) {
    status = dispatcher_.stopped() ? dispatcher_.status() : call();
    if (!IsTryLater(status)) break;
    std::this_thread::sleep_for(pause);
  }
  const double seconds = stopwatch.Lap();
  Count([&](Counters& counters) {
    AddSeconds(counters.seconds, {.write = seconds, .serial = seconds});
  });
  return status;
}

Outlet::Outlet(Spill& spill, const EngineOptions& options, Ports ports, ThreadPool& pool,
               const Dispatcher& dispatcher, Advisor& advisor)
    : spill_(spill),
      plan_(spill.plan),
      output_(options.output),
      merge_(options.merge),
      ports_(std::move(ports)),
      pool_(pool),
      dispatcher_(dispatcher),
      advisor_(advisor),
      backlog_(spill, pool, merge_),
      emitter_(spill, pool, output_, {merge_, plan_.grid.overlapping()},
               [this](const Rows& rows) { return Offer([&] { return ports_.rows(rows); }); }) {
  counters_.workers.resize(static_cast<size_t>(options.workers));
  if (plan_.closing == Closing::kWatermarks) ExpectPartialRows();
}

Counters Outlet::counters() const {
  const std::lock_guard lock(mutex_);
  return counters_;
}

absl::Status Outlet::SendRejects(std::span<const Reject> rejects) {
  if (rejects.empty()) return absl::OkStatus();
  if (ports_.rejects) return Offer([&] { return ports_.rejects(rejects); });
  return absl::DataLossError(
      Concat("there is no error port, and an event was rejected: ", rejects[0].source, ": line ",
             rejects[0].line, ": ", rejects[0].message));
}

void Outlet::AwaitWindows(const std::shared_ptr<Origin>& origin, std::span<const Mark> marks) {
  if (marks.empty() || !ports_.acknowledge) return;
  std::vector<Mark>& waiting = origin->waiting;
  const bool was_waiting = !waiting.empty();
  for (const Mark& mark : marks) {
    if (!waiting.empty() && mark.last_window <= waiting.back().last_window) {
      if (mark.token) waiting.back().token = mark.token;
    } else {
      waiting.push_back(mark);
    }
  }
  Acknowledge(*origin, std::max(backlog_.progress.closed_before, kBeforeAllWindows + 1));
  if (!was_waiting && !waiting.empty()) awaiting_.push_back(origin);
}

void Outlet::Acknowledge(Origin& origin, WindowIndex before) {
  Token token;
  auto mark = origin.waiting.begin();
  for (; mark != origin.waiting.end() && mark->last_window < before; ++mark) {
    if (mark->token) token = mark->token;
  }
  origin.waiting.erase(origin.waiting.begin(), mark);
  if (token) ports_.acknowledge(origin.name, *token);
}

absl::Status Outlet::Emit(const Release& release) {
  // A quiet feed's empty windows come before any of its events.
  if (plan_.closing == Closing::kClock && plan_.spec.fill && release.before != kAfterAllWindows) {
    ExpectPartialRows();
  }
  Count([&](const Counters& counters) { emitter_.NoteEvents(counters.events); });
  Emitter::Report report;
  const absl::Status status = emitter_.Emit(backlog_, release, report);
  Count([&](Counters& counters) {
    counters.rows += report.rows;
    AddSeconds(counters.seconds, report.seconds);
    if (report.last_window_end) {
      const absl::Time end = absl::FromUnixMillis(*report.last_window_end);
      counters.last_window_end = std::max(counters.last_window_end.value_or(end), end);
    }
  });
  WEIR_RETURN_IF_ERROR(status);
  for (const std::string& warning : report.warnings) advisor_.Warn(warning);
  SendWarnings(/*enough_seen=*/report.rows > 0);

  for (const std::shared_ptr<Origin>& origin : awaiting_) Acknowledge(*origin, release.before);
  std::erase_if(awaiting_,
                [](const std::shared_ptr<Origin>& origin) { return origin->waiting.empty(); });
  return backlog_.FinishRelease();
}

absl::Status Outlet::Peek(const Holdings& open, const Emitter::Sink& look) {
  Backlog backlog = backlog_;
  WEIR_RETURN_IF_ERROR(backlog.Add(open));
  Emitter emitter(spill_, pool_, output_, {merge_, /*preserve=*/true},
                  [&](const Rows& rows) { return Offer([&] { return look(rows); }); });
  Emitter::Report report;
  WEIR_RETURN_IF_ERROR(emitter.Emit(backlog, {.before = kAfterAllWindows, .early = true}, report));
  return emitter.End(counters());
}

absl::Status Outlet::EndOutput() {
  SendWarnings(/*enough_seen=*/true);
  return emitter_.End(counters());
}

void Outlet::SendWarnings(bool enough_seen) {
  for (const std::string& warning : advisor_.TakeWarnings(enough_seen)) {
    if (ports_.warning) ports_.warning(warning);
  }
}

}  // namespace weir
