#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

#include "weir/arena.h"
#include "weir/value.h"

// How states are spelled in spills, checkpoints and partials. See docs/formats.md.

namespace weir {

/// An event's position in the input. Later events have greater places, and none has place 0.
using Place = uint64_t;

/// Appends to bytes of its own.
class StateWriter {
 public:
  void Count(uint64_t count) {
    char* to = Reserve(10);
    for (; count >= 0x80; count >>= 7) *to++ = static_cast<char>(count | 0x80);
    *to++ = static_cast<char>(count);
    size_ = static_cast<size_t>(to - data_.get());
  }
  void Int(int64_t value) {
    Count(static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63));
  }
  void Double(double value) {
    std::memcpy(Reserve(8), &value, 8);
    size_ += 8;
  }
  /// Without their size.
  void Bytes(std::string_view bytes) { size_ += bytes.copy(Reserve(bytes.size()), bytes.size()); }
  void Text(std::string_view text) {
    Count(text.size());
    Bytes(text);
  }
  void Scalar(const Value& value);
  /// A place, or 0. Write places only with this: a merge renumbers them.
  void Where(Place place) { Count(place == 0 ? 0 : place - first_place_ + 1); }

  // For the engine.

  /// No place that follows is less.
  void set_first_place(Place place) { first_place_ = place; }
  std::string_view view() const { return {data_.get(), size_}; }
  size_t size() const { return size_; }
  void Clear() { size_ = 0; }

 private:
  char* Reserve(size_t bytes) {
    if (bytes >= capacity_ - size_) [[unlikely]] {
      Grow(bytes);
    }
    return data_.get() + size_;
  }
  void Grow(size_t bytes);

  std::unique_ptr<char[]> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
  Place first_place_ = 0;
};

/// Reads what a StateWriter wrote. The bytes may be anything: once they make no sense, ok() is
/// false for good, and every read gives zero or nothing. Text is a view of the bytes.
class StateReader {
 public:
  explicit StateReader(std::string_view bytes) : rest_(bytes) {}

  uint64_t Count() {
    uint64_t count = 0;
    for (size_t at = 0; at < rest_.size() && at < 10; ++at) {
      const auto byte = static_cast<uint8_t>(rest_[at]);
      count |= uint64_t{byte & 0x7FU} << (7 * at);
      if (byte >= 0x80) continue;
      rest_.remove_prefix(at + 1);
      return count;
    }
    Fail();
    return 0;
  }
  /// A Count() of things that follow, each of at least one byte. So it is safe to loop to.
  size_t Size() {
    const uint64_t size = Count();
    return Check(size <= rest_.size()) ? size : 0;
  }
  int64_t Int() {
    const uint64_t bits = Count();
    return static_cast<int64_t>(bits >> 1 ^ (0 - (bits & 1)));
  }
  double Double() {
    double value = 0;
    Bytes(8).copy(reinterpret_cast<char*>(&value), 8);
    return value;
  }
  std::string_view Bytes(size_t size) {
    if (!Check(size <= rest_.size())) return {};
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }
  std::string_view Text() { return Bytes(Count()); }
  Value Scalar();
  Place Where() {
    const uint64_t distance = Count();
    return distance == 0 ? 0 : first_place_ + distance - 1;
  }

  /// Fails unless `sound`, and returns ok().
  bool Check(bool sound) {
    if (!sound) Fail();
    return ok_;
  }
  bool ok() const { return ok_; }

  // For the engine.

  void set_first_place(Place place) { first_place_ = place; }
  std::string_view rest() const { return rest_; }

 private:
  void Fail() {
    ok_ = false;
    rest_ = {};
  }

  std::string_view rest_;
  Place first_place_ = 0;
  bool ok_ = true;
};

}  // namespace weir
