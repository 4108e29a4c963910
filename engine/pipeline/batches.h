#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/bloblang/message.h"

namespace weir::pipeline {

using bloblang::Datum;
using bloblang::Message;
using Batch = std::span<Message>;

/// A list of batches, none of them empty, in one array.
class Batches {
 public:
  /// Adds to the batch that is being built.
  void Add(const Message& message) { messages_.push_back(message); }
  void Add(std::span<const Message> messages) {
    for (const Message& message : messages) Add(message);
  }
  /// Ends that batch, if it has any message.
  void EndBatch() {
    if (messages_.size() > open_begin()) ends_.push_back(messages_.size());
  }
  void AddBatch(std::span<const Message> messages) {
    Add(messages);
    EndBatch();
  }

  size_t size() const { return ends_.size(); }
  Batch operator[](size_t index) {
    const size_t begin = index == 0 ? 0 : ends_[index - 1];
    return all().subspan(begin, ends_[index] - begin);
  }
  /// Every message, as if they were one batch.
  Batch all() { return messages_; }
  Batch open_batch() { return all().subspan(open_begin()); }

  void Clear() {
    messages_.clear();
    ends_.clear();
  }
  size_t capacity() const { return messages_.capacity(); }

 private:
  size_t open_begin() const { return ends_.empty() ? 0 : ends_.back(); }

  std::vector<Message> messages_;
  std::vector<size_t> ends_;
};

}  // namespace weir::pipeline
