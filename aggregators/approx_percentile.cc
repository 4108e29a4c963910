#include <algorithm>
#include <bit>

#include "absl/container/inlined_vector.h"
#include "aggregators/sketches.h"
#include "aggregators/tally.h"

namespace weir {
namespace {

using Bucket = ApproxPercentile::Bucket;

void AddToBuckets(ApproxPercentile::State& buckets, const Bucket& more, Arena& arena) {
  Bucket& bucket = buckets.FindOrAdd(more.key(), arena);
  bucket.least = bucket.empty() ? more.least : std::min(bucket.least, more.least);
  bucket.count += more.count;
}

}  // namespace

// The sign, the exponent and the first eight significant bits.
uint64_t ApproxPercentile::Bucket::key() const {
  constexpr int kDroppedBits = 45;
  const auto bits = std::bit_cast<uint64_t>(least);
  if (bits << 1 >> 53 != 0 || bits == 0) [[likely]] {
    return bits >> kDroppedBits;
  }
  // A subnormal number's significant bits start further down.
  return ~(std::bit_cast<uint64_t>(least * 0x1p64) >> kDroppedBits);
}

absl::StatusOr<ApproxPercentile> ApproxPercentile::Make(std::span<const std::string> arguments) {
  const absl::StatusOr<Rank> parsed = Rank::Parse(arguments);
  if (!parsed.ok()) return parsed.status();
  return ApproxPercentile{*parsed};
}

void ApproxPercentile::Fold(const FoldBatch& batch) const {
  for (const uint32_t row : batch.rows) {
    const Value& number = batch.operands[0][row];
    if (number.is_null()) continue;
    AddToBuckets(batch.state<State>(row), {number.ToDouble(), 1}, *batch.arenas[row]);
  }
}

void ApproxPercentile::Merge(State& into, const State& from, Arena& arena) const {
  from.ForEach([&](const Bucket& bucket) { AddToBuckets(into, bucket, arena); });
}

Value ApproxPercentile::Finish(const State& state, Arena& /*scratch*/) const {
  absl::InlinedVector<Bucket, 32> buckets;
  buckets.reserve(state.size());
  uint64_t count = 0;
  state.ForEach([&](const Bucket& bucket) {
    buckets.push_back(bucket);
    count += bucket.count;
  });
  std::sort(buckets.begin(), buckets.end(),
            [](const Bucket& left, const Bucket& right) { return left.least < right.least; });
  const Rank::Position position = rank.Of(count);
  const uint64_t wanted = position.index + (position.fraction > 0 ? 1 : 0);
  uint64_t reached = 0;
  for (const Bucket& bucket : buckets) {
    reached += bucket.count;
    if (reached >= wanted) return Value::Number(bucket.least);
  }
  return Value::Null();
}

void ApproxPercentile::Save(const State& state, StateWriter& out) const {
  out.Count(state.size());
  state.ForEach([&](const Bucket& bucket) {
    out.Scalar(Value::Number(bucket.least));
    out.Count(bucket.count);
  });
}

void ApproxPercentile::Load(State& into, StateReader& in, Arena& arena) const {
  for (size_t left = in.Size(); left > 0; --left) {
    const Value least = in.Scalar();
    const auto count = static_cast<uint64_t>(ReadTally(in));
    if (in.Check(least.is_number() && count > 0))
      AddToBuckets(into, {least.ToDouble(), count}, arena);
  }
}

}  // namespace weir
