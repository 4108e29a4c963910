#include "engine/bloblang/builtins.h"

#include <algorithm>

#include "engine/bloblang/operators.h"
#include "engine/common/advice.h"

namespace weir::bloblang {
namespace {

std::vector<std::span<const Builtin>> Tables(BuiltinKind kind) {
  if (kind == BuiltinKind::kFunction) return {Functions()};
  return {GeneralMethods(), TextMethods(),     NumberMethods(), ArrayMethods(), ObjectMethods(),
          RegexMethods(),   EncodingMethods(), HashMethods(),   TimeMethods()};
}

Datum Expect(Context& context, Datum value, Types types) {
  return value.in(types) ? value : context.WrongType(value, types);
}

// The failure of a call whose receiver or argument will not do.
[[gnu::noinline]] Datum Refusal(Context& context, const Builtin& builtin, Datum failure, bool own) {
  if (failure.failed_on_null()) {
    return NullFailure(builtin.has(Builtin::kPredicate) ? Type::kUntrue : Type::kUnknown);
  }
  return own ? context.Fail(builtin.name, "(): ", failure.text()) : failure;
}

[[gnu::noinline]] Datum RunWithComputedArguments(Context& context, const Invocation& call,
                                                 Datum self) {
  const Builtin& builtin = *call.builtin;
  const std::span<const Invocation::Argument> arguments = call.arguments;
  std::array<Datum, Builtin::kMostParameters> few;
  const std::span<Datum> values = arguments.size() <= few.size()
                                      ? std::span(few).first(arguments.size())
                                      : context.Allocate<Datum>(arguments.size());
  for (size_t at = 0; at < values.size(); ++at) {
    values[at] = arguments[at].literal;
    if (arguments[at].computed == nullptr) continue;
    const Datum given = Settled(arguments[at].computed->Evaluate(context));
    const auto convert = builtin.parameters[builtin.has(Builtin::kVariadic) ? 0 : at].convert;
    values[at] = convert == nullptr || given.failed() ? given : convert(context, given);
    if (values[at].failed()) return Refusal(context, builtin, values[at], !given.failed());
  }
  return builtin.run(Call(context, call, self, values));
}

}  // namespace

Datum ExpectText(Context& context, Datum value) { return Expect(context, value, kTexts); }
Datum ExpectBool(Context& context, Datum value) { return Expect(context, value, kBools); }
Datum ExpectArray(Context& context, Datum value) { return Expect(context, value, kArrays); }

Datum ExpectInteger(Context& context, Datum value) {
  WEIR_EVALUATE(number, ExpectNumber(context, value));
  return Datum::Int(ToInteger(number));
}

Datum ExpectChoice(Context& context, Datum value, std::span<const std::string_view> choices) {
  WEIR_EVALUATE(text, ExpectText(context, value));
  const auto found = std::ranges::find(choices, text.text());
  if (found != choices.end()) return Datum::Int(found - choices.begin());
  return context.Fail(
      NotOneOf(text.text(), std::vector<std::string>(choices.begin(), choices.end())));
}

Datum Invocation::Compute(Context& context) const {
  Datum self;
  if (builtin->receiver != kNoReceiver) {
    self = receiver->Evaluate(context);
    if (!self.in(builtin->receiver) || builtin->receiver == kNumbers) {
      const Datum given = Settled(self);
      self = builtin->receiver == kNumbers ? ExpectNumber(context, given)
                                           : Expect(context, given, builtin->receiver);
      if (self.failed()) return Refusal(context, *builtin, self, !given.failed());
    }
  }
  if (literals.size() == arguments.size())
    return builtin->run(Call(context, *this, self, literals));
  return RunWithComputedArguments(context, *this, self);
}

const Builtin* FindBuiltin(BuiltinKind kind, std::string_view name) {
  for (const std::span<const Builtin> table : Tables(kind)) {
    for (const Builtin& builtin : table) {
      if (builtin.name == name) return &builtin;
    }
  }
  return nullptr;
}

std::vector<std::string> BuiltinNames(BuiltinKind kind) {
  std::vector<std::string> names;
  for (const std::span<const Builtin> table : Tables(kind)) {
    for (const Builtin& builtin : table) names.emplace_back(builtin.name);
  }
  return names;
}

}  // namespace weir::bloblang
