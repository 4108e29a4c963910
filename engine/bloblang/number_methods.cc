#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "engine/bloblang/builtins.h"
#include "engine/bloblang/json.h"
#include "fast_float/fast_float.h"

namespace weir::bloblang {
namespace {

Datum ToFloat(Context& context, Datum value) {
  if (value.in(kTexts) && !context.safe()) {
    std::string_view text = value.text();
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    double number = 0;
    const auto [end, error] =
        fast_float::from_chars(text.data(), text.data() + text.size(), number);
    const bool overflowed =
        std::isinf(number) && text.find_first_of("iI") == std::string_view::npos;
    if (error == std::errc() && end == text.data() + text.size() && !overflowed) {
      return Datum::Double(number);
    }
  }
  WEIR_EVALUATE(number, ExpectNumber(context, value));
  // In a group spec, integers keep their digits.
  return context.safe() ? number : Datum::Double(ToDouble(number));
}

Datum Number(const Call& call) {
  const Datum value = ToFloat(call.context, call.Receiver());
  return value.failed() && call.given(0) ? call[0] : value;
}

// Go's integer literals: 0x, 0b, 0o or a leading 0 set the base, and underscores part the digits.
std::optional<int64_t> ParseGoInteger(std::string_view text) {
  std::string digits(text.starts_with('-') ? "-" : "");
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  int base = 10;
  if (text.size() > 1 && text[0] == '0') {
    const size_t marked =
        std::string_view("xbo").find(absl::ascii_tolower(static_cast<uint8_t>(text[1])));
    base = marked == std::string_view::npos ? 8 : std::array{16, 2, 8}[marked];
    text.remove_prefix(marked == std::string_view::npos ? 1 : 2);
  }
  if (text.starts_with('-') || text.ends_with('_') || (base == 10 && text.starts_with('_')) ||
      text.find("__") != std::string_view::npos) {
    return std::nullopt;
  }
  std::erase(digits.append(text), '_');
  int64_t value = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  return error == std::errc() && end == digits.data() + digits.size() ? std::optional(value)
                                                                      : std::nullopt;
}

Datum IntegerIfItFits(double value) {
  return value >= -0x1p63 && value < 0x1p63 ? Datum::Int(static_cast<int64_t>(value))
                                            : Datum::Double(value);
}

Datum Int64(const Call& call) {
  Datum number = Calculable(call.self);
  if (call.self.in(kTexts)) {
    if (const std::optional<int64_t> value = ParseGoInteger(call.self.text()))
      return Datum::Int(*value);
  } else if (call.self.is(Type::kDouble) && std::trunc(number.as_double()) == number.as_double()) {
    number = IntegerIfItFits(number.as_double());
  }
  if (number.is(Type::kInt)) return number;
  return call.context.Fail("int64(): ", ToText(call.context, call.self),
                           " is not a 64-bit integer");
}

Datum Rounded(Datum number, double (*round)(double)) {
  return number.is(Type::kInt) ? number : IntegerIfItFits(round(number.as_double()));
}

Datum Abs(const Call& call) {
  if (call.self.is(Type::kDouble)) return Datum::Double(std::abs(call.self.as_double()));
  const auto bits = static_cast<uint64_t>(call.self.as_int());
  return Datum::Int(call.self.as_int() < 0 ? 0 - bits : bits);
}

Datum Sum(const Call& call) {
  if (!call.self.is(Type::kArray)) return call.self;
  double sum = 0;
  for (const Datum item : call.self.items()) {
    WEIR_EVALUATE(number, ExpectNumber(call.context, item));
    sum += ToDouble(number);
  }
  return Datum::Double(sum);
}

template <bool kGreatest>
Datum Extreme(const Call& call) {
  std::optional<double> best;
  for (const Datum item : call.self.items()) {
    WEIR_EVALUATE(number, ExpectNumber(call.context, item));
    const double value = ToDouble(number);
    if (!best || (kGreatest ? value > *best : value < *best)) best = value;
  }
  return best ? Datum::Double(*best) : call.context.Fail("the array is empty");
}

constexpr auto kNumberMethods = std::to_array<Builtin>({
    {"number", kNoReceiver, {NumberValue("default").Optional()}, Number},
    {"float64", kAnything, {}, [](const Call& call) { return ToFloat(call.context, call.self); }},
    {"int64", kNumbers | kTexts, {}, Int64},
    {"round", kNumbers, {}, [](const Call& call) { return Rounded(call.self, round); }},
    {"floor", kNumbers, {}, [](const Call& call) { return Rounded(call.self, floor); }},
    {"ceil", kNumbers, {}, [](const Call& call) { return Rounded(call.self, ceil); }},
    {"abs", kNumbers, {}, Abs},
    {"pow",
     kNumbers,
     {NumberValue("exponent")},
     [](const Call& call) {
       return Datum::Double(std::pow(ToDouble(call.self), ToDouble(call[0])));
     }},
    {"log",
     kNumbers,
     {},
     [](const Call& call) { return Datum::Double(std::log(ToDouble(call.self))); }},
    {"log10",
     kNumbers,
     {},
     [](const Call& call) { return Datum::Double(std::log10(ToDouble(call.self))); }},
    {"sum", kNumbers | kArrays, {}, Sum},
    {"min", kArrays, {}, Extreme<false>},
    {"max", kArrays, {}, Extreme<true>},
});

}  // namespace

std::span<const Builtin> NumberMethods() { return kNumberMethods; }

}  // namespace weir::bloblang
