#pragma once

#include <cstdint>

#include "engine/bloblang/context.h"
#include "engine/bloblang/datum.h"

namespace weir::bloblang {

enum class Operator : uint8_t {
  kMultiply,
  kDivide,
  kRemainder,
  kCoalesce,
  kAdd,
  kSubtract,
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kAnd,
  kOr,
};

/// For the operators that need both sides: not `|`, `&&` and `||`. The sides may be failures.
Datum Apply(Context& context, Operator op, Datum left, Datum right);

/// What `!` gives.
Datum Negate(Context& context, Datum value);

/// An operand of `&&` or `||` as a boolean, or a failure.
Datum Truth(Context& context, Datum value);

/// Whether `|` passes over it.
inline bool IsVacant(Datum value) {
  return value.is(Type::kNull) || value.type() >= Type::kDeleted;
}

/// Equality as `contains`, `find` and `match` mean it, and `==` inside containers.
bool Equivalent(Context& context, Datum left, Datum right);

/// A number as kInt or kDouble.
Datum Calculable(Datum number);
double ToDouble(Datum number);
/// A number without its fraction. One that is too large is the nearest that fits.
int64_t ToInteger(Datum number);

/// The number that `text` spells in the context's style, a failure if that is ambiguous, and
/// otherwise `text`.
Datum SpelledNumber(Context& context, Datum text);

/// `value` as kInt or kDouble, or a failure. In a group spec, it may be text.
Datum ExpectNumber(Context& context, Datum value);

}  // namespace weir::bloblang
