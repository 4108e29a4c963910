#include "engine/pipeline/holding.h"

#include <algorithm>
#include <utility>

namespace weir::pipeline {

Memory& Holding::memory() {
  if (memory_ == nullptr) memory_ = std::make_shared<Memory>(0);
  return *memory_;
}

// A few messages are copied, so that they do not keep a whole block alive.
void Holding::Secure(Work& work) {
  constexpr size_t kWorthABlock = 64;
  const Batch added = messages().subspan(std::exchange(secured_, messages_.size()));
  if (added.empty()) return;
  memory().ShareReceipts(*work.memory());
  const auto has_ticket = [](const Message& message) { return message.trace.ticket != nullptr; };
  try {
    if (added.size() < kWorthABlock && std::ranges::none_of(added, has_ticket)) {
      for (Message& message : added) message = message.CopyTo(arena());
      return;
    }
  } catch (
      const bloblang::LimitReached&) {  // NOLINT(bugprone-empty-catch): the block is kept instead.
  }
  memory().parents.push_back(work.memory());
}

void Holding::Release(Stage& next, Work& work) {
  if (messages_.empty()) return;
  work.Defer(next, messages_);
  if (memory_ != nullptr) {
    work.Sequel().memory()->ShareReceipts(*memory_);
    work.Sequel().memory()->parents.push_back(std::move(memory_));
  }
  memory_ = nullptr;
  messages_.clear();
  secured_ = 0;
}

}  // namespace weir::pipeline
