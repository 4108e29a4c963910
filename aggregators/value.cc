#include "weir/value.h"

#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include "weir/arena.h"

namespace weir {
namespace {

template <class T>
int Order(const T& left, const T& right) {
  return static_cast<int>(right < left) - static_cast<int>(left < right);
}

// A number's size, in a form that compares exactly: its digits before the point, then its digits.
std::pair<int64_t, std::string> Magnitude(const Value& number) {
  std::string digits;
  if (number.has_text()) {
    digits = number.text();
  } else if (number.kind() == Kind::kInt) {
    digits = std::to_string(number.as_int());
  } else {
    std::array<char, 320> text{};
    digits.assign(text.data(), std::to_chars(text.data(), text.data() + text.size(),
                                             number.as_double(), std::chars_format::fixed, 0)
                                   .ptr);
  }
  if (digits.starts_with('-')) digits.erase(0, 1);
  int64_t exponent = 0;
  if (const size_t mark = digits.find('e'); mark != std::string::npos) {
    std::from_chars(digits.data() + mark + 1, digits.data() + digits.size(), exponent);
    digits.resize(mark);
  }
  exponent += static_cast<int64_t>(digits.size());
  digits.erase(digits.find_last_not_of('0') + 1);
  return {exponent, digits};
}

int CompareNumbers(const Value& left, const Value& right) {
  if (left.kind() == Kind::kInt && right.kind() == Kind::kInt) {
    return Order(left.as_int(), right.as_int());
  }
  const double nearest = left.ToDouble();
  if (const int order = Order(nearest, right.ToDouble()); order != 0) return order;
  if (std::abs(nearest) < 0x1p53 || left == right) return 0;
  // Two whole numbers that round to one double.
  return (nearest < 0 ? -1 : 1) * Order(Magnitude(left), Magnitude(right));
}

}  // namespace

Value Value::NotFinite(double value) {
  static constexpr std::array<char, 8 + kPadding> kText{"-1e999"};
  if (std::isnan(value)) return Null();
  return Text(Kind::kNumberText, std::string_view(kText.data()).substr(value < 0 ? 0 : 1));
}

int Compare(const Value& left, const Value& right) {
  if (left.is_number() && right.is_number()) return CompareNumbers(left, right);
  if (left.kind() != right.kind()) return Order(left.kind(), right.kind());
  if (left.has_text()) return left.text().compare(right.text());
  return left.is_null() ? 0 : Order(left.as_bool(), right.as_bool());
}

}  // namespace weir
