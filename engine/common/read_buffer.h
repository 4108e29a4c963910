#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace weir {

/// Room for read() to fill, at the start of a cache line. A large allocation starts 16 bytes into a
/// page, and on AMD's Zen 3 the kernel takes four times as long to copy whole pages to there.
class ReadBuffer {
 public:
  explicit ReadBuffer(size_t size)
      : storage_(std::make_unique_for_overwrite<char[]>(size + kLineBytes)) {
    void* start = storage_.get();
    size_t room = size + kLineBytes;
    span_ = {static_cast<char*>(std::align(kLineBytes, size, start, room)), size};
  }

  std::span<char> span() const { return span_; }
  char* data() const { return span_.data(); }

 private:
  static constexpr size_t kLineBytes = 64;

  std::unique_ptr<char[]> storage_;
  std::span<char> span_;
};

}  // namespace weir
