#include "engine/decode/json_scalars.h"

#include <utf8proc.h>

#include <charconv>
#include <cstdint>

namespace weir {
namespace {

int32_t TakeCodeUnit(std::string_view& text) {
  int32_t unit = 0;
  std::from_chars(text.data() + 2, text.data() + 6, unit, 16);
  text.remove_prefix(6);
  return unit;
}

int32_t TakeCodePoint(std::string_view& text) {
  const int32_t unit = TakeCodeUnit(text);
  if (unit < 0xD800 || unit > 0xDFFF) return unit;
  if (unit < 0xDC00 && text.starts_with("\\u")) {
    std::string_view rest = text;
    if (const int32_t low = TakeCodeUnit(rest); low >= 0xDC00 && low <= 0xDFFF) {
      text = rest;
      return 0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00);
    }
  }
  return 0xFFFD;
}

}  // namespace

std::string_view Unescape(std::string_view inside, Arena& arena) {
  constexpr std::string_view kNames = "\"\\/bfnrt";
  constexpr std::string_view kNamed = "\"\\/\b\f\n\r\t";
  char* const begin = arena.Allocate(inside.size());
  char* to = begin;
  while (true) {
    const size_t plain = inside.copy(to, inside.find('\\'));
    to += plain;
    inside.remove_prefix(plain);
    if (inside.empty()) return {begin, static_cast<size_t>(to - begin)};
    if (inside[1] == 'u') {
      to += utf8proc_encode_char(TakeCodePoint(inside), reinterpret_cast<utf8proc_uint8_t*>(to));
    } else {
      *to++ = kNamed[kNames.find(inside[1])];
      inside.remove_prefix(2);
    }
  }
}

}  // namespace weir
