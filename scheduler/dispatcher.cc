#include "scheduler/dispatcher.h"

#include <algorithm>
#include <exception>
#include <new>
#include <utility>

#include "scheduler/stopwatch.h"

namespace weir {
namespace {

// Enough that a thread which is held up for a few jobs does not hold up the others.
constexpr size_t kInFlightForEachThread = 5;
// Jobs that weigh nothing may queue deeply, so that their producer is seldom woken.
constexpr size_t kWaitingJobs = 256;
constexpr size_t kJobsWorthWaking = kWaitingJobs / 2;

template <class Step>
absl::Status Guarded(const Step& step) {
  try {
    return step();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  } catch (...) {
    return absl::InternalError("an exception of an unknown type was thrown");
  }
}

}  // namespace

// One run of a lane: from being woken until there is nothing for it to do.
class Dispatcher::Runner {
 public:
  Runner(Dispatcher& dispatcher, int worker)
      : self_(dispatcher),
        worker_(worker),
        lane_(dispatcher.lanes_[static_cast<size_t>(worker)]),
        lock_(dispatcher.mutex_) {}

  void Run() {
    // The oldest work first, since it frees memory and room.
    while (!self_.stopped() && (Retire() || TakeFromInbox() || StartJob())) continue;
    lane_.running = false;
    if (--self_.running_ == 0 && (self_.stopped() || self_.tickets_.empty())) {
      self_.progress_.notify_all();
    }
  }

 private:
  template <class Step>
  void Unlocked(const Step& step) {
    self_.serial_seconds_ += stopwatch_.Lap();
    lock_.unlock();
    const absl::Status status = Guarded(step);
    lock_.lock();
    lane_.busy_seconds += stopwatch_.Lap();
    if (!status.ok()) self_.StopLocked(status);
  }

  void Prepare(Ticket& ticket) {
    ticket.worker = worker_;
    Unlocked([&] {
      ticket.job->Prepare(worker_);
      return absl::OkStatus();
    });
    ticket.prepared = true;
    self_.AdmitInOrder();
  }

  bool StartJob() {
    uint64_t& next = self_.round_robin_ ? lane_.turn : self_.started_;
    if (next >= self_.start_limit()) return false;
    Ticket& ticket = self_.ticket(next);
    next += self_.round_robin_ ? self_.lanes_.size() : 1;
    if (!self_.round_robin_ && next < self_.start_limit()) self_.WakeForNewJob(next);
    Prepare(ticket);
    return true;
  }

  bool TakeFromInbox() {
    if (lane_.inbox.empty()) return false;
    const Lane::Step step = lane_.inbox.front();
    lane_.inbox.pop_front();
    if (step.again) {
      Prepare(*step.ticket);
      return true;
    }
    Unlocked([&] {
      step.ticket->job->Apply(worker_);
      return absl::OkStatus();
    });
    --step.ticket->pending;
    return true;
  }

  bool Retire() {
    if (self_.retiring_ || self_.retired_ == self_.admitted_) return false;
    Ticket& ticket = self_.tickets_.front();
    if (ticket.pending > 0) return false;
    self_.retiring_ = true;
    Unlocked([&] { return std::exchange(ticket.job, nullptr)->Retire(); });
    self_.retiring_ = false;
    if (self_.stopped()) return true;
    self_.queued_bytes_ -= ticket.bytes;
    self_.tickets_.pop_front();
    if (++self_.retired_ >= self_.awaited_) {
      self_.awaited_ = UINT64_MAX;
      self_.progress_.notify_all();
    }
    if (self_.full() && self_.tickets_.size() <= self_.max_queued_jobs_ / 2 &&
        self_.queued_bytes_ <= self_.max_queued_bytes_ / 2) {
      self_.full_ = false;
      self_.room_.notify_all();
    }
    self_.AdmitInOrder();
    if (self_.tickets_.size() >= self_.max_in_flight_) self_.WakeForNewJob(self_.start_limit() - 1);
    return true;
  }

