#pragma once

#include <cstddef>
#include <string_view>

#include "absl/strings/ascii.h"
#include "weir/arena.h"

// The grammar of JSON's strings and numbers, for padded text. Every JSON path in weir uses these.

namespace weir {

constexpr bool IsJsonSpace(char byte) {
  return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

constexpr size_t SkipJsonSpace(std::string_view text, size_t at) {
  while (at < text.size() && IsJsonSpace(text[at])) ++at;
  return at;
}

constexpr bool IsDigit(char byte) { return byte >= '0' && byte <= '9'; }

/// The length of the escape whose backslash is at `text`, or 0 if it is not a valid one.
inline size_t EscapeLength(const char* text) {
  switch (text[1]) {
    case '"':
    case '\\':
    case '/':
    case 'b':
    case 'f':
    case 'n':
    case 'r':
    case 't':
      return 2;
    case 'u':
      for (size_t at = 2; at < 6; ++at) {
        if (!absl::ascii_isxdigit(static_cast<unsigned char>(text[at]))) return 0;
      }
      return 6;
    default:
      return 0;
  }
}

/// The end of the number that starts at `text[at]`, or 0 if none does. Each call of `next_stop()`
/// gives the position of the next byte, from `at` on, that is not a digit.
template <class NextStop>
[[gnu::always_inline]] inline size_t NumberEnd(const char* text, size_t at, NextStop next_stop) {
  size_t end = next_stop();
  if (end == at) {
    if (text[at++] != '-') return 0;
    end = next_stop();
    if (end == at) return 0;
  }
  if ((text[at] == '0') & (end > at + 1)) return 0;  // NOLINT(*-implicit-bool-conversion)
  if (text[end] == '.') {
    at = end + 1;
    end = next_stop();
    if (end == at) return 0;
  }
  if ((text[end] | 0x20) == 'e') [[unlikely]] {
    at = end + 1;
    if (text[at] == '+' || text[at] == '-') at = next_stop() + 1;
    end = next_stop();
    if (end == at) return 0;
  }
  return end;
}

/// The text that the inside of a valid string stands for. A lone surrogate becomes U+FFFD.
std::string_view Unescape(std::string_view inside, Arena& arena);

bool IsUtf8(std::string_view text);

}  // namespace weir
