#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <type_traits>

#include "weir/arena.h"

namespace weir {

/// A growing array for states: zero bytes are an empty one, and its memory belongs to the arena
/// that every call is given.
template <class T>
class ArenaVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::span<T> span() { return {data_, size_}; }
  std::span<const T> span() const { return {data_, size_}; }
  T& operator[](size_t index) { return data_[index]; }
  const T& operator[](size_t index) const { return data_[index]; }

  void Add(const T& item, Arena& arena) {
    if (size_ == capacity_) [[unlikely]] {
      Reserve(std::max<size_t>(2, size_t{2} * capacity_), arena);
    }
    data_[size_++] = item;
  }

  [[gnu::noinline]] void Reserve(size_t capacity, Arena& arena) {
    if (capacity <= capacity_) return;
    if (capacity > UINT32_MAX) throw std::length_error("a state holds more than 2^31 items");
    data_ = static_cast<T*>(
        arena.GrowArray(data_, capacity_ * sizeof(T), size_ * sizeof(T), capacity * sizeof(T)));
    capacity_ = static_cast<uint32_t>(capacity);
  }

  /// Empties it, and gives its memory back.
  void Release(Arena& arena) {
    if (data_ != nullptr) arena.ReleaseArray(data_, capacity_ * sizeof(T));
    *this = {};
  }

 private:
  T* data_ = nullptr;
  uint32_t size_ = 0;
  uint32_t capacity_ = 0;
};

}  // namespace weir