  Dispatcher& self_;
  const int worker_;
  Lane& lane_;
  std::unique_lock<std::mutex> lock_;
  Stopwatch stopwatch_;
};

Dispatcher::Dispatcher(ThreadPool& pool, const Options& options)
    : pool_(pool),
      round_robin_(options.round_robin),
      threads_(std::min(options.workers, pool.threads())),
      max_in_flight_(kInFlightForEachThread * static_cast<size_t>(threads_) +
                     static_cast<size_t>(options.workers)),
      max_queued_jobs_(2 * max_in_flight_ + kWaitingJobs),
      max_queued_bytes_(2 * max_in_flight_ * options.job_bytes),
      lanes_(static_cast<size_t>(options.workers)) {
  for (size_t worker = 0; worker < lanes_.size(); ++worker) lanes_[worker].turn = worker;
}

Dispatcher::~Dispatcher() {
  std::unique_lock lock(mutex_);
  StopLocked(absl::CancelledError("the dispatcher was destroyed"));
  progress_.wait(lock, [&] { return running_ == 0; });
}

uint64_t Dispatcher::Submit(std::unique_ptr<Job> job, size_t bytes, Haste haste) {
  const std::lock_guard lock(mutex_);
  if (stopped()) return UINT64_MAX;
  Stopwatch stopwatch;
  tickets_.push_back({std::move(job), bytes, haste});
  queued_bytes_ += bytes;
  if (tickets_.size() >= max_queued_jobs_ || queued_bytes_ > max_queued_bytes_) full_ = true;
  if (++unhurried_ == kJobsWorthWaking || haste == Haste::kAtOnce || full()) HastenLocked();
  serial_seconds_ += stopwatch.Lap();
  return submitted();
}

void Dispatcher::Hasten() {
  const std::lock_guard lock(mutex_);
  HastenLocked();
}

void Dispatcher::HastenLocked() {
  const uint64_t first = submitted() - std::exchange(unhurried_, 0);
  for (uint64_t index = std::max(first, started_); index < start_limit() && !stopped(); ++index) {
    WakeForNewJob(index);
  }
}

void Dispatcher::WaitForRoom() {
  std::unique_lock lock(mutex_);
  room_.wait(lock, [&] { return !full() || stopped(); });
}

absl::Status Dispatcher::WaitFor(uint64_t job) {
  std::unique_lock lock(mutex_);
  HastenLocked();
  while (retired_ < job) {
    if (stopped() && running_ == 0) return status_;
    awaited_ = std::min(awaited_, job);
    progress_.wait(lock);
  }
  return absl::OkStatus();
}

void Dispatcher::Stop(const absl::Status& why) {
  const std::lock_guard lock(mutex_);
  StopLocked(why);
}

void Dispatcher::StopLocked(const absl::Status& why) {
  if (stopped()) return;
  status_ = why;
  stopped_.store(true, std::memory_order_release);
  full_ = false;
  room_.notify_all();
  progress_.notify_all();
}

Dispatcher::Load Dispatcher::load() const {
  const std::lock_guard lock(mutex_);
  Load load{.serial_seconds = serial_seconds_};
  for (const Lane& lane : lanes_) {
    load.busy_seconds.push_back(lane.busy_seconds);
    load.queued.push_back(lane.inbox.size());
  }
  return load;
}

void Dispatcher::AdmitInOrder() {
  while (!stopped() && retired_ >= alone_ && admitted_ < submitted() &&
         ticket(admitted_).prepared) {
    Ticket& next = ticket(admitted_);
    Job::Route route = Job::Route::kNoWorker;
    const absl::Status status = Guarded([&] {
      route = next.job->Admit();
      return absl::OkStatus();
    });
    if (!status.ok()) return StopLocked(status);
    if (route == Job::Route::kAgain) {
      next.prepared = false;
      return Post(next.worker, {&next, true});
    }
    ++admitted_;
    if (route == Job::Route::kAlone) alone_ = admitted_;
    if (route == Job::Route::kOwnWorker) {
      next.pending = 1;
      Post(next.worker, {&next, false});
    } else if (route == Job::Route::kEveryWorker) {
      next.pending = static_cast<int>(lanes_.size());
      for (int worker = 0; worker < next.pending; ++worker) Post(worker, {&next, false});
    }
  }
}

void Dispatcher::Post(int worker, Lane::Step step) {
  lanes_[static_cast<size_t>(worker)].inbox.push_back(step);
  Wake(worker);
}

void Dispatcher::Wake(int worker) {
  if (std::exchange(lanes_[static_cast<size_t>(worker)].running, true)) return;
  ++running_;
  pool_.Enqueue([this, worker] { Runner(*this, worker).Run(); });
}

void Dispatcher::WakeForNewJob(uint64_t index) {
  if (round_robin_) return Wake(static_cast<int>(index % lanes_.size()));
  // More lanes than threads would only spread the same keys over more tables.
  if (running_ >= threads_) return;
  // While one lane keeps up with small jobs, a second would only take their producer's core.
  if (running_ > 0 && ticket(index).haste == Haste::kWithOthers && !full()) return;
  const auto idle =
      std::find_if(lanes_.begin(), lanes_.end(), [](const Lane& lane) { return !lane.running; });
  Wake(static_cast<int>(idle - lanes_.begin()));
}

}  // namespace weir
