#include "engine/decode/scan.h"

#include <array>
#include <bit>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/decode/scan.cc"
#include <hwy/foreach_target.h>

#include "engine/decode/byte_masks-inl.h"

namespace weir::HWY_NAMESPACE {

// For each byte, the positions of its set bits.
constexpr auto kBitPositions = [] {
  std::array<std::array<uint8_t, 8>, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    size_t count = 0;
    for (uint8_t bit = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) table[byte][count++] = bit;
    }
  }
  return table;
}();

}  // namespace weir::HWY_NAMESPACE

HWY_BEFORE_NAMESPACE();
namespace weir::HWY_NAMESPACE {

size_t CountLineEnds(std::string_view text) {
  size_t count = 0;
  for (size_t at = 0; at < text.size(); at += 64) {
    count += hwy::PopCount(BitsEqual(text.data() + at, '\n') & FirstBits(text.size() - at));
  }
  return count;
}

// The bytes that follow an escaping backslash, among `size`.
HWY_INLINE uint64_t Escaped(uint64_t backslashes, size_t size, bool& in_escape) {
  uint64_t escaped = in_escape ? 1 : 0;
  in_escape = false;
  for (backslashes &= ~escaped; backslashes != 0;) {
    const auto at = static_cast<size_t>(std::countr_zero(backslashes));
    in_escape = at + 1 == size;
    escaped |= uint64_t{2} << at;
    backslashes &= ~(uint64_t{3} << at);
  }
  return escaped;
}

void ScanBrackets(std::string_view text, bool first_only, BracketScan& result) {
  BracketScan scan = {result.depth, result.in_string, result.in_escape};
  for (size_t at = 0; at < text.size(); at += 64) {
    const char* const bytes = text.data() + at;
    const size_t size = std::min<size_t>(64, text.size() - at);
    const uint64_t valid = FirstBits(size);
    const uint64_t escaped = Escaped(BitsEqual(bytes, '\\') & valid, size, scan.in_escape);
    const uint64_t inside =
        Between(BitsEqual(bytes, '"') & ~escaped & valid) ^ (scan.in_string ? ~uint64_t{0} : 0);
    scan.in_string = inside >> 63 != 0;
    const uint64_t opening = BitsEqual(bytes, '{', 0x20);
    uint64_t brackets = (opening | BitsEqual(bytes, '}', 0x20)) & ~inside & valid;
    for (; brackets != 0; brackets &= brackets - 1) {
      const auto bit = static_cast<size_t>(std::countr_zero(brackets));
      scan.depth += static_cast<int64_t>(opening >> bit & 1) * 2 - 1;
      scan.value_end = scan.depth == 0 ? at + bit + 1 : scan.value_end;
      if (scan.depth < (first_only ? 1 : 0)) {
        result = {.value_end = scan.value_end,
                  .outer_close = scan.depth < 0 ? at + bit : BracketScan::kNone};
        return;
      }
    }
  }
  result = scan;
}

// Writes the positions of `bits`, and some rubbish after them. A table gives those of each byte,
// so the cost does not depend on how many there are, and there is no branch to mispredict.
HWY_INLINE uint32_t* WritePositions(uint64_t bits, size_t base, uint32_t step, uint32_t* to) {
  const hn::CappedTag<uint32_t, 8> wide;
  const hn::Rebind<uint8_t, decltype(wide)> narrow;
  auto offset = hn::Set(wide, static_cast<uint32_t>(base));
#pragma GCC unroll 8
  for (int byte = 0; byte < 8; ++byte, bits >>= 8) {
    const uint8_t* const positions = kBitPositions[bits & 0xFF].data();
    for (size_t at = 0; at < 8; at += hn::Lanes(wide)) {
      hn::StoreU(hn::Add(hn::PromoteTo(wide, hn::LoadU(narrow, positions + at)), offset), wide,
                 to + at);
    }
    to += hwy::PopCount(bits & 0xFF);
    offset = hn::Add(offset, hn::Set(wide, step));
  }
  return to;
}

// Follows the quotes of CSV, 64 bytes at a time.
class QuoteScan {
 public:
  // Returns the bytes inside quotes, and sets `stray` to those that break RFC 4180.
  HWY_INLINE uint64_t Next(const char* bytes, uint64_t ends, uint64_t& stray) {
    const uint64_t quotes = BitsEqual(bytes, '"');
    inside_ = Between(quotes) ^ SpreadTopBit(inside_);
    const uint64_t closing = quotes & ~inside_;
    const uint64_t after_closing = closing << 1 | std::exchange(closing_, closing) >> 63;
    const uint64_t may_open = (ends << 1 | std::exchange(ends_, ends) >> 63) | after_closing;
    stray = quotes & inside_ & ~may_open;
    for (uint64_t odd = after_closing & ~(ends | quotes); odd != 0; odd &= odd - 1) {
      const char* const next = bytes + std::countr_zero(odd);
      if (next[0] != '\r' || next[1] != '\n') stray |= odd & -odd;
    }
    doubled_ |= after_closing & quotes;
    return inside_;
  }

