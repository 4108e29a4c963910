#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "aggregators/byte_buffer.h"

namespace weir {

/// False of the bytes that continue a character in UTF-8.
inline bool StartsCharacter(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) != 0x80; }

/// At most `bytes` of `text`, cut between characters if it is UTF-8.
inline std::string_view Utf8Prefix(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return text;
  for (int back = 0; back < 3 && bytes > 0 && !StartsCharacter(text[bytes]); ++back) --bytes;
  return text.substr(0, bytes);
}

inline bool IsAscii(std::string_view text) {
  uint64_t all = 0;
  const char* const at = text.data();
  if (text.size() >= 8) {
    for (size_t word = 0; word + 8 < text.size(); word += 8) all |= LoadAs<uint64_t>(at + word);
    all |= LoadAs<uint64_t>(at + text.size() - 8);
  } else if (text.size() >= 4) {
    all = LoadAs<uint32_t>(at) | LoadAs<uint32_t>(at + text.size() - 4);
  } else if (!text.empty()) {
    all = static_cast<uint8_t>(text.front() | text[text.size() / 2] | text.back());
  }
  return (all & 0x8080808080808080U) == 0;
}

}  // namespace weir
