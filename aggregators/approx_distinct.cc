#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "aggregators/sketches.h"

namespace weir {
namespace {

using Mark = ApproxDistinct::Mark;

constexpr int kIndexBits = 14;
constexpr size_t kRegisters = size_t{1} << kIndexBits;
// The table of marks is never larger than the registers.
constexpr size_t kTooManyMarks = kRegisters / sizeof(Mark) / 2;
constexpr int kRankedBits = 38;
constexpr uint32_t kRankMask = 63;

Mark MarkOf(const Value& value) {
  const auto seed = static_cast<uint64_t>(value.kind());
  const uint64_t bits = value.bits();
  const uint64_t hash = value.has_text()
                            ? XXH3_64bits_withSeed(value.text().data(), value.text().size(), seed)
                            : XXH3_64bits_withSeed(&bits, sizeof(bits), seed);
  const auto rank = static_cast<uint32_t>(std::countr_zero(hash | uint64_t{1} << kRankedBits)) + 1;
  return {(static_cast<uint32_t>(hash >> 32) & ~kRankMask) | rank};
}

void Raise(uint8_t* registers, Mark mark) {
  uint8_t& rank = registers[mark.bits >> (32 - kIndexBits)];
  rank = std::max(rank, static_cast<uint8_t>(mark.bits & kRankMask));
}

void UseRegisters(ApproxDistinct::State& state, Arena& arena) {
  state.registers = static_cast<uint8_t*>(arena.AllocateArray(kRegisters));
  std::fill_n(state.registers, kRegisters, 0);
  state.marks.ForEach([&](Mark mark) { Raise(state.registers, mark); });
  state.marks.Release(arena);
}

void RaiseAll(ApproxDistinct::State& state, const uint8_t* ranks, Arena& arena) {
  if (state.registers == nullptr) UseRegisters(state, arena);
  std::transform(ranks, ranks + kRegisters, state.registers, state.registers,
                 [](uint8_t left, uint8_t right) { return std::max(left, right); });
}

void AddMark(ApproxDistinct::State& state, Mark mark, Arena& arena) {
  if (state.registers != nullptr) return Raise(state.registers, mark);
  state.marks.FindOrAdd(mark.key(), arena) = mark;
  if (state.marks.size() == kTooManyMarks) UseRegisters(state, arena);
}

// The estimator of Otmar Ertl, "New cardinality estimation algorithms for HyperLogLog sketches",
// which has no bias to correct. Its term for full registers matters only past 2^50 values.
double Estimate(const uint8_t* registers) {
  std::array<uint32_t, kRankMask + 1> with_rank{};
  for (const uint8_t rank : std::span(registers, kRegisters)) ++with_rank[rank];
  double sum = 0;
  for (size_t rank = kRankMask; rank >= 1; --rank) sum = (sum + with_rank[rank]) / 2;
  constexpr auto kCount = static_cast<double>(kRegisters);
  double power = with_rank[0] / kCount;
  double for_empty = power;
  for (double weight = 1; power > 0; weight *= 2) {
    power *= power;
    for_empty += power * weight;
  }
  return kCount * kCount / (2 * std::numbers::ln2) / (sum + kCount * for_empty);
}

}  // namespace

void ApproxDistinct::Add(State& state, const Input& input) const {
  if (!input.value.is_null()) AddMark(state, MarkOf(input.value), input.arena);
}

void ApproxDistinct::Merge(State& into, const State& from, Arena& arena) const {
  from.marks.ForEach([&](Mark mark) { AddMark(into, mark, arena); });
  if (from.registers != nullptr) RaiseAll(into, from.registers, arena);
}

Value ApproxDistinct::Finish(const State& state, Arena& /*scratch*/) const {
  if (state.registers == nullptr) return Value::Int(static_cast<int64_t>(state.marks.size()));
  return Value::Int(std::llround(Estimate(state.registers)));
}

// The marks; or, for as many marks as there cannot be, the registers.
void ApproxDistinct::Save(const State& state, StateWriter& out) const {
  if (state.registers != nullptr) {
    out.Count(kTooManyMarks);
    return out.Bytes({reinterpret_cast<const char*>(state.registers), kRegisters});
  }
  out.Count(state.marks.size());
  state.marks.ForEach([&](Mark mark) { out.Count(mark.bits); });
}

void ApproxDistinct::Load(State& into, StateReader& in, Arena& arena) const {
  const auto is_rank = [](uint64_t rank) { return rank >= 1 && rank <= kRankedBits + 1; };
  size_t marks = in.Size();
  if (marks == kTooManyMarks) {
    const std::string_view saved = in.Bytes(kRegisters);
    uint8_t highest = 0;
    for (const char rank : saved) highest = std::max(highest, static_cast<uint8_t>(rank));
    if (!in.Check(is_rank(highest))) return;
    return RaiseAll(into, reinterpret_cast<const uint8_t*>(saved.data()), arena);
  }
  for (; marks > 0; --marks) {
    const auto bits = static_cast<uint32_t>(in.Count());
    if (in.Check(is_rank(bits & kRankMask))) AddMark(into, {bits}, arena);
  }
}

}  // namespace weir
