#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/group/batch.h"
#include "engine/group/folder.h"
#include "scheduler/watermarks.h"

namespace weir {

/// Judges a block's events against their source's watermark, as it stood just before each. That
/// needs only the latest time before the block, so it runs in parallel and still does not depend on
/// the number of workers. One for each worker.
class LatenessCheck {
 public:
  LatenessCheck(const Plan& plan, const Watermarks& watermarks)
      : plan_(plan), watermarks_(watermarks) {}

  struct Result {
    /// Valid until the next call.
    std::span<const uint32_t> rows;
    /// The last window whose closing some further row waits for.
    WindowIndex last_epoch = kBeforeAllWindows;
  };

  /// Takes late rows out, into `faults`, or notes in `setting` that they make further rows.
  Result Run(const Batch& batch, std::span<const uint32_t> rows, Millis latest_before_block,
             Millis now, Folder::Setting& setting, std::vector<Fault>& faults);

 private:
  const Plan& plan_;
  const Watermarks& watermarks_;
  std::vector<uint32_t> kept_;
  std::vector<WindowIndex> first_open_;
};

}  // namespace weir
