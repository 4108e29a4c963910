#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "weir/value.h"

namespace weir {

/// Vector code may read this many bytes past the end of any text in an arena or a block.
inline constexpr size_t kPadding = 64;

/// Memory that is freed all at once; no destructor runs. For one thread at a time.
class Arena {
 public:
  /// `meter`, if given, outlives the arena and is kept up to date with the bytes that it holds.
  explicit Arena(std::atomic<int64_t>* meter = nullptr) : meter_(meter) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// Uninitialised, and aligned to 8 bytes.
  char* Allocate(size_t bytes) {
    bytes = (bytes + 7) & ~size_t{7};
    if (bytes >= static_cast<size_t>(end_ - next_)) [[unlikely]] {
      AddChunk(bytes);
    }
    char* result = next_;
    next_ += bytes;
    return result;
  }

  template <class T>
  T* Allocate(size_t count) {
    static_assert(alignof(T) <= 8);
    return reinterpret_cast<T*>(Allocate(count * sizeof(T)));
  }

  std::string_view Copy(std::string_view text) {
    char* copy = Allocate(text.size());
    text.copy(copy, text.size());
    return {copy, text.size()};
  }

  /// The same value, with its text (if any) in this arena.
  Value Copy(const Value& value) {
    return value.has_text() ? Value::Text(value.kind(), Copy(value.text())) : value;
  }

  /// For arrays that grow: uninitialised memory that can be given back early. `bytes` is at least
  /// 8, and best a power of two.
  void* AllocateArray(size_t bytes);
  /// `array` came from this arena's AllocateArray(bytes).
  void ReleaseArray(void* array, size_t bytes);
  /// Replaces such an array, or null, by a larger one that starts with its first `used` bytes.
  void* GrowArray(void* array, size_t bytes, size_t used, size_t new_bytes);

  /// Ends the life of everything allocated, and keeps some memory for what comes next.
  void Clear();

  size_t bytes() const { return bytes_; }
  /// Moves its bytes to another meter.
  void SetMeter(std::atomic<int64_t>* meter);

 private:
  struct Chunk;

  void AddChunk(size_t bytes);
  Chunk* NewChunk(size_t bytes, Chunk*& list);
  void FreeChunks(Chunk* list);
  void MovePages(Chunk* from, Chunk* to);
  void Account(int64_t bytes);

  char* next_ = nullptr;
  char* end_ = nullptr;
  Chunk* chunks_ = nullptr;
  Chunk* large_arrays_ = nullptr;
  void** spare_arrays_ = nullptr;  // a free list for each power of two
  size_t bytes_ = 0;
  std::atomic<int64_t>* meter_;
};

}  // namespace weir
