#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "weir/disk.h"
#include "weir/saved_state.h"

namespace weir {

/// Tells whether a file still begins with the `size` bytes that it had, without reading them all.
struct Fingerprint {
  static constexpr size_t kTailBytes = 1024;

  /// Of the last kTailBytes only.
  static Fingerprint OfTail(uint64_t size, std::string_view tail);
  static absl::StatusOr<Fingerprint> OfTail(uint64_t size, File& file);
  /// Of all of a small file, and of samples of a large one and the time when it was changed.
  static absl::StatusOr<Fingerprint> OfWhole(File& file);

  absl::StatusOr<bool> Matches(File& file) const;

  void Put(StateWriter& out) const;
  static Fingerprint Take(StateReader& in);

  uint64_t size = 0;
  uint64_t checksum = 0;
  bool whole = false;
  int64_t modified_nanos = 0;
};

}  // namespace weir
