#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "engine/pipeline/work.h"

namespace weir::pipeline {

/// Messages that a serial stage keeps from one commit to a later one.
class Holding {
 public:
  void Add(const Message& message) { messages_.push_back(message); }
  Batch messages() { return messages_; }

  /// For whatever is worked out about the messages while they are held.
  Arena& arena() { return memory().arena; }

  /// Makes the messages that were added from `work` outlive it. Call it before the commit ends.
  void Secure(Work& work);
  bool is_secure() const { return secured_ == messages_.size(); }

  /// Passes them all on, as one batch.
  void Release(Stage& next, Work& work);

 private:
  Memory& memory();

  std::vector<Message> messages_;
  size_t secured_ = 0;
  std::shared_ptr<Memory> memory_;
};

}  // namespace weir::pipeline
