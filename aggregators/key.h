#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "aggregators/byte_buffer.h"
#include "weir/value.h"

// A key is a fixed number of values, packed one after another so that equal values give equal
// bytes: four bytes of kind and size, then the text or the eight bytes of a number. Zeros pad it to
// a multiple of 8 bytes, and to at least 16. No key is a prefix of another.

namespace weir {

inline constexpr size_t kPackedHeaderBytes = 4;
inline constexpr size_t kShortestKeyBytes = 16;
inline constexpr uint32_t kPackedMissing = 1 << 3;

/// The most that PackValue() adds, apart from what it scribbles on the padding.
inline size_t PackedBytes(const Value& value) {
  return kPackedHeaderBytes + 8 + value.text().size();
}

/// Packs a value whose text is padded, and returns the new end.
inline char* PackValue(const Value& value, char* to) {
  const std::string_view text = value.text();
  StoreAs(to, static_cast<uint32_t>(text.size() << 3 | static_cast<size_t>(value.kind())));
  to += kPackedHeaderBytes;
  if (value.has_text()) return CopyPadded(to, text);
  StoreAs<uint64_t>(to, value.bits());
  return value.is_null() ? to : to + 8;
}

/// As PackValue(), for text without padding, and keeping a missing value apart from null.
inline char* PackPushedValue(const Value& value, char* to) {
  if (!value.has_text()) {
    char* const end = PackValue(value, to);
    if (value.is_missing()) StoreAs(to, kPackedMissing);
    return end;
  }
  const std::string_view text = value.text();
  StoreAs(to, static_cast<uint32_t>(text.size() << 3 | static_cast<size_t>(value.kind())));
  return to + kPackedHeaderBytes + text.copy(to + kPackedHeaderBytes, text.size());
}

/// Reads one packed value, as a view, and moves `from` past it.
inline Value UnpackValue(const char*& from) {
  const auto header = LoadAs<uint32_t>(from);
  const auto kind = static_cast<Kind>(header & 7);
  const char* const payload = from + kPackedHeaderBytes;
  if (kind >= Kind::kNumberText) {
    from = payload + (header >> 3);
    return Value::Text(kind, {payload, header >> 3});
  }
  if (kind == Kind::kNull) {
    from = payload;
    return header == kPackedMissing ? Value() : Value::Null();
  }
  from = payload + 8;
  return Value::FromBits(kind, LoadAs<uint64_t>(payload));
}

struct Key {
  const char* bytes;
  uint32_t size;
  /// Seeded anew in each process, so that nobody can choose keys that collide. Never store it.
  uint32_t hash;

  /// Whether `other`, a padded key of as many values, is this one.
  bool Matches(const char* other) const {
    const auto differ = [&](size_t at) {
      return (LoadAs<uint64_t>(bytes + at) ^ LoadAs<uint64_t>(other + at)) |
             (LoadAs<uint64_t>(bytes + at + 8) ^ LoadAs<uint64_t>(other + at + 8));
    };
    const size_t last = size - 16;
    if (last <= 32) return (differ(0) | differ(std::min<size_t>(16, last)) | differ(last)) == 0;
    for (size_t at = 0; at < last; at += 16) {
      if (differ(at) != 0) return false;
    }
    return differ(last) == 0;
  }
};

/// Packs and hashes the keys of a few rows at a time: few enough to stay in the L1 cache, and
/// enough to hide the wait for memory when their slots are prefetched.
class KeyBuilder {
 public:
  static constexpr size_t kMaxRows = 256;

  /// The keys of at most kMaxRows `rows`, valid until the next call.
  std::span<const Key> Build(std::span<const Value* const> columns, std::span<const uint32_t> rows);

 private:
  template <size_t Width>
  void Pack(std::span<const Value* const, Width> columns, std::span<const uint32_t> rows);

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
