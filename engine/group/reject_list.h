#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/decode/block.h"
#include "engine/group/batch.h"
#include "weir/ports.h"

namespace weir {

/// How many of a batch's lines end before that offset of its text.
uint64_t LinesBefore(const Batch& batch, size_t offset);

/// One block's rejects, in input order. They are made in parallel, with lines that count from the
/// start of the block, since the lines before it are known only when it retires.
class RejectList {
 public:
  RejectList() = default;
  /// Moves the texts out of `faults`.
  RejectList(std::vector<Fault>& faults, const Batch& batch, const std::string& source);

  void Merge(RejectList other);
  std::vector<Reject> Take(uint64_t lines_before_block);

 private:
  struct Placed {
    size_t offset;
    Reject reject;
  };

  std::vector<Placed> rejects_;
};

/// For ProducerOptions::lines_are_events: rejects the blank lines of a batch that has been decoded,
/// and gives the faults of deeply nested events their whole text.
void AccountForEveryLine(Batch& batch);

}  // namespace weir
