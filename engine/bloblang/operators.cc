#include "engine/bloblang/operators.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <compare>

#include "aggregators/json_text.h"
#include "engine/bloblang/json.h"

namespace weir::bloblang {
namespace {

constexpr Types kTextual = kTexts | kTimestamps;

// Short texts are the usual ones, and need no call.
bool SameText(std::string_view left, std::string_view right) {
  if (left.size() != right.size()) return false;
  if (left.empty() || left.size() > 4) return left == right;
  const size_t last = left.size() - 1;
  const auto differs = [&](size_t at) { return left[at] ^ right[at]; };
  return (differs(0) | differs(last / 2) | differs(left.size() / 2) | differs(last)) == 0;
}

Value ExactValue(Context& context, Datum number) {
  if (number.is(Type::kInt)) return Value::Int(number.as_int());
  if (number.is(Type::kDouble)) return Value::Number(number.as_double());
  return JsonNumber(number.text(), *context.arena);
}

std::partial_ordering OrderNumbers(Context& context, Datum left, Datum right) {
  const Datum first = Calculable(left);
  const Datum second = Calculable(right);
  if (first.is(Type::kInt) && second.is(Type::kInt)) return first.as_int() <=> second.as_int();
  const std::partial_ordering order = ToDouble(first) <=> ToDouble(second);
  if (!context.safe() || !std::is_eq(order)) return order;
  // Events' integers keep all of their digits.
  return Compare(ExactValue(context, left), ExactValue(context, right)) <=> 0;
}

// In a group spec, text that meets a number is read as one.
void ReadTextBesideNumber(Context& context, Datum& left, Datum& right) {
  if (!context.safe()) return;
  if (left.in(kNumbers) && right.in(kTexts)) right = SpelledNumber(context, right);
  if (right.in(kNumbers) && left.in(kTexts)) left = SpelledNumber(context, left);
}

// CSV has no other way to write two numbers.
void ReadTwoCells(Context& context, Datum& left, Datum& right) {
  if (context.number_style == NumberStyle::kPlain || !left.in(kTexts) || !right.in(kTexts)) return;
  const Datum first = SpelledNumber(context, left);
  if (first.in(kTexts)) return;
  const Datum second = SpelledNumber(context, right);
  if (second.in(kTexts)) return;
  left = first;
  right = second;
}

Datum Mismatch(Context& context, Datum left, Datum right, Types expected, Type on_null) {
  if (left.is(Type::kError)) return left;
  if (right.is(Type::kError)) return right;
  const auto is_null = [](Datum value) { return value.is(Type::kNull) || value.failed_on_null(); };
  if (context.safe() && (is_null(left) || is_null(right))) return NullFailure(on_null);
  if (right.in(kNumbers) || !left.in(expected)) {
    return context.WrongType(left, right.in(kNumbers) ? kNumbers : expected);
  }
  return context.WrongType(right, left.in(kNumbers) ? kNumbers : kTexts);
}

Datum Equal(Context& context, Datum left, Datum right) {
  left = Settled(left);
  right = Settled(right);
  ReadTextBesideNumber(context, left, right);
  if (left.failed()) return left;
  if (right.failed()) return right;
  if (left.in(kNumbers) && right.in(kNumbers)) {
    return Datum::Bool(std::is_eq(OrderNumbers(context, left, right)));
  }
  return Datum::Bool(Equivalent(context, left, right));
}

Datum Order(Context& context, Operator op, Datum left, Datum right) {
  if (!left.in(kNumbers) || !right.in(kNumbers)) {
    ReadTwoCells(context, left, right);
    ReadTextBesideNumber(context, left, right);
  }
  std::partial_ordering order = std::partial_ordering::unordered;
  if (left.in(kNumbers) && right.in(kNumbers)) {
    order = OrderNumbers(context, left, right);
  } else if (left.in(kTextual) && right.in(kTextual)) {
    order = ToText(context, left) <=> ToText(context, right);
  } else {
    return Mismatch(context, left, right, kNumbers | kTexts, Type::kUntrue);
  }
  switch (op) {
    case Operator::kLess:
      return Datum::Bool(std::is_lt(order));
    case Operator::kLessOrEqual:
      return Datum::Bool(std::is_lteq(order));
    case Operator::kGreater:
      return Datum::Bool(std::is_gt(order));
    default:
      return Datum::Bool(std::is_gteq(order));
  }
}

Datum DivisionByZero(Context& context) {
  return context.zero_divisor_is_null ? NullFailure(Type::kUnknown)
                                      : context.Fail("attempted to divide by zero");
}

// True if the result wrapped.
bool CalculateIntegers(Operator op, int64_t left, int64_t right, int64_t& result) {
  if (op == Operator::kAdd) return __builtin_add_overflow(left, right, &result);
  if (op == Operator::kSubtract) return __builtin_sub_overflow(left, right, &result);
  return __builtin_mul_overflow(left, right, &result);
}

Datum CalculateNumbers(Context& context, Operator op, Datum left, Datum right) {
  if (op == Operator::kRemainder) {
    const int64_t divisor = ToInteger(right);
    if (divisor == 0) return DivisionByZero(context);
    return Datum::Int(divisor == -1 ? 0 : ToInteger(left) % divisor);
  }
  if (op != Operator::kDivide && left.is(Type::kInt) && right.is(Type::kInt)) {
    int64_t result = 0;
    const bool wrapped = CalculateIntegers(op, left.as_int(), right.as_int(), result);
    if (!wrapped || !context.safe()) return Datum::Int(result);
  }
  const double first = ToDouble(left);
  const double second = ToDouble(right);
  switch (op) {
    case Operator::kAdd:
      return Datum::Double(first + second);
    case Operator::kSubtract:
      return Datum::Double(first - second);
    case Operator::kMultiply:
      return Datum::Double(first * second);
    default:
      return second == 0 ? DivisionByZero(context) : Datum::Double(first / second);
  }
}

Datum Join(Context& context, std::string_view left, std::string_view right) {
  GuardTextSize(left.size() + right.size());
  const std::span<char> joined = context.Allocate<char>(left.size() + right.size());
  right.copy(joined.data() + left.copy(joined.data(), left.size()), right.size());
  return Datum::String({joined.data(), joined.size()});
}

Datum Calculate(Context& context, Operator op, Datum left, Datum right) {
  if (!left.in(kNumbers) || !right.in(kNumbers)) {
    const bool adds = op == Operator::kAdd;
    ReadTwoCells(context, left, right);
    if (left.in(kTexts) && right.in(kTexts)) {
      if (adds) return Join(context, left.text(), right.text());
      if (context.safe()) left = SpelledNumber(context, left);
    }
    ReadTextBesideNumber(context, left, right);
    if (!left.in(kNumbers) || !right.in(kNumbers)) {
      return Mismatch(context, left, right, adds ? kNumbers | kTexts : kNumbers, Type::kUnknown);
    }
  }
  return CalculateNumbers(context, op, Calculable(left), Calculable(right));
}

bool EquivalentObjects(Context& context, Datum left, Datum right) {
  return std::ranges::all_of(left.members(), [&](const Member& member) {
    const Datum* const other = right.Find(member.name);
    if (other == nullptr) return !context.safe() && member.value.is(Type::kNull);
    return Equivalent(context, member.value, *other);
  });
}

}  // namespace

Datum Apply(Context& context, Operator op, Datum left, Datum right) {
  if (op < Operator::kEqual) return Calculate(context, op, left, right);
  if (op > Operator::kNotEqual) return Order(context, op, left, right);
  if (left.in(kTexts) && right.in(kTexts)) {
    return Datum::Bool(SameText(left.text(), right.text()) == (op == Operator::kEqual));
  }
  WEIR_EVALUATE(equal, Equal(context, left, right));
  return Datum::Bool(equal.as_bool() == (op == Operator::kEqual));
}

Datum Negate(Context& context, Datum value) {
  if (value.is(Type::kBool)) return Datum::Bool(!value.as_bool());
  if (value.failed_on_null()) return Datum::Bool(true);
  if (context.safe() && value.is(Type::kNull)) return NullFailure(Type::kUntrue);
  return context.WrongType(value, kBools);
}

Datum Truth(Context& context, Datum value) {
  if (value.is(Type::kBool)) return value;
  if (value.in(kNumbers)) return Datum::Bool(ToDouble(value) != 0);
  const Datum failure = context.WrongType(value, kBools);
  return failure.failed_on_null() ? Datum::Bool(false) : failure;
}

bool Equivalent(Context& context, Datum left, Datum right) {
  if (left.in(kTextual) && right.in(kTextual))
    return ToText(context, left) == ToText(context, right);
  ReadTextBesideNumber(context, left, right);
  if (right.in(kNumbers)) {
    if (left.is(Type::kBool)) return left.as_bool() == (ToDouble(right) != 0);
    if (!left.in(kNumbers)) return false;
    return context.safe() ? std::is_eq(OrderNumbers(context, left, right))
                          : ToDouble(left) == ToDouble(right);
  }
  if (left.type() != right.type() || left.size() != right.size()) return false;
  if (!left.in(kArrays | kObjects)) return left.as_bool() == right.as_bool();
  GuardStack();
  if (left.is(Type::kObject)) return EquivalentObjects(context, left, right);
  return std::ranges::equal(left.items(), right.items(), [&](Datum first, Datum second) {
    return Equivalent(context, first, second);
  });
}

Datum Calculable(Datum number) {
  if (!number.is(Type::kNumberText)) return number;
  const std::string_view text = number.text();
  int64_t whole = 0;
  if (ReadDigits(text, whole)) return Datum::Int(whole);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), whole);
  if (error == std::errc() && end == text.data() + text.size()) return Datum::Int(whole);
  return Datum::Double(Value::Text(Kind::kNumberText, text).ToDouble());
}

double ToDouble(Datum number) {
  number = Calculable(number);
  return number.is(Type::kInt) ? static_cast<double>(number.as_int()) : number.as_double();
}

int64_t ToInteger(Datum number) {
  number = Calculable(number);
  if (number.is(Type::kInt)) return number.as_int();
  const double value = number.as_double();
  if (value >= 0x1p63) return INT64_MAX;
  return value >= -0x1p63 ? static_cast<int64_t>(value) : INT64_MIN;
}

Datum SpelledNumber(Context& context, Datum text) {
  Value number;
  switch (ReadNumber(text.text(), context.number_style, *context.arena, number)) {
    case NumberReading::kNumber:
      return FromCell(number, *context.arena);
    case NumberReading::kAmbiguous:
      return context.Fail(
          Quoted(text.text()),
          " could be read two ways; say which mark is the decimal one with --decimal");
    default:
      return text;
  }
}

Datum ExpectNumber(Context& context, Datum value) {
  if (context.safe() && value.in(kTexts)) value = SpelledNumber(context, value);
  return value.in(kNumbers) ? Calculable(value) : context.WrongType(value, kNumbers);
}

}  // namespace weir::bloblang
