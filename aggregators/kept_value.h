#pragma once

#include <bit>
#include <cstdint>

#include "aggregators/byte_buffer.h"
#include "weir/arena.h"
#include "weir/value.h"

namespace weir {

/// A value in a state that is replaced again and again. Its text reuses one buffer, so memory does
/// not grow with the number of replacements. Zero bytes are a missing value.
class KeptValue {
 public:
  const Value& get() const { return value_; }

  void Set(const Value& value, Arena& arena) {
    value_ = value.has_text() ? CopyText(value, arena) : value;
  }

  /// For Merge: refers to the other's text.
  void Share(const KeptValue& other) { value_ = other.value_; }

 private:
  Value CopyText(const Value& value, Arena& arena) {
    const std::string_view text = value.text();
    if (buffer_ == nullptr || text.size() > buffer_[0]) {
      const size_t words = std::bit_ceil(text.size() / 8 + 2);
      buffer_ = arena.Allocate<uint64_t>(words);
      buffer_[0] = (words - 1) * 8;
    }
    char* const copy = reinterpret_cast<char*>(buffer_ + 1);
    return Value::Text(value.kind(), {copy, text.copy(copy, text.size())});
  }

  Value value_;
  uint64_t* buffer_ = nullptr;  // its capacity, then the text
};

}  // namespace weir
