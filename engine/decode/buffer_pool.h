#pragma once

#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>

#include "aggregators/byte_buffer.h"

namespace weir {

/// Blocks' buffers, on their way back from workers to producers. The allocator would hand them to
/// the system, and each would be faulted in again. Safe from any thread.
class BufferPool {
 public:
  BufferPool(size_t block_bytes, size_t most_spare)
      : block_bytes_(block_bytes), most_spare_(most_spare) {}

  /// An empty buffer for about `bytes`. A trickle of input gets none of the large ones.
  ByteBuffer Take(size_t bytes) {
    if (bytes < block_bytes_ / 2) return {};
    const std::lock_guard lock(mutex_);
    if (spare_.empty()) return {};
    ByteBuffer buffer = std::move(spare_.back());
    spare_.pop_back();
    return buffer;
  }

  /// Keeps only buffers of about a block's size.
  void Give(ByteBuffer buffer) {
    if (buffer.capacity() < block_bytes_ / 2 || buffer.capacity() > 4 * block_bytes_) return;
    buffer.Clear();
    const std::lock_guard lock(mutex_);
    if (spare_.size() < most_spare_) spare_.push_back(std::move(buffer));
  }

 private:
  const size_t block_bytes_;
  const size_t most_spare_;
  std::mutex mutex_;
  std::vector<ByteBuffer> spare_;
};

}  // namespace weir
