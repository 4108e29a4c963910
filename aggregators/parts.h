#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

#include "weir/arena.h"

namespace weir {

/// A state that merges in constant time, by keeping a list of the states that it has absorbed. For
/// ops whose Finish has to look at every item anyway.
template <class Part>
struct Parts {
  struct Link {
    const Parts* parts;
    const Link* next;
  };

  Part own;
  const Link* absorbed;

  void Absorb(const Parts& from, Arena& arena) {
    absorbed = new (arena.Allocate<Link>(1)) Link{&from, absorbed};
  }

  /// Visits `own`, and the part of every state absorbed.
  template <class Visit>
  void ForEach(const Visit& visit) const {
    visit(own);
    for (const Link* link = absorbed; link != nullptr; link = link->next)
      link->parts->ForEach(visit);
  }
};

struct ByPlace {
  bool operator()(const auto& left, const auto& right) const { return left.place < right.place; }
};

/// Sorts items that are a few ascending runs of `place`, which is how workers' items come.
/// `spare` has room for as many. The result is in one of the two.
template <class Item>
std::span<Item> MergeRunsByPlace(std::span<Item> items, Item* spare) {
  const ByPlace before;
  while (true) {
    Item* const end = items.data() + items.size();
    Item* out = spare;
    size_t merges = 0;
    for (Item* first = items.data(); first != end; ++merges) {
      Item* const second = std::is_sorted_until(first, end, before);
      if (second == end && merges == 0) return items;
      Item* const third = std::is_sorted_until(second, end, before);
      out = std::merge(first, second, second, third, out, before);
      first = third;
    }
    spare = std::exchange(items, std::span(spare, items.size())).data();
    if (merges <= 1) return items;
  }
}

/// The items of all parts in input order, in `scratch` or in the state itself. `items_of` gives a
/// part's span of them.
template <class Item, class Part, class ItemsOf>
std::span<const Item> InInputOrder(const Parts<Part>& parts, ItemsOf items_of, Arena& scratch) {
  // Only what was loaded can be out of order within a part.
  const std::span<const Item> own = items_of(parts.own);
  if (parts.absorbed == nullptr && std::is_sorted(own.begin(), own.end(), ByPlace())) return own;
  size_t count = 0;
  parts.ForEach([&](const Part& part) { count += items_of(part).size(); });
  Item* const all = scratch.Allocate<Item>(2 * count);
  Item* end = all;
  parts.ForEach([&](const Part& part) {
    const std::span<const Item> items = items_of(part);
    end = std::copy(items.begin(), items.end(), end);
  });
  return MergeRunsByPlace(std::span(all, count), all + count);
}

}  // namespace weir
