#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

#include "weir/arena.h"

namespace weir {

/// Growing text that, unlike std::string, is not zeroed first, and has kPadding bytes after its
/// capacity that may be read or scribbled on.
class ByteBuffer {
 public:
  ByteBuffer() = default;
  ByteBuffer(ByteBuffer&& other) noexcept { swap(other); }
  ByteBuffer& operator=(ByteBuffer&& other) noexcept {
    swap(other);
    return *this;
  }

  char* data() { return data_.get(); }
  const char* data() const { return data_.get(); }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {data_.get(), size_}; }

  /// Makes room for `bytes` more, and returns where they go. Follow it with SetEnd().
  char* Reserve(size_t bytes) {
    if (bytes >= capacity_ - size_) [[unlikely]] {
      Grow(size_ + bytes + 1);
    }
    return data_.get() + size_;
  }
  void SetEnd(const char* end) { size_ = static_cast<size_t>(end - data_.get()); }
  void Truncate(size_t size) { size_ = size; }
  void Clear() { size_ = 0; }

  void Append(std::string_view text) { size_ += text.copy(Reserve(text.size()), text.size()); }
  void Append(char byte) {
    *Reserve(1) = byte;
    ++size_;
  }

  void RemovePrefix(size_t bytes) {
    if (bytes == 0) return;
    size_ -= bytes;
    std::memmove(data_.get(), data_.get() + bytes, size_);
  }

  /// Zeroes the kPadding bytes after the text, so that a scan stops there.
  void Seal() { std::memset(Reserve(0), 0, kPadding); }

  void swap(ByteBuffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

 private:
  [[gnu::noinline]] void Grow(size_t needed) {
    capacity_ = std::max(needed, 2 * capacity_);
    auto grown = std::make_unique_for_overwrite<char[]>(capacity_ + kPadding);
    view().copy(grown.get(), size_);
    data_ = std::move(grown);
  }

  std::unique_ptr<char[]> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

template <class T>
T LoadAs(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
void StoreAs(char* to, T value) {
  std::memcpy(to, &value, sizeof(T));
}

/// Copies `text` and returns its new end. Both sides are padded, so short text needs no loop.
inline char* CopyPadded(char* to, std::string_view text) {
  constexpr size_t kStep = 48;
  std::memcpy(to, text.data(), kStep);
  if (text.size() > kStep) std::memcpy(to + kStep, text.data() + kStep, text.size() - kStep);
  return to + text.size();
}

}  // namespace weir
