#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "aggregators/byte_buffer.h"
#include "weir/partials.h"
#include "weir/saved_state.h"

// The bytes of one partial. docs/formats.md describes them.

namespace weir {

/// What became of some events.
struct Fates {
  static Fates Of(const Counters& counters) {
    return {counters.grouped, counters.filtered, counters.rejected};
  }
  static Fates Take(StateReader& in);
  void Put(StateWriter& out) const;

  uint64_t total() const { return grouped + filtered + rejected; }
  bool IsWithin(const Fates& all) const {
    return grouped <= all.grouped && filtered <= all.filtered && rejected <= all.rejected;
  }
  void Add(const Fates& more);

  uint64_t grouped = 0;
  uint64_t filtered = 0;
  uint64_t rejected = 0;
};

struct Partial : PartialInfo {
  std::string_view spec;
  /// How many windows its writer had written before, so that a gap shows.
  uint64_t turn = 0;
  /// Bounds on the places of the window's events, in all its splits.
  Place first_place = 0;
  Place last_place = 0;
  std::string_view records;

  // Where it ends the output.

  /// Of the job's events so far.
  Fates events;
  /// Of those that the end of an earlier output has counted, where a job went on in a new one.
  Fates earlier;
};

void AppendPartial(const Partial& partial, ByteBuffer& out);

/// As ReadPartialInfo(). The result refers to `bytes`.
absl::StatusOr<Partial> ReadPartial(std::string_view bytes);

}  // namespace weir