  bool saw_doubled() const { return doubled_ != 0; }

 private:
  // Of the 64 bytes before.
  uint64_t inside_ = 0;
  uint64_t closing_ = 0;
  uint64_t ends_ = uint64_t{1} << 63;
  uint64_t doubled_ = 0;
};

template <bool HasQuotes>
HWY_INLINE void IndexCsvText(std::string_view text, size_t begin, char delimiter, CsvIndex& index) {
  constexpr size_t kMostForEachStep = 72;
  if (index.ends.empty()) index.ends.resize(2 * kMostForEachStep);
  index.ends[0] = static_cast<uint32_t>(begin - 1);
  uint32_t* to = index.ends.data() + 1;
  const uint32_t* limit = &index.ends.back() - kMostForEachStep;
  size_t rows = 0;
  uint64_t quoted_lines = 0;
  QuoteScan quotes;
  // If GCC knew the step, it would build each multiple of it anew for every 64 bytes.
  const volatile uint32_t bits_in_byte = 8;
  const uint32_t step = bits_in_byte;
  const hn::CappedTag<uint8_t, 64> wide;
  auto all = hn::Zero(wide);
  for (size_t at = begin; at < text.size(); at += 64) {
    if (to > limit) [[unlikely]] {
      const auto used = to - index.ends.data();
      index.ends.resize(2 * index.ends.size());
      to = index.ends.data() + used;
      limit = &index.ends.back() - kMostForEachStep;
    }
    const char* const bytes = text.data() + at;
    for (size_t part = 0; part < 64; part += hn::Lanes(wide))
      all = hn::Or(all, LoadText(wide, bytes + part));
    const uint64_t line_ends = BitsEqual(bytes, '\n');
    uint64_t ends = BitsEqual(bytes, delimiter) | line_ends;
    uint64_t stray = 0;
    if constexpr (HasQuotes) {
      const uint64_t inside = quotes.Next(bytes, ends, stray);
      quoted_lines |= line_ends & inside;
      ends &= ~inside;
    }
    const bool stop = stray != 0 || text.size() - at < 64;
    if (stop) [[unlikely]] {
      ends &= FirstBits(text.size() - at) & (stray - 1) & ~stray;
    }
    rows += hwy::PopCount(line_ends & ends);
    to = WritePositions(ends, at, step, to);
    if (stop) break;
  }
  while (to - 1 != index.ends.data() && text[to[-1]] != '\n') --to;
  index.count = static_cast<size_t>(to - 1 - index.ends.data());
  index.rows = rows;
  index.has_quoted_lines = quoted_lines != 0;
  index.has_escapes = quotes.saw_doubled();
  index.is_ascii = hn::AllTrue(wide, AtMost(wide, all, 0x7F));
}

void IndexCsv(std::string_view text, size_t begin, char delimiter, CsvIndex& index) {
  if (text.find('"', begin) == std::string_view::npos) {
    IndexCsvText<false>(text, begin, delimiter, index);
  } else {
    IndexCsvText<true>(text, begin, delimiter, index);
  }
}

}  // namespace weir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weir {

HWY_EXPORT(CountLineEnds);
HWY_EXPORT(ScanBrackets);
HWY_EXPORT(IndexCsv);

size_t CountLineEnds(std::string_view text) { return HWY_DYNAMIC_DISPATCH(CountLineEnds)(text); }

void ScanBrackets(std::string_view text, bool first_only, BracketScan& scan) {
  HWY_DYNAMIC_DISPATCH(ScanBrackets)(text, first_only, scan);
}

void IndexCsv(std::string_view text, size_t begin, char delimiter, CsvIndex& index) {
  HWY_DYNAMIC_DISPATCH(IndexCsv)(text, begin, delimiter, index);
}

}  // namespace weir
#endif
