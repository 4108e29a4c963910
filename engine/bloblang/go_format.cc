#include "engine/bloblang/go_format.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "engine/bloblang/json.h"
#include "engine/bloblang/time_layout.h"
#include "engine/common/text.h"
#include "engine/decode/json_scalars.h"

namespace weir::bloblang {
namespace {

struct Verb {
  bool has(char flag) const { return flags.find(flag) != std::string_view::npos; }
  bool is(std::string_view letters) const { return letters.find(letter) != std::string_view::npos; }

  std::string_view flags;
  size_t width = 0;
  std::optional<size_t> precision;
  char letter = 'v';
};

size_t TakeCount(std::string_view& format) {
  constexpr size_t kLargest = 1'000'000;
  size_t count = 0;
  for (; !format.empty() && IsDigit(format[0]); format.remove_prefix(1)) {
    count = std::min(kLargest, count * 10 + static_cast<size_t>(format[0] - '0'));
  }
  return count;
}

std::string_view GoTypeName(Type type) {
  static constexpr std::array<std::string_view, 10> kGoNames{
      "<nil>",  "bool",    "int64",     "float64",        "json.Number",
      "string", "[]uint8", "time.Time", "[]interface {}", "map[string]interface {}"};
  return kGoNames[type > Type::kObject ? 0 : static_cast<size_t>(type)];
}

class GoPrinter {
 public:
  explicit GoPrinter(TextBuilder& out) : out_(out) {}

  void Print(const Verb& verb, Datum value) {
    if (verb.letter == 'T') return Pad(verb, "", GoTypeName(value.type()));
    if (!PrintIfSuited(verb, value)) {
      out_.Append(Concat("%!", std::string(1, verb.letter), "("));
      PrintWithType(value);
      out_.Append(')');
    }
  }

  void PrintWithType(Datum value) {
    if (!value.in(kAbsent | TypesOf(Type::kNull)))
      out_.Append(Concat(GoTypeName(value.type()), "="));
    Print({}, value);
  }

 private:
  bool PrintIfSuited(const Verb& verb, Datum value) {
    switch (value.type()) {
      case Type::kBool:
        if (verb.is("vt")) Pad(verb, "", value.as_bool() ? "true" : "false");
        return verb.is("vt");
      case Type::kInt:
        return Integer(verb, value.as_int());
      case Type::kDouble:
        return Float(verb, value.as_double());
      case Type::kBytes:
        return Text(verb.is("v") ? Verb{.letter = 'd'} : verb, value.text()) ||
               Container(verb, value);
      case Type::kString:
      case Type::kNumberText:
        return Text(verb, value.text());
      case Type::kTimestamp: {
        constexpr std::string_view kLayout = "2006-01-02 15:04:05.999999999 -0700 MST";
        static const TimePieces pieces = CutLayout(kLayout, TimeNotation::kGo);
        TextBuilder text;
        AppendTime(value.time(), pieces, text);
        return Text(verb, text.view());
      }
      case Type::kArray:
      case Type::kObject:
        return Container(verb, value);
      default:
        if (verb.is("v")) Pad(verb, "", "<nil>");
        return verb.is("v");
    }
  }

  bool Container(const Verb& verb, Datum value) {
    GuardStack();
    out_.Append(value.is(Type::kObject) ? "map[" : "[");
    for (size_t at = 0; at < value.size(); ++at) {
      if (at > 0) out_.Append(' ');
      if (value.is(Type::kObject)) {
        Print(verb, Datum::String(value.members()[at].name));
        out_.Append(':');
        Print(verb, value.members()[at].value);
      } else {
        Print(verb, value.is(Type::kArray) ? value.items()[at]
                                           : Datum::Int(static_cast<uint8_t>(value.text()[at])));
      }
    }
    out_.Append(']');
    return true;
  }

  bool Text(const Verb& verb, std::string_view text) {
    if (!verb.is("vsqxX")) return false;
    if (verb.precision) {
      std::string_view rest = text;
      for (size_t count = 0; count < *verb.precision && !rest.empty(); ++count) TakeCodePoint(rest);
      text.remove_suffix(rest.size());
    }
    if (verb.is("xX")) {
      Pad(verb, "", Cased(verb, absl::BytesToHexString(Absl(text))));
    } else if (verb.is("q")) {
      TextBuilder quoted;
      AppendGoQuoted(text, quoted);
      Pad(verb, "", quoted.view());
    } else {
      Pad(verb, "", text);
    }
    return true;
  }

  bool Integer(const Verb& verb, int64_t value) {
    if (verb.is("c")) {
      TextBuilder character;
      character.AppendCodePoint(value >= 0 && value <= 0x10FFFF ? static_cast<int32_t>(value) : -1);
      Pad(verb, "", character.view());
      return true;
    }
    const size_t kind = std::string_view("vdxXob").find(verb.letter);
    if (kind == std::string_view::npos) return false;
    const auto bits = static_cast<uint64_t>(value);
    std::array<char, 64> text{};
    std::string digits(text.data(),
                       std::to_chars(text.begin(), text.end(), value < 0 ? 0 - bits : bits,
                                     std::array{10, 10, 16, 16, 8, 2}[kind])
                           .ptr);
    digits.insert(0, std::max(verb.precision.value_or(0), digits.size()) - digits.size(), '0');
    const char* const base = verb.has('#') ? std::array{"", "", "0x", "0X", "0", "0b"}[kind] : "";
    Pad(verb, Concat(Sign(verb, value < 0), base), Cased(verb, digits));
    return true;
  }

