#include "aggregators/total.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

#include "aggregators/arena_vector.h"
#include "aggregators/number.h"

namespace weir {
namespace {

// Whole numbers come and go as decimal text, so they are added in decimal: that keeps the cost
// linear in their length.
constexpr size_t kLimbDigits = 18;
constexpr int64_t kLimbBase = 1'000'000'000'000'000'000;

// Which parts a saved total has.
constexpr uint64_t kHasWhole = 1;
constexpr uint64_t kHasFractions = 2;
constexpr uint64_t kHasLimbs = 4;

// A number that is not negative, least significant limb first.
using Limbs = ArenaVector<int64_t>;

void AddAt(Limbs& limbs, size_t position, uint64_t term, Arena& arena) {
  for (; term != 0; ++position) {
    while (limbs.size() <= position) limbs.Add(0, arena);
    term += static_cast<uint64_t>(limbs[position]);
    limbs[position] = static_cast<int64_t>(term % kLimbBase);
    term /= kLimbBase;
  }
}

bool Less(std::span<const int64_t> left, std::span<const int64_t> right) {
  if (left.size() != right.size()) return left.size() < right.size();
  return std::lexicographical_compare(left.rbegin(), left.rend(), right.rbegin(), right.rend());
}

// Starts with a spare zero, for a sign.
std::string Difference(std::span<const int64_t> larger, std::span<const int64_t> smaller) {
  std::string digits(larger.size() * kLimbDigits + 2, '0');
  auto digit = digits.rbegin();
  int64_t borrow = 0;
  for (size_t at = 0; at < larger.size(); ++at) {
    int64_t limb = larger[at] - (at < smaller.size() ? smaller[at] : 0) - borrow;
    borrow = limb < 0 ? 1 : 0;
    limb += borrow * kLimbBase;
    for (size_t count = 0; count < kLimbDigits; ++count, limb /= 10) {
      *digit++ = static_cast<char>('0' + limb % 10);
    }
  }
  return digits;
}

}  // namespace

struct Total::Wide {
  Limbs gains;
  Limbs losses;
};

Total::Wide& Total::MakeWide(Arena& arena) {
  if (wide() == nullptr) wide_ |= std::bit_cast<uintptr_t>(new (arena.Allocate<Wide>(1)) Wide());
  return *wide();
}

void Total::Carry(Arena& arena) {
  Wide& wide = MakeWide(arena);
  const auto bits = static_cast<uint64_t>(std::exchange(whole_, 0));
  const bool negative = static_cast<int64_t>(bits) < 0;
  AddAt(negative ? wide.losses : wide.gains, 0, negative ? -bits : bits, arena);
}

void Total::AddText(const Value& number, Arena& arena) {
  std::string_view digits = number.text();
  if (digits.find('e') != std::string_view::npos) return AddFraction(number.ToDouble());
  Limbs& limbs = digits[0] == '-' ? MakeWide(arena).losses : MakeWide(arena).gains;
  if (digits[0] == '-') digits.remove_prefix(1);
  for (size_t position = 0; !digits.empty(); ++position) {
    const size_t count = std::min(digits.size(), kLimbDigits);
    uint64_t limb = 0;
    std::from_chars(digits.data() + digits.size() - count, digits.data() + digits.size(), limb);
    AddAt(limbs, position, limb, arena);
    digits.remove_suffix(count);
  }
}

void Total::Add(const Total& other, Arena& arena) {
  AddWhole(other.whole_, arena);
  AddFraction(other.fractions_);
  error_ += other.error_;
  wide_ |= other.wide_ & kNotEmpty;
  if (other.wide() == nullptr) return;
  for (const auto side : {&Wide::gains, &Wide::losses}) {
    const Limbs& limbs = other.wide()->*side;
    for (size_t at = 0; at < limbs.size(); ++at) {
      AddAt(MakeWide(arena).*side, at, static_cast<uint64_t>(limbs[at]), arena);
    }
  }
}

void Total::Save(StateWriter& out) const {
  if (empty()) return out.Count(0);
  const bool has_fractions = fractions_ != 0 || error_ != 0;
  out.Count(kHasWhole | (has_fractions ? kHasFractions : 0) | (wide() != nullptr ? kHasLimbs : 0));
  out.Int(whole_);
  if (has_fractions) {
    out.Double(fractions_);
    out.Double(error_);
  }
  if (wide() == nullptr) return;
  for (const Limbs* limbs : {&wide()->gains, &wide()->losses}) {
    out.Count(limbs->size());
    for (const int64_t limb : limbs->span()) out.Count(static_cast<uint64_t>(limb));
  }
}

void Total::Load(StateReader& in, Arena& arena) {
  const uint64_t parts = in.Count();
  if (parts == 0) return;
  wide_ |= kNotEmpty;
  AddWhole(in.Int(), arena);
  if ((parts & kHasFractions) != 0) {
    AddFraction(in.Double());
    error_ += in.Double();
  }
  if ((parts & kHasLimbs) == 0) return;
  for (const auto side : {&Wide::gains, &Wide::losses}) {
    for (size_t at = 0, size = in.Size(); at < size; ++at) {
      const uint64_t limb = in.Count();
      if (in.Check(limb < kLimbBase)) AddAt(MakeWide(arena).*side, at, limb, arena);
    }
  }
}

Value Total::Result(Arena& scratch) const {
  if (empty()) return Value::Null();
  Value whole = Value::Int(whole_);
  if (wide() != nullptr) {
    Total copy;
    copy.Add(*this, scratch);
    copy.Carry(scratch);
    const std::span<const int64_t> gains = copy.wide()->gains.span();
    const std::span<const int64_t> losses = copy.wide()->losses.span();
    const bool negative = Less(gains, losses);
    std::string digits = negative ? Difference(losses, gains) : Difference(gains, losses);
    if (negative) digits[0] = '-';
    ReadNumber(digits, NumberStyle::kPlain, scratch, whole);
  }
  if (fractions_ == 0 && error_ == 0) return whole;
  Total all = *this;
  all.AddFraction(whole.ToDouble());
  return Value::Number(std::isfinite(all.fractions_) ? all.fractions_ + all.error_
                                                     : all.fractions_);
}

}  // namespace weir
