#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/pipeline/work.h"

namespace weir::pipeline {

/// Messages on their way from commits, which must not wait, to a thread that may. They are numbered
/// from 1, and can be looked up until that thread lets go of them. Safe from any thread.
class Handover {
 public:
  struct Block {
    std::vector<Message> messages;
    std::shared_ptr<const Memory> memory;
    uint64_t first = 0;
  };

  void Add(Batch messages, std::shared_ptr<const Memory> memory);
  /// Whether more than a few blocks are left to take.
  bool is_full();
  void WaitForRoom();
  void End();

  /// Waits for the next block, which lasts until DropTaken(). Null once there will be none.
  const Block* Take();
  bool has_waiting();
  void DropTaken();

  /// A message that has been taken and not dropped. `work` then keeps what it refers to.
  Message Recall(uint64_t number, Work& work);

 private:
  static constexpr size_t kMostWaiting = 8;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Block> blocks_;
  size_t taken_ = 0;
  uint64_t next_number_ = 1;
  bool ended_ = false;
};

}  // namespace weir::pipeline
