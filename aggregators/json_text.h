#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "aggregators/byte_buffer.h"
#include "aggregators/utf8.h"
#include "weir/value.h"

namespace weir {

/// Copies `text` to `to`, and says whether JSON needs no escape in it, as in nearly all text.
/// Otherwise the copy may be incomplete.
template <bool kOnlyAscii = false>
[[gnu::always_inline]] inline bool CopyIfPlain(std::string_view text, char* to) {
  constexpr uint64_t kEach = 0x0101010101010101U;
  const auto special_in = [](uint64_t bytes) {
    const uint64_t below_space_or_quote = (bytes ^ kEach * 0x02) - kEach * 0x21;
    const uint64_t marked = below_space_or_quote | ((bytes ^ kEach * '\\') - kEach);
    return (kOnlyAscii ? marked | bytes : marked & ~bytes) & kEach * 0x80;
  };
  const size_t size = text.size();
  if (size < 4) {
    if (size == 0) return true;
    uint64_t bytes = kEach * 'a';
    for (const size_t at : {size_t{0}, size / 2, size - 1})
      bytes = bytes << 8 | static_cast<uint8_t>(to[at] = text[at]);
    return special_in(bytes) == 0;
  }
  if (size <= 8) {
    const auto front = LoadAs<uint32_t>(text.data());
    const auto back = LoadAs<uint32_t>(text.data() + size - 4);
    StoreAs(to, front);
    StoreAs(to + size - 4, back);
    return special_in(uint64_t{front} << 32 | back) == 0;
  }
  uint64_t special = 0;
  const auto copy_word = [&](size_t at) {
    const auto word = LoadAs<uint64_t>(text.data() + at);
    StoreAs(to + at, word);
    special |= special_in(word);
  };
  for (size_t at = 0; at + 8 < size && special == 0; at += 8) copy_word(at);
  copy_word(size - 8);
  return special == 0;
}

/// Appends UTF-8 `text` in quotes, escaping only what JSON requires.
void AppendJsonString(std::string_view text, ByteBuffer& out);

/// Appends compact JSON. Doubles get the fewest digits that read back exactly.
void AppendJson(const Value& value, ByteBuffer& out);

/// The value as JSON, cut short if it is long: for messages.
std::string Quoted(const Value& value, size_t shown_bytes = 80);
inline std::string Quoted(std::string_view text) { return Quoted(Value::String(text)); }

}  // namespace weir
