#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "aggregators/byte_buffer.h"
#include "weir/arena.h"
#include "weir/value.h"

namespace weir {

/// How an input spells the numbers in its text.
enum class NumberStyle : uint8_t {
  /// `1234.5`
  kPlain,
  /// Also `1,234.5`.
  kPoint,
  /// `1234,5` and `1.234,5`.
  kComma,
  /// Both of the above, which leaves `1.234` ambiguous. `1,234` has a decimal comma.
  kEither,
};

enum class NumberReading : uint8_t { kNumber, kNotNumber, kAmbiguous };

/// Reads text that spells a number, with any sign, leading zeros and surrounding spaces. All
/// spellings of a number give equal values. Text that the value needs goes into `arena`.
NumberReading ReadNumber(std::string_view text, NumberStyle style, Arena& arena, Value& number);

namespace number_internal {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t EachByte(uint8_t byte) { return 0x0101010101010101U * byte; }

// Up to 8 characters as digit values, with zeros in front.
inline uint64_t LoadDigits(const char* text, size_t size) {
  return (LoadAs<uint64_t>(text) ^ EachByte('0')) << (64 - 8 * size);
}

inline uint64_t NonDigits(uint64_t digits) {
  return ((digits + EachByte(0x76)) | digits) & EachByte(0x80);
}

inline uint64_t JoinDigits(uint64_t digits) {
  digits = (digits * (10 * 0x100 + 1) >> 8) & 0x00FF00FF00FF00FFU;
  digits = (digits * (100 * 0x10000 + 1) >> 16) & 0x0000FFFF0000FFFFU;
  return digits * (10000 * 0x100000000U + 1) >> 32;
}

}  // namespace number_internal

/// Reads 1 to 16 digits and nothing else, from padded text.
inline bool ReadDigits(std::string_view text, int64_t& result) {
  using namespace number_internal;  // NOLINT(google-build-using-namespace)
  if (text.size() - 1 >= 16) return false;
  const bool wide = text.size() > 8;
  const uint64_t high = wide ? LoadDigits(text.data(), text.size() - 8) : 0;
  const uint64_t low =
      wide ? LoadDigits(text.data() + text.size() - 8, 8) : LoadDigits(text.data(), text.size());
  result = static_cast<int64_t>(JoinDigits(high) * 100'000'000 + JoinDigits(low));
  return (NonDigits(high) | NonDigits(low)) == 0;
}

/// ReadNumber in the plain style, for the commonest spellings in padded text. False says only that
/// ReadNumber must decide.
inline bool ReadCommonNumber(std::string_view text, Value& number) {
  using namespace number_internal;  // NOLINT(google-build-using-namespace)
  if (text.empty()) return false;
  const bool negative = text[0] == '-';
  const int64_t sign = negative ? -1 : 1;
  text.remove_prefix(negative ? 1 : 0);
  if (text.size() - 1 >= 8) {
    int64_t whole = 0;
    if (!ReadDigits(text, whole)) return false;
    number = Value::Int(sign * whole);
    return true;
  }
  const uint64_t digits = LoadDigits(text.data(), text.size());
  const uint64_t others = NonDigits(digits);
  if (others == 0) {
    number = Value::Int(sign * static_cast<int64_t>(JoinDigits(digits)));
    return true;
  }
  const int point = std::countr_zero(others) - 7;
  if ((others & (others - 1)) != 0 || (digits >> point & 0xFF) != ('.' ^ '0') || point == 56) {
    return false;
  }
  const uint64_t whole = digits & ((uint64_t{1} << point) - 1);
  const uint64_t fraction = digits & (~uint64_t{0xFF} << point);
  // Both sides of the division are exact, so the quotient is correctly rounded.
  static constexpr std::array kScale{1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1};
  const auto scaled = sign * static_cast<int64_t>(JoinDigits(whole << 8 | fraction));
  const double value = static_cast<double>(scaled) / kScale[static_cast<size_t>(point) / 8];
  number = fraction == 0 ? Value::Int(static_cast<int64_t>(value))
                         : Value::FromBits(Kind::kDouble, std::bit_cast<uint64_t>(value));
  return true;
}

/// The number that padded text spells beyond doubt, or else the value as it is.
inline Value NumberIfSpelled(Value value, NumberStyle style, Arena& arena) {
  if (value.kind() != Kind::kString || value.text().empty() || value.text()[0] > '9') return value;
  Value number;
  const bool has_point = style == NumberStyle::kPlain || style == NumberStyle::kPoint;
  if (has_point && ReadCommonNumber(value.text(), number)) return number;
  Value rare;
  return ReadNumber(value.text(), style, arena, rare) == NumberReading::kNumber ? rare : value;
}

/// The value of a valid JSON number in padded text.
inline Value JsonNumber(std::string_view spelled, Arena& arena) {
  Value number;
  if (ReadCommonNumber(spelled, number)) return number;
  Value rare;
  ReadNumber(spelled, NumberStyle::kPlain, arena, rare);
  return rare;
}

}  // namespace weir
