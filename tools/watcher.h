#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "absl/time/time.h"
#include "weir/stop_flag.h"

namespace weir::cli {

/// A thread that receives SIGINT and SIGTERM, and keeps time, while it exists.
class Watcher {
 public:
  /// Each runs on the watcher's thread, and is optional.
  struct Callbacks {
    /// Ends the run in good order, at the first signal. Without it, or at the second signal, the
    /// process exits with 128 plus the signal.
    std::function<void()> interrupt;
    /// Runs before such an exit.
    std::function<void()> before_exit;
    /// Runs a few times a second.
    std::function<void()> tick;
  };

  /// Keeps the two signals from this thread, and from those that it goes on to start. Call it
  /// before there are other threads.
  static void HoldSignals();
  /// Lets them end the process again, for a step on this thread that may wait without limit.
  static void ReleaseSignals();

  explicit Watcher(Callbacks callbacks);
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  ~Watcher();

  /// The signal that called `interrupt`, or 0.
  int signal() const { return signal_; }

 private:
  void Watch();

  Callbacks callbacks_;
  std::atomic<int> signal_ = 0;
  StopFlag done_;
  std::thread thread_;
};

}  // namespace weir::cli
