#include "weir/saved_state.h"

#include <algorithm>
#include <cmath>

namespace weir {
namespace {

// A value starts with a count: its kind, and above that the size of its text or its truth.
constexpr int kKindBits = 3;

bool IsJsonNumber(std::string_view text) {
  const auto skip = [&](std::string_view marks, size_t most) {
    const size_t count = std::min({text.find_first_not_of(marks), text.size(), most});
    text.remove_prefix(count);
    return count > 0;
  };
  const auto digits = [&] { return skip("0123456789", SIZE_MAX); };
  skip("-", 1);
  if (!digits() || (skip(".", 1) && !digits())) return false;
  if (!skip("e", 1)) return text.empty();
  skip("+-", 1);
  return digits() && text.empty();
}

}  // namespace

void StateWriter::Scalar(const Value& value) {
  const Kind kind = value.kind();
  const uint64_t above = kind == Kind::kBool ? value.bits() : value.text().size();
  Count(above << kKindBits | static_cast<uint64_t>(kind));
  if (value.has_text()) {
    Bytes(value.text());
  } else if (kind == Kind::kInt) {
    Int(value.as_int());
  } else if (kind == Kind::kDouble) {
    Double(value.as_double());
  }
}

void StateWriter::Grow(size_t bytes) {
  capacity_ = std::max({size_ + bytes + 1, 2 * capacity_, size_t{256}});
  auto grown = std::make_unique_for_overwrite<char[]>(capacity_);
  view().copy(grown.get(), size_);
  data_ = std::move(grown);
}

Value StateReader::Scalar() {
  const uint64_t head = Count();
  const uint64_t above = head >> kKindBits;
  const auto kind = static_cast<Kind>(head & ((1U << kKindBits) - 1));
  switch (kind) {
    case Kind::kNull:
      return Value::Null();
    case Kind::kBool:
      return Value::Bool(above != 0);
    case Kind::kInt:
      return Value::Int(Int());
    case Kind::kDouble:
      return Value::Number(Double());
    case Kind::kNumberText:
    case Kind::kString:
    case Kind::kJson: {
      const std::string_view text = Bytes(above);
      const bool sound =
          kind == Kind::kNumberText ? IsJsonNumber(text) : kind == Kind::kString || !text.empty();
      return Check(sound) ? Value::Text(kind, text) : Value::Null();
    }
  }
  Fail();
  return Value::Null();
}

}  // namespace weir
