#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "aggregators/byte_buffer.h"
#include "weir/partials.h"
#include "weir/saved_state.h"

// The bytes of one partial. docs/formats.md describes them.

namespace weir {

struct Partial : PartialInfo {
  std::string_view spec;
  /// How many windows its writer had written before, so that a gap shows.
  uint64_t turn = 0;
  /// Bounds on the places of the window's events, in all its splits.
  Place first_place = 0;
  Place last_place = 0;
  std::string_view records;

  // Where it ends the output: what became of the input's events.
  uint64_t grouped = 0;
  uint64_t filtered = 0;
  uint64_t rejected = 0;
};

void AppendPartial(const Partial& partial, ByteBuffer& out);

/// As ReadPartialInfo(). The result refers to `bytes`.
absl::StatusOr<Partial> ReadPartial(std::string_view bytes);

}  // namespace weir
