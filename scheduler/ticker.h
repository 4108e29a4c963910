#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace weir {

/// Calls a function on a thread of its own, in real time, when asked to. The thread starts with the
/// first request.
class Ticker {
 public:
  explicit Ticker(std::function<void()> tick) : tick_(std::move(tick)) {}
  ~Ticker() { Stop(); }

  /// Asks for a call no later than `delay` from now. Safe from any thread, and from the function.
  void TickWithin(std::chrono::microseconds delay);

  /// Waits for a call that is under way. There are no more after it.
  void Stop();

 private:
  using Time = std::chrono::steady_clock::time_point;

  void Run();

  const std::function<void()> tick_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Time due_ = Time::max();
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace weir
