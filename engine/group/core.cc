#include "engine/group/core.h"

#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/group/jobs.h"
#include "engine/group/stream.h"

namespace weir {
namespace {

// Long enough for a busy producer to fill a block, and short beside any window.
constexpr std::chrono::microseconds kLinger(1000);
// How often the clock is looked at. It may be any Clock, so nothing can be scheduled by it.
constexpr std::chrono::microseconds kClockPoll(3000);

bool WatchesClock(const Machine& machine) {
  return machine.options.watches_clock && machine.plan->closing != Closing::kNothing;
}

absl::Status ClosedError() { return absl::FailedPreconditionError("the engine is closed"); }

}  // namespace

Engine::Core::Core(std::unique_ptr<const Plan> plan, const EngineOptions& options, Ports ports)
    : machine_(std::move(plan), options, std::move(ports)), ticker_([this] { Tick(); }) {
  for (const FieldPath& field : machine_.plan->events.fields)
    field_names_.push_back(field.ToString());
  if (!options.wait_for_sync) StartClock();
}

void Engine::Core::StartClock() {
  if (WatchesClock(machine_) && !clock_started_.exchange(true)) {
    ticker_.TickWithin(kClockPoll);
  }
}

absl::Status Engine::Core::CheckOpen() const {
  if (machine_.dispatcher.stopped()) return machine_.dispatcher.status();
  return closed_ ? ClosedError() : absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Producer::Stream>> Engine::Core::Open(
    const ProducerOptions& options) {
  WEIR_RETURN_IF_ERROR(CheckInput(options.input));
  const std::lock_guard lock(mutex_);
  WEIR_RETURN_IF_ERROR(CheckOpen());
  if (origins_.contains(options.id)) return UsageError("two producers have the id ", options.id);
  const auto saved = restored_.extract(options.id);
  const auto stream =
      std::make_shared<Stream>(shared_from_this(), options, saved ? saved.mapped() : Progress());
  if (!options.id.empty()) origins_.emplace(options.id, stream->origin());
  return *streams_.insert(stream).first;
}

void Engine::Core::Forget(const std::shared_ptr<Stream>& stream) {
  const std::lock_guard lock(mutex_);
  streams_.erase(stream);
}

void Engine::Core::Linger(std::shared_ptr<Stream> stream) {
  {
    const std::lock_guard lock(mutex_);
    if (closed_) return;
    lingering_.push_back(std::move(stream));
  }
  ticker_.TickWithin(kLinger);
}

std::vector<std::shared_ptr<Producer::Stream>> Engine::Core::streams() {
  const std::lock_guard lock(mutex_);
  return {streams_.begin(), streams_.end()};
}

void Engine::Core::Tick() {
  // Read first, so that whatever arrived before this time is submitted ahead of the tick.
  const Millis now = machine_.Now();
  std::unique_lock lock(mutex_);
  const std::vector<std::shared_ptr<Stream>> lingering = std::exchange(lingering_, {});
  lock.unlock();
  for (const std::shared_ptr<Stream>& stream : lingering) stream->HandOn(/*lingered=*/true);
  if (!lingering.empty()) machine_.dispatcher.Hasten();
  if (!WatchesClock(machine_) || machine_.dispatcher.stopped()) return;
  if (machine_.window_clock.CanAdvance(now) && !ticking_.exchange(true)) {
    SubmitClosing(machine_, [this, now] {
      ticking_ = false;
      return machine_.window_clock.Advance(now);
    });
  }
  ticker_.TickWithin(kClockPoll);
}

uint64_t Engine::Core::CatchUp() {
  StartClock();
  const Millis now = machine_.Now();
  for (const std::shared_ptr<Stream>& stream : streams()) stream->HandOn(/*lingered=*/false);
  return SubmitClosing(machine_, [this, now] { return machine_.window_clock.Advance(now); });
}

absl::Status Engine::Core::Close(Ending ending) {
  const std::lock_guard closing(closing_);
  if (result_) return *result_;
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  ticker_.Stop();
  const bool interrupted = ending == Ending::kInterrupted;
  CatchUp();
  for (const std::shared_ptr<Stream>& stream : streams()) stream->End(interrupted).IgnoreError();
  SubmitClosing(machine_, [this, interrupted] {
    Release release = machine_.window_clock.End();
    release.early = interrupted;
    return release;
  });
  result_ = machine_.dispatcher.WaitFor(
      SubmitAlone(machine_, [this] { return machine_.outlet.EndOutput(); }));
  return *result_;
}

absl::Status Engine::Core::Pause(bool suspend,
                                 const std::function<absl::Status(bool finished)>& save) {
  Dispatcher& dispatcher = machine_.dispatcher;
  // No cut may fall among the steps of Close().
  const std::lock_guard closing(closing_);
  if (dispatcher.stopped()) return dispatcher.status();
  for (const std::shared_ptr<Stream>& stream : streams()) stream->HandOn(/*lingered=*/false);
  std::optional<absl::Status> saved;
  const absl::Status status = dispatcher.WaitFor(SubmitAlone(machine_, [&] {
    saved = save(result_.has_value());
    if (!suspend || result_) return absl::OkStatus();
    if (saved->ok()) saved = machine_.outlet.EndOutput();
    return absl::CancelledError("the engine was suspended");
  }));
  return saved.value_or(status);
}

std::map<std::string, Progress> Engine::Core::progress() {
  const std::lock_guard lock(mutex_);
  std::map<std::string, Progress> all = restored_;
  for (const auto& [id, origin] : origins_) all.emplace(id, origin->progress);
  return all;
}

void Engine::Core::ForgetProgress(const std::string& id) {
  const std::lock_guard lock(mutex_);
  restored_.erase(id);
  const auto found = origins_.find(id);
  if (found != origins_.end() && found->second->progress.position.ended) origins_.erase(found);
}

void Engine::Core::Restore(std::map<std::string, Progress> progress, bool finished) {
  restored_ = std::move(progress);
  closed_ = finished;
  if (finished) result_ = absl::OkStatus();
}

void Engine::Core::Shut() {
  Close(Ending::kInterrupted).IgnoreError();
  const std::lock_guard lock(mutex_);
  streams_.clear();
  lingering_.clear();
}

}  // namespace weir
