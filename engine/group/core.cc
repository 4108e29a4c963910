#include "engine/group/core.h"

#include <utility>

#include "engine/common/status_macros.h"
#include "engine/group/jobs.h"
#include "engine/group/stream.h"

namespace weir {
namespace {

// Long enough for a busy producer to fill a block, and short beside any window.
constexpr std::chrono::microseconds kLinger(1000);
// How often the clock is looked at. It may be any Clock, so nothing can be scheduled by it.
constexpr std::chrono::microseconds kClockPoll(3000);

absl::Status ClosedError() { return absl::FailedPreconditionError("the engine is closed"); }

}  // namespace

Engine::Core::Core(std::unique_ptr<const Plan> plan, const EngineOptions& options, Ports ports)
    : machine_(std::move(plan), options, std::move(ports)), ticker_([this] { Tick(); }) {
  for (const FieldPath& field : machine_.plan->events.fields)
    field_names_.push_back(field.ToString());
  if (machine_.plan->closing != Closing::kNothing) ticker_.TickWithin(kClockPoll);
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
  return *streams_.insert(std::make_shared<Stream>(shared_from_this(), options)).first;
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
  if (machine_.plan->closing == Closing::kNothing || machine_.dispatcher.stopped()) return;
  if (machine_.window_clock.CanAdvance(now) && !ticking_.exchange(true)) {
    SubmitClosing(machine_, [this, now] {
      ticking_ = false;
      return machine_.window_clock.Advance(now);
    });
  }
  ticker_.TickWithin(kClockPoll);
}

uint64_t Engine::Core::CatchUp() {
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

void Engine::Core::Shut() {
  Close(Ending::kInterrupted).IgnoreError();
  const std::lock_guard lock(mutex_);
  streams_.clear();
  lingering_.clear();
}

}  // namespace weir
