#include "aggregators/percentiles.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"

namespace weir {
namespace {

// The items at `index` and after it in sorted order; the last item is its own successor.
template <class Items, class Less>
auto SelectNeighbours(Items& items, size_t index, Less less) {
  const auto nth = items.begin() + static_cast<ptrdiff_t>(index);
  std::nth_element(items.begin(), nth, items.end(), less);
  return std::pair(*nth,
                   nth + 1 == items.end() ? *nth : *std::min_element(nth + 1, items.end(), less));
}

Value Between(const Value& low, const Value& high, double fraction) {
  if (fraction == 0 || low == high) return low;
  int64_t gap = 0;
  if (KindsOf(low.kind(), high.kind()) == KindsOf(Kind::kInt) &&
      !__builtin_sub_overflow(high.as_int(), low.as_int(), &gap)) {
    const double step = static_cast<double>(gap) * fraction;
    if (step == std::floor(step)) return Value::Int(low.as_int() + static_cast<int64_t>(step));
  }
  return Value::Number(std::lerp(low.ToDouble(), high.ToDouble(), fraction));
}

}  // namespace

Value Median::Finish(const State& state, Arena& /*scratch*/) const {
  size_t count = 0;
  state.ForEach([&](const Numbers& part) { count += part.doubles.size(); });
  absl::InlinedVector<double, 64> doubles;
  doubles.reserve(count);
  std::vector<Value> values;
  state.ForEach([&](const Numbers& part) {
    doubles.insert(doubles.end(), part.doubles.span().begin(), part.doubles.span().end());
    values.insert(values.end(), part.long_ones.span().begin(), part.long_ones.span().end());
  });
  count += values.size();
  if (count == 0) return Value::Null();
  const Rank::Position position = rank.Of(count - 1);
  if (values.empty()) {
    const auto [low, high] = SelectNeighbours(doubles, position.index, std::less());
    return Between(Value::Number(low), Value::Number(high), position.fraction);
  }
  for (const double number : doubles) values.push_back(Value::Number(number));
  const auto [low, high] = SelectNeighbours(
      values, position.index, [](const Value& a, const Value& b) { return Compare(a, b) < 0; });
  return Between(low, high, position.fraction);
}

void Median::Save(const State& state, StateWriter& out) const {
  state.ForEach([&](const Numbers& part) {
    for (const double number : part.doubles.span()) out.Scalar(Value::Number(number));
    for (const Value& number : part.long_ones.span()) out.Scalar(number);
  });
  out.Scalar(Value::Null());
}

void Median::Load(State& into, StateReader& in, Arena& arena) const {
  for (Value number = in.Scalar(); number.is_number(); number = in.Scalar()) {
    Add(into, {number, number, 0, arena});
  }
}

absl::StatusOr<Percentile> Percentile::Make(std::span<const std::string> arguments) {
  const absl::StatusOr<Rank> parsed = Rank::Parse(arguments);
  if (!parsed.ok()) return parsed.status();
  return Percentile{{*parsed}};
}

}  // namespace weir
