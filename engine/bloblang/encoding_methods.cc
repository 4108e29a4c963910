// Methods that write values in other notations, and read them back.

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "aggregators/json_text.h"
#include "aggregators/utf8.h"
#include "engine/bloblang/builtins.h"
#include "engine/bloblang/csv.h"
#include "engine/bloblang/go_format.h"
#include "engine/bloblang/json.h"
#include "engine/bloblang/scanner.h"
#include "engine/common/text.h"

namespace weir::bloblang {
namespace {

enum class Scheme : uint8_t { kBase64, kBase64Url, kBase64RawUrl, kHex, kAscii85 };

Datum ExpectScheme(Context& context, Datum value) {
  static constexpr std::array<std::string_view, 5> kSchemes{"base64", "base64url", "base64rawurl",
                                                            "hex", "ascii85"};
  return ExpectChoice(context, value, kSchemes);
}

std::string ToAscii85(std::string_view bytes) {
  std::string text;
  for (size_t start = 0; start < bytes.size(); start += 4) {
    const std::string_view group = bytes.substr(start, 4);
    uint32_t value = 0;
    for (size_t at = 0; at < 4; ++at)
      value = value << 8 | (at < group.size() ? static_cast<uint8_t>(group[at]) : 0U);
    if (value == 0 && group.size() == 4) {
      text.push_back('z');
      continue;
    }
    std::array<char, 5> digits{};
    for (size_t at = digits.size(); at-- > 0; value /= 85)
      digits[at] = static_cast<char>('!' + value % 85);
    text.append(digits.data(), group.size() + 1);
  }
  return text;
}

bool FromAscii85(std::string_view text, std::string& bytes) {
  uint32_t value = 0;
  size_t count = 0;
  const auto flush = [&] {
    for (size_t at = count; at < 5; ++at) value = value * 85 + 84;
    for (size_t at = 1; at < count; ++at, value <<= 8)
      bytes.push_back(static_cast<char>(value >> 24));
    value = count = 0;
  };
  for (const char digit : text) {
    if (digit == 'z' && count == 0) {
      bytes.append(4, '\0');
    } else if (digit >= '!' && digit <= 'u') {
      value = value * 85 + static_cast<uint32_t>(digit - '!');
      if (++count == 5) flush();
    } else if (static_cast<uint8_t>(digit) > ' ') {
      return false;
    }
  }
  if (count == 1) return false;
  flush();
  return true;
}

Datum Encode(const Call& call) {
  const absl::string_view bytes = Absl(call.self.text());
  GuardTextSize(bytes.size());
  const auto scheme = static_cast<Scheme>(call.integer(0));
  std::string text;
  if (scheme == Scheme::kHex) {
    text = absl::BytesToHexString(bytes);
  } else if (scheme == Scheme::kAscii85) {
    text = ToAscii85(call.self.text());
  } else {
    text = scheme == Scheme::kBase64 ? absl::Base64Escape(bytes) : absl::WebSafeBase64Escape(bytes);
    if (scheme == Scheme::kBase64Url) text.resize((text.size() + 3) / 4 * 4, '=');
  }
  return Datum::String(call.context.Copy(text));
}

// Debian's abseil has only the form of HexStringToBytes() that later ones deprecate.
bool FromHex(std::string_view text, std::string& bytes) {
  for (; text.size() >= 2; text.remove_prefix(2)) {
    uint8_t byte = 0;
    if (std::from_chars(text.data(), text.data() + 2, byte, 16).ptr != text.data() + 2)
      return false;
    bytes += static_cast<char>(byte);
  }
  return text.empty();
}

bool Decoded(Scheme scheme, std::string_view text, std::string& bytes) {
  if (scheme == Scheme::kAscii85) return FromAscii85(text, bytes);
  if (scheme == Scheme::kHex) return FromHex(text, bytes);
  // Go is stricter than abseil about padding and spaces.
  const auto size =
      std::ranges::count_if(text, [](char byte) { return byte != '\n' && byte != '\r'; });
  const bool raw = scheme == Scheme::kBase64RawUrl;
  if (text.find_first_of(raw ? " \t.=" : " \t.") != std::string_view::npos ||
      (!raw && size % 4 != 0))
    return false;
  return scheme == Scheme::kBase64 ? absl::Base64Unescape(Absl(text), &bytes)
                                   : absl::WebSafeBase64Unescape(Absl(text), &bytes);
}

Datum Decode(const Call& call) {
  std::string bytes;
  if (!Decoded(static_cast<Scheme>(call.integer(0)), call.self.text(), bytes)) {
    return call.context.Fail("decode(): the text is not in that scheme");
  }
  return Datum::Bytes(call.context.Copy(bytes));
}

Datum Quote(const Call& call) {
  TextBuilder text;
  AppendGoQuoted(call.self.text(), text);
  return text.Finish(call.context);
}

Datum Unquote(const Call& call) {
  const auto refusal = [&] {
    return call.context.Fail(Quoted(call.self.text()), " is not a quoted string");
  };
  std::string_view text = call.self.text();
  if (text.size() < 2 || text.front() != text.back() || text.find_first_of("\"`'") != 0)
    return refusal();
  const char quote = text[0];
  text = text.substr(1, text.size() - 2);
  TextBuilder plain;
  while (!text.empty()) {
    if (text[0] == quote || (text[0] == '\n' && quote != '`')) return refusal();
    if (text[0] == '\\' && quote != '`') {
      if (!TakeGoEscape(text, quote, plain)) return refusal();
    } else {
      plain.Append(text[0]);
      text.remove_prefix(1);
    }
    if (quote == '\'' && !text.empty() && StartsCharacter(text[0])) return refusal();
  }
  return plain.Finish(call.context);
}

Datum EscapeUrlQuery(const Call& call) {
  TextBuilder text;
  for (const char byte : call.self.text()) {
    const auto code = static_cast<uint8_t>(byte);
    if (absl::ascii_isalnum(code) ||
        std::string_view("-_.~ ").find(byte) != std::string_view::npos) {
      text.Append(byte == ' ' ? '+' : byte);
    } else {
      text.Append(absl::AsciiStrToUpper(Concat("%", absl::Hex(code, absl::kZeroPad2))));
    }
  }
  return text.Finish(call.context);
}

Datum UnescapeUrlQuery(const Call& call) {
  TextBuilder plain;
  for (std::string_view text = call.self.text(); !text.empty(); text.remove_prefix(1)) {
    if (text[0] != '%') {
      plain.Append(text[0] == '+' ? ' ' : text[0]);
      continue;
    }
    std::string byte;
    if (text.size() < 3 || !Decoded(Scheme::kHex, text.substr(1, 2), byte)) {
      return call.context.Fail(Quoted(text.substr(0, 3)), " is not a URL escape");
    }
    plain.Append(byte);
    text.remove_prefix(2);
  }
  return plain.Finish(call.context);
}

Datum Format(const Call& call) {
  TextBuilder text;
  AppendFormatted(call.self.text(), call.arguments, text);
  return text.Finish(call.context);
}

Datum ReadJson(const Call& call) {
  std::string_view text = call.context.Copy(call.self.text());  // for the padding
  const Numbers numbers =
      call.flag(0, call.context.safe()) ? Numbers::kAsSpelled : Numbers::kDoubles;
  const size_t before = call.context.arena->bytes();
  const Datum value = ParseJson(TakeJsonValue(text), numbers, *call.context.arena);
  call.context.Charge(call.context.arena->bytes() - before);
  return value;
}

Datum FormatJson(const Call& call) {
  JsonStyle style{.escape_html = call.flag(2, true)};
  if (!call.flag(1, false)) style.indent = call.text(0, "    ");
  TextBuilder json;
  if (!WriteJson(call.self, style, json.buffer()))
    return call.context.Fail("JSON has no NaN or infinity");
  return json.Finish(call.context, Type::kBytes);
}

Datum ExpectDelimiter(Context& context, Datum value) {
  WEIR_EVALUATE(text, ExpectText(context, value));
  return IsCsvDelimiter(text.text()) ? text : context.Fail("the delimiter must be one character");
}

Datum ReadCsv(const Call& call) {
  return ParseCsv(call.context, call.self.text(), {call.text(1, ","), call.flag(2, false)},
                  call.flag(0, true));
}

constexpr Parameter kScheme{"scheme", ExpectScheme};

constexpr auto kEncodingMethods = std::to_array<Builtin>({
    {"encode", kTexts, {kScheme}, Encode},
    {"decode", kTexts, {kScheme}, Decode},
    {"quote", kTexts, {}, Quote},
    {"unquote", kTexts, {}, Unquote},
    {"escape_url_query", kTexts, {}, EscapeUrlQuery},
    {"unescape_url_query", kTexts, {}, UnescapeUrlQuery},
    {"format", kTexts, {AnyValue("values")}, Format, Builtin::kVariadic},
    {"parse_json", kTexts, {BoolValue("use_number").Optional()}, ReadJson},
    {"format_json",
     kAnything,
     {TextValue("indent").Optional(), BoolValue("no_indent").Optional(),
      BoolValue("escape_html").Optional()},
     FormatJson},
    {"parse_csv",
     kTexts,
     {BoolValue("parse_header_row").Optional(), Parameter{"delimiter", ExpectDelimiter}.Optional(),
      BoolValue("lazy_quotes").Optional()},
     ReadCsv},
});

}  // namespace

std::span<const Builtin> EncodingMethods() { return kEncodingMethods; }

}  // namespace weir::bloblang
