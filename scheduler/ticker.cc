#include "scheduler/ticker.h"

namespace weir {

void Ticker::TickWithin(std::chrono::microseconds delay) {
  const Time due = std::chrono::steady_clock::now() + delay;
  const std::lock_guard lock(mutex_);
  if (stopped_ || due >= due_) return;
  due_ = due;
  if (!thread_.joinable()) thread_ = std::thread(&Ticker::Run, this);
  changed_.notify_one();
}

void Ticker::Stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  std::thread thread = std::move(thread_);
  lock.unlock();
  changed_.notify_one();
  if (thread.joinable()) thread.join();
}

void Ticker::Run() {
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    if (const Time due = due_; due == Time::max()) {
      changed_.wait(lock);
    } else if (std::chrono::steady_clock::now() < due) {
      changed_.wait_until(lock, due);
    } else {
      due_ = Time::max();
      lock.unlock();
      tick_();
      lock.lock();
    }
  }
}

}  // namespace weir
