#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weir {

enum class Kind : uint8_t {
  kNull,
  kBool,
  kInt,
  kDouble,
  /// A number as JSON text. In rows, only one that neither int64_t nor double can hold.
  kNumberText,
  /// UTF-8, without quotes or escapes.
  kString,
  /// An array or object as compact JSON text. Members of an event's objects are sorted by name.
  kJson,
};

/// A set of kinds, one bit each.
using Kinds = uint32_t;

template <class... Each>
constexpr Kinds KindsOf(Each... kinds) {
  return ((Kinds{1} << static_cast<unsigned>(kinds)) | ...);
}

inline constexpr Kinds kNumberKinds = KindsOf(Kind::kInt, Kind::kDouble, Kind::kNumberText);

/// One JSON value. It is a view: whoever hands it out says how long its text lives.
/// The accessor that is called must match kind(). All-zero bytes are a missing value.
class Value {
 public:
  /// A missing field, which is null to everything but is_missing().
  constexpr Value() = default;

  static constexpr Value Null() { return {1, Kind::kNull}; }
  static constexpr Value Bool(bool value) { return {value ? 1U : 0U, Kind::kBool}; }
  static constexpr Value Int(int64_t value) { return {static_cast<uint64_t>(value), Kind::kInt}; }
  static Value String(std::string_view text) { return Text(Kind::kString, text); }

  /// A whole number becomes kInt, so that 1.0 and 1 are one value. NaN becomes null, and an
  /// infinity the text 1e999, which JSON can carry.
  static Value Number(double value) {
    if (value >= -0x1p63 && value < 0x1p63) {
      const auto whole = static_cast<int64_t>(value);
      if (static_cast<double>(whole) == value) return Int(whole);
    } else if (value - value != 0) {
      return NotFinite(value);
    }
    return {std::bit_cast<uint64_t>(value), Kind::kDouble};
  }

  /// `kind` is kNumberText, kString or kJson; or kNull, with empty text.
  static Value Text(Kind kind, std::string_view text) {
    return {std::bit_cast<uint64_t>(text.data()), kind, text.size()};
  }

  /// The inverse of bits(), for a kind without text.
  static constexpr Value FromBits(Kind kind, uint64_t bits) { return {bits, kind}; }

  constexpr Kind kind() const { return static_cast<Kind>(size_and_kind_ & 0xFF); }
  constexpr bool is_null() const { return kind() == Kind::kNull; }
  constexpr bool is_missing() const { return (bits_ | size_and_kind_) == 0; }
  constexpr bool is_number() const { return (KindsOf(kind()) & kNumberKinds) != 0; }
  constexpr bool has_text() const { return kind() >= Kind::kNumberText; }

  constexpr bool as_bool() const { return bits_ != 0; }
  constexpr int64_t as_int() const { return static_cast<int64_t>(bits_); }
  constexpr double as_double() const { return std::bit_cast<double>(bits_); }
  constexpr uint64_t bits() const { return bits_; }
  std::string_view text() const { return {std::bit_cast<const char*>(bits_), size_and_kind_ >> 8}; }

  /// The nearest double to a number of any kind.
  double ToDouble() const {
    if (kind() == Kind::kDouble) return as_double();
    return kind() == Kind::kInt ? static_cast<double>(as_int()) : TextToDouble();
  }

  friend bool operator==(const Value& left, const Value& right) {
    if (left.size_and_kind_ != right.size_and_kind_) return false;
    if (left.has_text()) return left.text() == right.text();
    return left.is_null() || left.bits_ == right.bits_;
  }

 private:
  constexpr Value(uint64_t bits, Kind kind, size_t size = 0)
      : bits_(bits), size_and_kind_(size << 8 | static_cast<uint64_t>(kind)) {}

  static Value NotFinite(double value);
  double TextToDouble() const;

  uint64_t bits_ = 0;
  uint64_t size_and_kind_ = 0;
};

/// Negative, zero or positive. Null comes first, then booleans, numbers (by exact value), text
/// (bytewise), and arrays and objects (by their text).
int Compare(const Value& left, const Value& right);

}  // namespace weir
