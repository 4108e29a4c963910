#include "engine/decode/scan.h"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/decode/scan.cc"
#include <hwy/foreach_target.h>

#include "engine/decode/byte_masks-inl.h"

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

// Writes the positions of `bits`, and possibly some rubbish after them.
HWY_INLINE uint32_t* WritePositions(uint64_t bits, size_t base, uint32_t* to) {
  constexpr uint64_t kTopBit = uint64_t{1} << 63;  // spares a branch on zero
  uint32_t* const end = to + hwy::PopCount(bits);
  do {
#pragma GCC unroll 12
    for (int count = 0; count < 12; ++count) {
      *to++ = static_cast<uint32_t>(base) + static_cast<uint32_t>(std::countr_zero(bits | kTopBit));
      bits &= bits - 1;
    }
  } while (bits != 0);
  return end;
}

void IndexCsv(std::string_view text, size_t begin, char delimiter, CsvIndex& index) {
  constexpr size_t kMostForEachStep = 72;
  if (index.ends.empty()) index.ends.resize(2 * kMostForEachStep);
  index.ends[0] = static_cast<uint32_t>(begin - 1);
  uint32_t* to = index.ends.data() + 1;
  const uint32_t* limit = &index.ends.back() - kMostForEachStep;
  size_t rows = 0;
  uint64_t quoted_lines = 0;
  uint64_t escapes = 0;
  // The masks of the 64 bytes before.
  uint64_t inside = 0;
  uint64_t may_precede_quote = uint64_t{1} << 63;
  uint64_t closing = 0;
  uint64_t closing_return = 0;
  const auto next_bytes = [](uint64_t now, uint64_t before)
                              HWY_ATTR { return now << 1 | before >> 63; };

  uint64_t stray = 0;
  for (size_t at = begin; at < text.size() && stray == 0; at += 64) {
    if (to > limit) [[unlikely]] {
      const auto used = to - index.ends.data();
      index.ends.resize(2 * index.ends.size());
      to = index.ends.data() + used;
      limit = &index.ends.back() - kMostForEachStep;
    }
    const char* const bytes = text.data() + at;
    const uint64_t quotes = BitsEqual(bytes, '"');
    const uint64_t line_ends = BitsEqual(bytes, '\n');
    const uint64_t returns = BitsEqual(bytes, '\r');
    const uint64_t ends = BitsEqual(bytes, delimiter) | line_ends;
    inside = Between(quotes) ^ SpreadTopBit(inside);
    const uint64_t after_closing = next_bytes(quotes & ~inside, closing);
    closing = quotes & ~inside;
    stray = (quotes & inside & ~next_bytes(ends | closing, may_precede_quote)) |
            (after_closing & ~(ends | quotes | returns)) |
            (next_bytes(after_closing & returns, closing_return) & ~line_ends);
    may_precede_quote = ends | closing;
    closing_return = after_closing & returns;

    const uint64_t valid = FirstBits(text.size() - at) & (stray - 1) & ~stray;
    quoted_lines |= line_ends & inside & valid;
    escapes |= after_closing & quotes & valid;
    rows += hwy::PopCount(line_ends & ~inside & valid);
    to = WritePositions(ends & ~inside & valid, at, to);
  }
  while (to - 1 != index.ends.data() && text[to[-1]] != '\n') --to;
  index.count = static_cast<size_t>(to - 1 - index.ends.data());
  index.rows = rows;
  index.has_quoted_lines = quoted_lines != 0;
  index.has_escapes = escapes != 0;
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
