#pragma once

#include <atomic>
#include <cstdint>

#include "absl/time/time.h"

namespace weir {

/// The engine's source of the current time. Now() is called from many threads at once.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual absl::Time Now() const = 0;
};

/// A clock for tests, which moves only when told. After Advance(), Engine::Sync() waits for the
/// windows that the new time closes. Safe from any thread.
class ManualClock final : public Clock {
 public:
  explicit ManualClock(absl::Time start) : micros_(absl::ToUnixMicros(start)) {}

  absl::Time Now() const override { return absl::FromUnixMicros(micros_); }
  void Advance(absl::Duration step) { micros_ += absl::ToInt64Microseconds(step); }

 private:
  std::atomic<int64_t> micros_;
};

}  // namespace weir
