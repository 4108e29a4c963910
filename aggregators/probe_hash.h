#pragma once

#include <array>
#include <cstdint>

#include "absl/numeric/int128.h"

// Hashes that find a key's slot. They are seeded anew in each process, so that nobody can choose
// keys that collide. Never store one.

namespace weir {

using ProbeSeeds = std::array<uint64_t, 6>;

ProbeSeeds NewProbeSeeds();

inline const ProbeSeeds& ProcessSeeds() {
  static const ProbeSeeds seeds = NewProbeSeeds();
  return seeds;
}

inline uint64_t FoldedProduct(uint64_t left, uint64_t right) {
  const absl::uint128 product = absl::uint128(left) * right;
  return absl::Uint128High64(product) ^ absl::Uint128Low64(product);
}

/// Moves what is in any bits to the top ones.
inline uint64_t Spread64(uint64_t bits) { return bits * 0x9E3779B97F4A7C15U; }

/// Use its top bits.
inline uint64_t ProbeHash(uint64_t key) {
  const ProbeSeeds& seeds = ProcessSeeds();
  return Spread64(FoldedProduct(key ^ seeds[0], seeds[1]));
}

}  // namespace weir
