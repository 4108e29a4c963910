#include "aggregators/number.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "fast_float/fast_float.h"

namespace weir {
namespace {

// A whole number that is spelled with an exponent is written out up to this many digits.
constexpr int64_t kLongestExpansion = 40;

// An unsigned number, taken apart.
struct Spelling {
  std::string_view whole;
  std::string_view fraction;
  int64_t exponent = 0;
  bool has_exponent = false;
};

std::string_view TakeDigits(std::string_view& text) {
  size_t size = 0;
  while (size < text.size() && absl::ascii_isdigit(static_cast<unsigned char>(text[size]))) ++size;
  const std::string_view digits = text.substr(0, size);
  text.remove_prefix(size);
  return digits;
}

bool Take(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

bool TakeSign(std::string_view& text) { return !Take(text, '+') && Take(text, '-'); }

std::optional<Spelling> TakeApart(std::string_view text) {
  Spelling spelling;
  spelling.whole = TakeDigits(text);
  if (Take(text, '.')) spelling.fraction = TakeDigits(text);
  if (spelling.whole.empty() && spelling.fraction.empty()) return std::nullopt;
  if (Take(text, 'e') || Take(text, 'E')) {
    const bool negative = TakeSign(text);
    const std::string_view digits = TakeDigits(text);
    if (digits.empty()) return std::nullopt;
    constexpr int64_t kSaturated = 100'000'000'000'000'000;
    for (const char digit : digits) {
      spelling.exponent = std::min(kSaturated, spelling.exponent * 10 + (digit - '0'));
    }
    if (negative) spelling.exponent = -spelling.exponent;
    spelling.has_exponent = true;
  }
  return text.empty() ? std::optional(spelling) : std::nullopt;
}

double NearestDouble(std::string_view text) {
  double value = 0;
  fast_float::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

// Keeps every digit of a whole number. Anything else is the nearest double, if there is one.
Value ExactValue(bool negative, const Spelling& spelling, double nearest, Arena& arena) {
  std::string digits = std::string(spelling.whole).append(spelling.fraction);
  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.empty()) return Value::Int(0);
  const size_t significant = digits.find_last_not_of('0') + 1;
  const int64_t zeros = spelling.exponent + static_cast<int64_t>(digits.size() - significant) -
                        static_cast<int64_t>(spelling.fraction.size());
  digits.resize(significant);
  const bool expand =
      zeros >= 0 &&
      (!spelling.has_exponent || static_cast<int64_t>(significant) + zeros <= kLongestExpansion);
  if (!expand && std::isfinite(nearest)) return Value::Number(nearest);
  if (negative) digits.insert(0, 1, '-');
  if (expand) {
    digits.append(static_cast<size_t>(zeros), '0');
    int64_t small = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), small).ec == std::errc()) {
      return Value::Int(small);
    }
  } else {
    absl::StrAppend(&digits, "e", zeros);
  }
  return Value::Text(Kind::kNumberText, arena.Copy(digits));
}

bool ReadPlain(bool negative, std::string_view text, Arena& arena, Value& number) {
  const std::optional<Spelling> spelling = TakeApart(text);
  if (!spelling) return false;
  int64_t whole = 0;
  if (spelling->whole.size() == text.size() &&
      std::from_chars(text.data(), text.data() + text.size(), whole).ec == std::errc()) {
    number = Value::Int(negative ? -whole : whole);
    return true;
  }
  const double size = NearestDouble(text);
  const double nearest = negative ? -size : size;
  number = size < 0x1p53 ? Value::Number(nearest) : ExactValue(negative, *spelling, nearest, arena);
  return true;
}

// Respells `1.234,5` as `1234.5`. Thousands marks must stand between groups of three digits.
std::optional<std::string> WithoutMarks(std::string_view text, char thousands, char decimal) {
  std::string plain(TakeDigits(text));
  const bool may_group = !plain.empty() && plain.size() <= 3 && plain[0] != '0';
  while (may_group && Take(text, thousands)) {
    const std::string_view group = TakeDigits(text);
    if (group.size() != 3) return std::nullopt;
    plain.append(group);
  }
  if (Take(text, decimal)) plain.push_back('.');
  if (text.find_first_of(".,") != std::string_view::npos) return std::nullopt;
  return plain.append(text);
}

}  // namespace

NumberReading ReadNumber(std::string_view text, NumberStyle style, Arena& arena, Value& number) {
  while (Take(text, ' ')) continue;
  while (text.ends_with(' ')) text.remove_suffix(1);
  const bool negative = TakeSign(text);
  const auto read = [&](std::string_view plain) {
    return ReadPlain(negative, plain, arena, number) ? NumberReading::kNumber
                                                     : NumberReading::kNotNumber;
  };
  const bool has_comma = text.find(',') != std::string_view::npos;
  if (style == NumberStyle::kPlain || (style == NumberStyle::kPoint && !has_comma)) {
    return read(text);
  }
  std::optional<std::string> plain;
  if (style != NumberStyle::kPoint) plain = WithoutMarks(text, '.', ',');
  if (style == NumberStyle::kEither && plain && !has_comma && plain->size() + 1 == text.size()) {
    return read(*plain) == NumberReading::kNumber ? NumberReading::kAmbiguous
                                                  : NumberReading::kNotNumber;
  }
  if (style != NumberStyle::kComma && !plain) plain = WithoutMarks(text, ',', '.');
  return plain ? read(*plain) : NumberReading::kNotNumber;
}

double Value::TextToDouble() const { return NearestDouble(text()); }

}  // namespace weir
