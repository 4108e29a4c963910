#include "aggregators/key.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <random>

#include "aggregators/probe_hash.h"

namespace weir {
namespace {

// Keys of up to 48 bytes take one path whatever their length, since a library's branches on length
// are mispredicted on every second key. The bound saves work, and does not change the result.
template <size_t MostBytes>
uint32_t ProbeHash(const char* bytes, size_t size, const ProbeSeeds& seeds) {
  if (MostBytes > 32 && size > 48)
    return static_cast<uint32_t>(XXH3_64bits_withSeed(bytes, size, seeds[0]));
  const auto mix = [&](size_t at, size_t lane) {
    return FoldedProduct(LoadAs<uint64_t>(bytes + at) ^ seeds[2 * lane],
                         LoadAs<uint64_t>(bytes + at + 8) ^ seeds[2 * lane + 1]);
  };
  const auto if_longer = [&](size_t than) {
    return uint64_t{0} - static_cast<uint64_t>(size > than);
  };
  uint64_t mixed = mix(0, 0);
  if (MostBytes > 16) mixed += mix(size - 16, 1) & if_longer(16);
  if (MostBytes > 32) mixed += mix(16, 2) & if_longer(32);
  return static_cast<uint32_t>(Spread64(mixed) >> 32);
}

}  // namespace

ProbeSeeds NewProbeSeeds() {
  std::random_device device;
  ProbeSeeds random{};
  for (uint64_t& seed : random) seed = uint64_t{device()} << 32 | device();
  return random;
}

template <size_t Width>
size_t KeyBuilder::Pack(std::span<const Value* const, Width> columns,
                        std::span<const uint32_t> rows) {
  bytes_.Clear();
  char* to = bytes_.Reserve(0);
  const char* limit = bytes_.data() + bytes_.capacity();
  Key* key = keys_.data();
  size_t most_bytes = 0;
  for (const uint32_t row : rows) {
    size_t needed = kShortestKeyBytes + 8;
    for (const Value* column : columns) needed += PackedBytes(column[row]);
    if (needed > static_cast<size_t>(limit - to)) [[unlikely]] {
      bytes_.SetEnd(to);
      to = bytes_.Reserve(std::max(needed, kMaxRows * 64));
      limit = bytes_.data() + bytes_.capacity();
    }
    char* end = to;
    for (const Value* column : columns) end = PackValue(Value(column[row]), end);
    std::memset(end, 0, kShortestKeyBytes);
    const size_t size = PaddedKeyBytes(static_cast<size_t>(end - to));
    key++->size = static_cast<uint32_t>(size);
    to += size;
    most_bytes = std::max(most_bytes, size);
  }
  return most_bytes;
}

Keys KeyBuilder::Build(std::span<const Value* const> columns, std::span<const uint32_t> rows) {
  Keys keys{{keys_.data(), rows.size()}};
  if (columns.size() == 1) {
    keys.most_bytes = Pack(columns.first<1>(), rows);
  } else if (columns.size() == 2) {
    keys.most_bytes = Pack(columns.first<2>(), rows);
  } else {
    keys.most_bytes = Pack(columns, rows);
  }
  // A pass of its own: reading a key straight after writing it would wait for the stores.
  keys.WithBound([&](auto bound) {
    const ProbeSeeds seeds = ProcessSeeds();
    const char* bytes = bytes_.data();
    for (Key& key : std::span(keys_.data(), rows.size())) {
      key.bytes = bytes;
      key.hash = ProbeHash<bound()>(bytes, key.size, seeds);
      bytes += key.size;
    }
  });
  return keys;
}

uint64_t StableHash(const Key& key) { return XXH3_64bits(key.bytes, key.size); }

}  // namespace weir
