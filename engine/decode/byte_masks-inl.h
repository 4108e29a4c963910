// Tests on 64 bytes at a time, as a bit for each byte. Highway includes this once for each
// instruction set, so its guard toggles.
#if defined(WEIR_ENGINE_DECODE_BYTE_MASKS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEIR_ENGINE_DECODE_BYTE_MASKS_INL_H
#undef WEIR_ENGINE_DECODE_BYTE_MASKS_INL_H
#else
#define WEIR_ENGINE_DECODE_BYTE_MASKS_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace weir::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class D>
HWY_INLINE hn::Vec<D> LoadText(D tag, const char* text) {
  return hn::LoadU(tag, reinterpret_cast<const uint8_t*>(text));
}

/// `test(tag, offset)` gives the mask for the vector at that offset.
template <size_t Bytes = 64, class Test>
HWY_INLINE uint64_t BitsWhere(const Test& test) {
  const hn::CappedTag<uint8_t, Bytes> tag;
  uint64_t bits = 0;
#pragma GCC unroll 4
  for (size_t at = 0; at < Bytes; at += hn::Lanes(tag)) {
    uint64_t part = 0;
    hn::StoreMaskBits(tag, test(tag, at), reinterpret_cast<uint8_t*>(&part));
    bits |= part << at;
  }
  return bits;
}

/// The bytes that equal `wanted` once the bits of `ignored` are set in them.
HWY_INLINE uint64_t BitsEqual(const char* text, char wanted, uint8_t ignored = 0) {
  return BitsWhere([&](auto tag, size_t at) HWY_ATTR {
    return hn::Eq(hn::Or(LoadText(tag, text + at), hn::Set(tag, ignored)),
                  hn::Set(tag, static_cast<uint8_t>(wanted)));
  });
}

template <class D>
HWY_INLINE hn::Mask<D> AtMost(D tag, hn::Vec<D> bytes, uint8_t limit) {
  return hn::Eq(hn::Min(bytes, hn::Set(tag, limit)), bytes);
}

/// The bits of the first `count` bytes, or all.
HWY_INLINE uint64_t FirstBits(size_t count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

/// Set from each odd-numbered bit of `marks` up to, but without, the next one.
HWY_INLINE uint64_t Between(uint64_t marks) {
#pragma GCC unroll 6
  for (int shift = 1; shift < 64; shift *= 2) marks ^= marks << shift;
  return marks;
}

/// All ones if the top bit is set, else zero.
HWY_INLINE uint64_t SpreadTopBit(uint64_t bits) { return uint64_t{0} - (bits >> 63); }

}  // namespace weir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
