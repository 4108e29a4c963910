#include <utility>

#include "engine/common/status_macros.h"
#include "engine/group/jobs.h"
#include "scheduler/stopwatch.h"

namespace weir {
namespace {

class ControlJob final : public ClosingJob {
 public:
  ControlJob(Machine& machine, std::function<std::optional<Release>()> admit)
      : ClosingJob(machine), admit_(std::move(admit)) {}

  Route Admit() override { return Close(admit_(), Route::kNoWorker); }

 private:
  const std::function<std::optional<Release>()> admit_;
};

class AloneJob final : public Job {
 public:
  explicit AloneJob(std::function<absl::Status()> retire) : retire_(std::move(retire)) {}

  Route Admit() override { return Route::kAlone; }
  absl::Status Retire() override { return retire_(); }

 private:
  const std::function<absl::Status()> retire_;
};

}  // namespace

Job::Route ClosingJob::Close(const std::optional<Release>& release, Route otherwise) {
  release_ = release;
  if (!release) return otherwise;
  closed_.resize(machine_.workers.size());
  return Route::kEveryWorker;
}

void ClosingJob::Apply(int worker) {
  if (release_)
    closed_[static_cast<size_t>(worker)] =
        machine_.worker(worker).tables.TakeClosed(release_->before);
}

absl::Status ClosingJob::Retire() {
  if (!release_) return absl::OkStatus();
  Stopwatch stopwatch;
  for (const Holdings& closed : std::exchange(closed_, {})) {
    WEIR_RETURN_IF_ERROR(machine_.outlet.backlog().Add(closed));
  }
  machine_.outlet.Count([&](Counters& counters) { counters.seconds.serial += stopwatch.Lap(); });
  return machine_.outlet.Emit(*release_);
}

uint64_t SubmitClosing(Machine& machine, std::function<std::optional<Release>()> admit,
                       Dispatcher::Haste haste) {
  return machine.dispatcher.Submit(std::make_unique<ControlJob>(machine, std::move(admit)), 0,
                                   haste);
}

uint64_t SubmitAlone(Machine& machine, std::function<absl::Status()> retire) {
  return machine.dispatcher.Submit(std::make_unique<AloneJob>(std::move(retire)));
}

}  // namespace weir
