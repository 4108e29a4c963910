#include "aggregators/json_text.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cstdint>

namespace weir {
namespace {

constexpr size_t kLongestNumber = 32;

char* WriteControl(char byte, char* to) {
  const size_t named = std::string_view("\n\r\t\b\f").find(byte);
  return named != std::string_view::npos
             ? fmt::format_to(to, FMT_COMPILE("\\{}"), "nrtbf"[named])
             : fmt::format_to(to, FMT_COMPILE("\\u{:04x}"), static_cast<int>(byte));
}

// How each byte that is not a control is written: its first two bytes, and its length above them.
constexpr std::array<uint32_t, 256> kSpellings = [] {
  std::array<uint32_t, 256> spellings{};
  for (uint32_t byte = 0; byte < spellings.size(); ++byte) {
    const bool escaped = byte == '"' || byte == '\\';
    spellings[byte] = escaped ? 2 << 16 | byte << 8 | '\\' : 1 << 16 | byte;
  }
  return spellings;
}();

void AppendEscaped(std::string_view text, ByteBuffer& out) {
  constexpr size_t kPieceBytes = 512;
  for (size_t at = 0; at < text.size(); at += kPieceBytes) {
    const std::string_view piece = text.substr(at, kPieceBytes);
    char* to = out.Reserve(6 * piece.size());
#pragma GCC unroll 4
    for (const char byte : piece) {
      if (static_cast<uint8_t>(byte) < ' ') [[unlikely]] {
        to = WriteControl(byte, to);
        continue;
      }
      // Without a branch, since JSON inside a string is full of quotes.
      const uint32_t spelling = kSpellings[static_cast<uint8_t>(byte)];
      StoreAs(to, spelling);
      to += spelling >> 16;
    }
    out.SetEnd(to);
  }
}

}  // namespace

void AppendJsonString(std::string_view text, ByteBuffer& out) {
  char* const to = out.Reserve(text.size() + 2);
  to[0] = '"';
  if (CopyIfPlain(text, to + 1)) {
    to[text.size() + 1] = '"';
    out.SetEnd(to + text.size() + 2);
    return;
  }
  out.SetEnd(to + 1);
  AppendEscaped(text, out);
  out.Append('"');
}

void AppendJson(const Value& value, ByteBuffer& out) {
  switch (value.kind()) {
    case Kind::kNull:
      return out.Append("null");
    case Kind::kBool:
      return out.Append(value.as_bool() ? "true" : "false");
    case Kind::kInt: {
      char* const to = out.Reserve(kLongestNumber);
      return out.SetEnd(std::to_chars(to, to + kLongestNumber, value.as_int()).ptr);
    }
    case Kind::kDouble:
      return out.SetEnd(
          fmt::format_to(out.Reserve(kLongestNumber), FMT_COMPILE("{}"), value.as_double()));
    case Kind::kString:
      return AppendJsonString(value.text(), out);
    case Kind::kNumberText:
    case Kind::kJson:
      return out.Append(value.text());
  }
}

std::string Quoted(const Value& value, size_t shown_bytes) {
  const bool cut = value.has_text() && value.text().size() > shown_bytes;
  ByteBuffer out;
  AppendJson(cut ? Value::Text(value.kind(), Utf8Prefix(value.text(), shown_bytes)) : value, out);
  if (cut) out.Append("...");
  return std::string(out.view());
}

}  // namespace weir
