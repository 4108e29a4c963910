#include "engine/pipeline/handover.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace weir::pipeline {

void Handover::Add(Batch messages, std::shared_ptr<const Memory> memory) {
  Block block{{messages.begin(), messages.end()}, std::move(memory)};
  const std::scoped_lock lock(mutex_);
  block.first = std::exchange(next_number_, next_number_ + messages.size());
  blocks_.push_back(std::move(block));
  changed_.notify_all();
}

bool Handover::is_full() {
  const std::scoped_lock lock(mutex_);
  return blocks_.size() - taken_ >= kMostWaiting;
}

void Handover::WaitForRoom() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return blocks_.size() - taken_ < kMostWaiting; });
}

void Handover::End() {
  const std::scoped_lock lock(mutex_);
  ended_ = true;
  changed_.notify_all();
}

const Handover::Block* Handover::Take() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return ended_ || taken_ < blocks_.size(); });
  changed_.notify_all();
  return taken_ < blocks_.size() ? &blocks_[taken_++] : nullptr;
}

bool Handover::has_waiting() {
  const std::scoped_lock lock(mutex_);
  return taken_ < blocks_.size();
}

void Handover::DropTaken() {
  const std::scoped_lock lock(mutex_);
  for (; taken_ > 0; --taken_) blocks_.pop_front();
}

Message Handover::Recall(uint64_t number, Work& work) {
  const std::scoped_lock lock(mutex_);
  const Block& block =
      *std::prev(std::partition_point(blocks_.begin(), blocks_.end(), [number](const Block& each) {
        return each.first <= number;
      }));
  auto& parents = work.memory()->parents;
  if (parents.empty() || parents.back() != block.memory) parents.push_back(block.memory);
  return block.messages[number - block.first];
}

}  // namespace weir::pipeline
