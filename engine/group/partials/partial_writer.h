#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/group/partials/partial.h"
#include "engine/group/piece.h"
#include "engine/group/records.h"
#include "weir/counters.h"

namespace weir {

/// The buffers for one piece of output, as the records of each window and split.
class RecordPiece {
 public:
  /// Its end in `records`. A window's last stretch is empty, and closes it.
  struct Stretch {
    const WindowLabel* window;
    uint32_t split;
    size_t end;
    bool closes_window;
    /// Of its segment.
    Place first_place;
  };

  RecordPiece(const Plan& plan, uint32_t splits) : plan_(plan), splits_(splits), writer_(plan) {}

  void Fill(std::span<const Segment> segments);

  ByteBuffer records;
  std::vector<Stretch> stretches;

 private:
  struct Assigned {
    uint64_t split;
    const GroupRef* group;
  };

  const Plan& plan_;
  const uint32_t splits_;
  RecordWriter writer_;
  std::vector<Assigned> assigned_;
};

/// Packs pieces, in their order, into partials that are small enough to be messages.
class PartialWriter {
 public:
  PartialWriter(const Plan& plan, const PartialsSpec& spec);

  // What these return is valid until the next call.
  std::string_view Add(const RecordPiece& piece);
  std::string_view End(const Counters& counters);

  /// How many windows it has written.
  uint64_t turn = 0;
  /// How many events have been read.
  uint64_t events = 0;
  /// The events among the counters that an earlier output has counted.
  Fates earlier;
  /// Those that a merge has left out of its counters for that reason. They still take up places.
  Fates repeated;

 private:
  struct Split {
    ByteBuffer records;
    uint32_t pieces = 0;
  };

  Partial Heading(uint32_t split) const;
  void Flush(const WindowLabel& window, uint32_t split, bool last);

  const Plan& plan_;
  const PartialsSpec spec_;
  const std::string spec_bytes_;
  const size_t partial_bytes_;
  std::vector<Split> splits_;
  Place first_place_ = 0;  // of the window
  ByteBuffer out_;
};

}  // namespace weir
