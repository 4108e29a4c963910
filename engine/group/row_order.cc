#include "engine/group/row_order.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace weir {
namespace {

// Two bits of class, 61 of rank within it, and one that says that values may still differ.
enum class PrefixClass : uint8_t { kNullOrBool, kNumber, kString, kJson };

uint64_t Prefix(PrefixClass kind, uint64_t rank, bool exact) {
  return uint64_t{static_cast<uint8_t>(kind)} << 62 | rank << 1 | (exact ? 0 : 1);
}

// The rank is the number rounded down, so an exact one comes before the others of its rank.
uint64_t NumberPrefix(const Value& number) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  // From here on, doubles stand for several whole numbers.
  constexpr double kLargestExact = 0x1p53;
  const double nearest = number.ToDouble();
  const auto bits = std::bit_cast<uint64_t>(nearest);
  const uint64_t ordered = nearest < 0 ? 0 - bits : bits | kSign;
  return Prefix(PrefixClass::kNumber, ordered >> 3,
                (ordered & 7) == 0 && std::abs(nearest) < kLargestExact);
}

// Fewer than eight bytes, as a number. A loop over them would be mispredicted.
uint64_t LoadFew(const char* from, size_t size) {
  if (size >= 4) {
    return LoadAs<uint32_t>(from) | uint64_t{LoadAs<uint32_t>(from + size - 4)} << 8 * (size - 4);
  }
  const auto byte = [&](size_t at) { return uint64_t{static_cast<uint8_t>(from[at])} << 8 * at; };
  return size == 0 ? 0 : byte(0) | byte(size / 2) | byte(size - 1);
}

uint64_t TextPrefix(const Value& value, size_t skipped) {
  const std::string_view text = value.text().substr(skipped);
  const size_t taken = std::min(text.size(), SortPrefix::kTextBytes);
  const uint64_t bytes = __builtin_bswap64(LoadFew(text.data(), taken)) >> 3;
  return Prefix(value.kind() == Kind::kString ? PrefixClass::kString : PrefixClass::kJson,
                bytes | taken, taken == text.size());
}

}  // namespace

uint64_t SortPrefix::Of(const Value& value, bool descending, size_t skipped) {
  uint64_t prefix = 0;
  if (value.is_number()) {
    prefix = NumberPrefix(value);
  } else if (value.has_text()) {
    prefix = TextPrefix(value, skipped);
  } else if (!value.is_null()) {
    prefix = Prefix(PrefixClass::kNullOrBool, value.as_bool() ? 2 : 1, true);
  }
  return descending ? ~prefix : prefix;
}

}  // namespace weir