  bool Float(const Verb& verb, double value) {
    if (!verb.is("vgGeEfF")) return false;
    const double size = std::abs(value);
    const auto precision = static_cast<int>(verb.precision.value_or(6));
    std::string digits;
    if (!std::isfinite(value) || (verb.is("vgG") && !verb.precision)) {
      TextBuilder shortest;
      AppendText(Datum::Double(std::isfinite(value) ? size : value), shortest.buffer());
      digits = shortest.view();
    } else if (verb.is("fF")) {
      digits = absl::StrFormat("%.*f", precision, size);
    } else {
      digits = verb.is("eE") ? absl::StrFormat("%.*e", precision, size)
                             : absl::StrFormat("%.*g", precision, size);
    }
    Pad(verb, std::isfinite(value) ? Sign(verb, std::signbit(value)) : "", Cased(verb, digits));
    return true;
  }

  static std::string Cased(const Verb& verb, const std::string& text) {
    return verb.is("XEG") ? absl::AsciiStrToUpper(text) : text;
  }

  static std::string_view Sign(const Verb& verb, bool negative) {
    if (negative) return "-";
    if (verb.has('+') && verb.letter != 'v') return "+";
    return verb.has(' ') ? " " : "";
  }

  void Pad(const Verb& verb, std::string_view sign, std::string_view text) {
    size_t missing = verb.width - std::min(verb.width, sign.size());
    for (std::string_view rest = text; missing > 0 && !rest.empty(); --missing) TakeCodePoint(rest);
    if (missing == 0 && sign.empty()) return out_.Append(text);
    if (!verb.has('-') && !verb.has('0')) out_.Append(std::string(missing, ' '));
    out_.Append(sign);
    if (!verb.has('-') && verb.has('0')) out_.Append(std::string(missing, '0'));
    out_.Append(text);
    if (verb.has('-')) out_.Append(std::string(missing, ' '));
  }

  TextBuilder& out_;
};

// Removes all of a verb but its letter. `%[2]v` sets `chosen`.
Verb TakeVerb(std::string_view& format, size_t& chosen) {
  Verb verb;
  verb.flags = format.substr(0, format.find_first_not_of("+-# 0"));
  format.remove_prefix(verb.flags.size());
  verb.width = TakeCount(format);
  if (format.starts_with('.')) {
    format.remove_prefix(1);
    verb.precision = TakeCount(format);
  }
  if (format.starts_with('[')) {
    format.remove_prefix(1);
    chosen = TakeCount(format);
    if (format.starts_with(']')) format.remove_prefix(1);
  }
  return verb;
}

}  // namespace

void AppendFormatted(std::string_view format, std::span<const Datum> values, TextBuilder& out) {
  GoPrinter printer(out);
  size_t next = 0;
  bool reordered = false;
  for (size_t sign = 0; (sign = format.find('%')) != std::string_view::npos;
       format.remove_prefix(1)) {
    out.Append(format.substr(0, sign));
    format.remove_prefix(sign + 1);
    size_t chosen = 0;
    Verb verb = TakeVerb(format, chosen);
    if (format.empty()) {
      out.Append("%!(NOVERB)");
      break;
    }
    verb.letter = format[0];
    if (chosen > 0) next = chosen - 1;
    reordered = reordered || chosen > 0;
    if (verb.letter == '%') {
      out.Append('%');
    } else if (next >= values.size()) {
      out.Append(Concat("%!", format.substr(0, 1), chosen > 0 ? "(BADINDEX)" : "(MISSING)"));
    } else {
      printer.Print(verb, values[next++]);
    }
  }
  out.Append(format);
  if (reordered || next >= values.size()) return;
  for (size_t at = next; at < values.size(); ++at) {
    out.Append(at == next ? "%!(EXTRA " : ", ");
    printer.PrintWithType(values[at]);
  }
  out.Append(')');
}

void AppendGoQuoted(std::string_view text, TextBuilder& out) {
  constexpr std::u32string_view kNamed = U"\a\b\f\n\r\t\v\\\"";
  constexpr std::string_view kNames = "abfnrtv\\\"";
  out.Append('"');
  while (!text.empty()) {
    const auto first_byte = static_cast<uint8_t>(text[0]);
    const int32_t code = TakeCodePoint(text);
    const utf8proc_category_t category = utf8proc_category(code);
    if (const size_t named = kNamed.find(static_cast<char32_t>(code));
        named != std::string_view::npos) {
      out.Append('\\');
      out.Append(kNames[named]);
    } else if (code == ' ' ||
               (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_SO)) {
      out.AppendCodePoint(code);
    } else if (code < 0x80) {
      out.Append(absl::StrFormat("\\x%02x", first_byte));
    } else {
      out.Append(code <= 0xFFFF ? absl::StrFormat("\\u%04x", code)
                                : absl::StrFormat("\\U%08x", code));
    }
  }
  out.Append('"');
}

}  // namespace weir::bloblang
