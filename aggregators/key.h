#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "aggregators/byte_buffer.h"
#include "weir/value.h"

// A key is a fixed number of values, packed one after another so that equal values give equal
// bytes. A value is a byte of kind and size, four more of size if it is long, and then its text or
// the eight bytes of a number. Zeros pad a key to a multiple of 8 bytes, and to at least 16. No key
// is a prefix of another.

namespace weir {

inline constexpr size_t kShortestKeyBytes = 16;
/// In a value's first byte, the size that stands for a longer one.
inline constexpr size_t kPackedLong = 31;
inline constexpr char kPackedMissing = 1 << 3;

/// The most that PackValue() adds, apart from what it scribbles on the padding.
inline size_t PackedBytes(const Value& value) { return 9 + value.text().size(); }

inline char* PackHeader(const Value& value, char* to) {
  const size_t size = value.text().size();
  const auto kind = static_cast<size_t>(value.kind());
  if (size < kPackedLong) {
    *to = static_cast<char>(size << 3 | kind);
    return to + 1;
  }
  *to = static_cast<char>(kPackedLong << 3 | kind);
  StoreAs(to + 1, static_cast<uint32_t>(size));
  return to + 5;
}

/// Packs a value whose text is padded, and returns the new end.
inline char* PackValue(const Value& value, char* to) {
  to = PackHeader(value, to);
  if (value.has_text()) {
    if (value.text().size() >= kPackedLong) return CopyPadded(to, value.text());
    std::memcpy(to, value.text().data(), kPackedLong + 1);
    return to + value.text().size();
  }
  StoreAs<uint64_t>(to, value.bits());
  return value.is_null() ? to : to + 8;
}

/// As PackValue(), for text without padding, and keeping a missing value apart from null.
inline char* PackPushedValue(const Value& value, char* to) {
  if (value.has_text()) {
    to = PackHeader(value, to);
    return to + value.text().copy(to, value.text().size());
  }
  char* const end = PackValue(value, to);
  if (value.is_missing()) *to = kPackedMissing;
  return end;
}

/// Reads one packed value, as a view, and moves `from` past it.
inline Value UnpackValue(const char*& from) {
  const char header = *from++;
  const auto kind = static_cast<Kind>(header & 7);
  if (kind >= Kind::kNumberText) {
    size_t size = static_cast<uint8_t>(header) >> 3;
    if (size == kPackedLong) size = LoadAs<uint32_t>(std::exchange(from, from + 4));
    return Value::Text(kind, {std::exchange(from, from + size), size});
  }
  if (kind == Kind::kNull) return header == kPackedMissing ? Value() : Value::Null();
  return Value::FromBits(kind, LoadAs<uint64_t>(std::exchange(from, from + 8)));
}

struct Key {
  const char* bytes;
  uint32_t size;
  /// See probe_hash.h.
  uint32_t hash;

  /// Whether `other`, a padded key of as many values, is this one. A bound on its own size saves
  /// work.
  template <size_t MostBytes = SIZE_MAX>
  bool Matches(const char* other) const {
    using Lane = uint64_t __attribute__((vector_size(16)));
    const auto differ = [&](size_t at) {
      return LoadAs<Lane>(bytes + at) ^ LoadAs<Lane>(other + at);
    };
    const auto none = [](Lane bits) { return (bits[0] | bits[1]) == 0; };
    const size_t last = size - 16;
    if (MostBytes <= 16) return none(differ(0));
    if (MostBytes <= 32) return none(differ(0) | differ(last));
    if (last <= 32) return none(differ(0) | differ(std::min<size_t>(16, last)) | differ(last));
    for (size_t at = 0; at < last; at += 16) {
      if (!none(differ(at))) return false;
    }
    return none(differ(last));
  }
};

constexpr size_t PaddedKeyBytes(size_t packed_bytes) {
  return std::max(kShortestKeyBytes, (packed_bytes + 7) & ~size_t{7});
}

/// The key of so many values that starts at `bytes`, without its hash.
inline Key KeyAt(const char* bytes, size_t values) {
  const char* end = bytes;
  for (; values > 0; --values) UnpackValue(end);
  return {bytes, static_cast<uint32_t>(PaddedKeyBytes(static_cast<size_t>(end - bytes))), 0};
}

struct Keys : std::span<const Key> {
  /// Of the longest.
  size_t most_bytes = 0;

  /// Calls `run` with the least of 16, 32 and SIZE_MAX that bounds the keys, as a constant.
  template <class Run>
  void WithBound(const Run& run) const {
    if (most_bytes <= 16) return run(std::integral_constant<size_t, 16>());
    if (most_bytes <= 32) return run(std::integral_constant<size_t, 32>());
    run(std::integral_constant<size_t, SIZE_MAX>());
  }
};

/// Packs and hashes the keys of a few rows at a time: few enough to stay in the L1 cache, and
/// enough to hide the wait for memory when their slots are prefetched.
class KeyBuilder {
 public:
  static constexpr size_t kMaxRows = 256;

  /// The keys of at most kMaxRows `rows`, valid until the next call.
  Keys Build(std::span<const Value* const> columns, std::span<const uint32_t> rows);

 private:
  template <size_t Width>
  size_t Pack(std::span<const Value* const, Width> columns, std::span<const uint32_t> rows);

  ByteBuffer bytes_;
  std::array<Key, kMaxRows> keys_;
};

/// Calls `visit` with consecutive parts of `rows` that a KeyBuilder can take.
template <class Visit>
void ForEachKeyBatch(std::span<const uint32_t> rows, Visit visit) {
  for (size_t at = 0; at < rows.size(); at += KeyBuilder::kMaxRows) {
    visit(rows.subspan(at, std::min(KeyBuilder::kMaxRows, rows.size() - at)));
  }
}

/// The same in every process and release.
uint64_t StableHash(const Key& key);

}  // namespace weir
