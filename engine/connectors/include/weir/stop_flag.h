#pragma once

#include <atomic>

#include "absl/time/time.h"

namespace weir {

/// Tells connectors to stop reading. Once raised it stays so. Safe from any thread, and Raise()
/// from a signal handler too.
class StopFlag {
 public:
  StopFlag();
  StopFlag(const StopFlag&) = delete;
  StopFlag& operator=(const StopFlag&) = delete;
  ~StopFlag();

  void Raise();
  bool raised() const { return raised_; }

  /// Waits until the flag is raised, `readable` can be read, or `timeout` passes. Returns raised().
  bool Wait(absl::Duration timeout = absl::InfiniteDuration(), int readable = -1) const;

  /// Readable once the flag is raised.
  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
  std::atomic<bool> raised_ = false;
};

}  // namespace weir
