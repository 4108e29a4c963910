#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "weir/arena.h"

namespace weir {

/// A stable sort of trivial items by a 64-bit key, which looks only at the bits that differ.
template <class Item, class KeyOf>
void RadixSort(std::span<Item> items, const KeyOf& key_of) {
  constexpr size_t kFewItems = 128;
  const auto before = [&](const Item& left, const Item& right) {
    return key_of(left) < key_of(right);
  };
  if (std::is_sorted(items.begin(), items.end(), before)) return;
  if (items.size() <= kFewItems) return std::stable_sort(items.begin(), items.end(), before);

  uint64_t differing = 0;
  for (const Item& item : items) differing |= key_of(item) ^ key_of(items[0]);
  const int digit_bits = items.size() < 4096 ? 8 : 11;
  const uint64_t mask = (uint64_t{1} << digit_bits) - 1;
  std::vector<size_t> starts(mask + 1);
  Arena spare;
  std::span<Item> from = items;
  std::span<Item> to(spare.Allocate<Item>(items.size()), items.size());
  while (differing != 0) {
    const int shift = std::countr_zero(differing);
    differing &= ~(mask << shift);
    std::fill(starts.begin(), starts.end(), 0);
    for (const Item& item : from) ++starts[key_of(item) >> shift & mask];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), size_t{0});
    for (const Item& item : from) to[starts[key_of(item) >> shift & mask]++] = item;
    std::swap(from, to);
  }
  if (from.data() != items.data()) std::copy(from.begin(), from.end(), items.begin());
}

}  // namespace weir
