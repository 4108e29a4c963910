#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "engine/decode/decoder.h"
#include "engine/group/batch.h"
#include "engine/group/folder.h"
#include "engine/group/lateness.h"
#include "engine/group/selector.h"

namespace weir {

/// Batches to use again, the warmest first. Safe from any thread.
class BatchPool {
 public:
  BatchPool(const Plan& plan, size_t block_bytes)
      : plan_(plan), most_bytes_(4 * block_bytes + (size_t{1} << 20)) {}

  std::unique_ptr<Batch> Take() {
    const std::lock_guard lock(mutex_);
    if (spare_.empty()) return std::make_unique<Batch>(plan_);
    std::unique_ptr<Batch> batch = std::move(spare_.back());
    spare_.pop_back();
    return batch;
  }

  void Give(std::unique_ptr<Batch> batch) {
    // One huge event must not hold its memory for good.
    if (batch->text.capacity() > most_bytes_) return;
    const std::lock_guard lock(mutex_);
    spare_.push_back(std::move(batch));
  }

 private:
  const Plan& plan_;
  const size_t most_bytes_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Batch>> spare_;
};

/// What belongs to one of the dispatcher's lanes.
struct alignas(128) Worker {
  Worker(Spill& spill, int index, size_t block_bytes, const Watermarks& watermarks)
      : batches(spill.plan, block_bytes),
        decoder(spill.plan.events.fields),
        selector(spill.plan),
        lateness(spill.plan, watermarks),
        tables(spill, index),
        folder(spill, tables) {}

  BatchPool batches;
  Decoder decoder;
  Selector selector;
  LatenessCheck lateness;
  TableStore tables;
  Folder folder;
};

}  // namespace weir
