#include "engine/decode/layout_state.h"

#include <array>
#include <utility>

namespace weir {
namespace {

// Mostly the first edges match, and reaching them by a switch takes longer.
constexpr size_t kLongestPlainChain = 8;
constexpr uint16_t kSeedsTried = 32;

bool HasKey(const LayoutEdge& edge, const LayoutEdge& entry) {
  return edge.head_length >= entry.head_length + LayoutEdge::kKeyBytes;
}

// The comparisons that it takes to find each edge once.
size_t SearchCost(std::span<const LayoutEdge> edges, const LayoutEdge& entry) {
  std::array<size_t, LayoutEdge::kHeadBytes> lengths{};
  size_t keyless = 0;
  size_t cost = 0;
  for (const LayoutEdge& edge : edges) {
    cost += HasKey(edge, entry) ? ++lengths[entry.ChainFor(edge.head.data())] : ++keyless + 1;
  }
  return cost;
}

LayoutEdge BestSwitch(std::span<const LayoutEdge> edges) {
  LayoutEdge best{.field = 0, .then = LayoutEdge::Then::kSwitch, .next_state = edges.data()};
  size_t least = SIZE_MAX;
  const auto consider = [&](size_t key_offset, uint16_t seed) {
    LayoutEdge entry = best;
    entry.head_length = static_cast<uint8_t>(key_offset);
    entry.field = seed;
    if (const size_t cost = SearchCost(edges, entry); cost < least) {
      least = cost;
      best = entry;
    }
  };
  for (size_t at = 0; at + LayoutEdge::kKeyBytes <= LayoutEdge::kHeadBytes; ++at) consider(at, 0);
  for (uint16_t seed = 1; seed < kSeedsTried; ++seed) consider(best.head_length, seed);
  return best;
}

}  // namespace

LayoutEdge LinkState(std::span<LayoutEdge> edges) {
  if (edges.size() <= kLongestPlainChain) {
    for (size_t at = 1; at < edges.size(); ++at) edges[at - 1].alternative = &edges[at];
    return edges.front();
  }
  LayoutEdge entry = BestSwitch(edges);
  // Edges that are too short for a key end every chain.
  const LayoutEdge* keyless = nullptr;
  for (auto edge = edges.rbegin(); edge != edges.rend(); ++edge) {
    if (!HasKey(*edge, entry)) edge->alternative = std::exchange(keyless, &*edge);
  }
  std::array<const LayoutEdge*, LayoutEdge::kHeadBytes> chains{};
  chains.fill(keyless);
  for (auto edge = edges.rbegin(); edge != edges.rend(); ++edge) {
    if (!HasKey(*edge, entry)) continue;
    edge->alternative = std::exchange(chains[entry.ChainFor(edge->head.data())], &*edge);
  }
  // An empty chain may lead to any edge, since that will not match.
  for (size_t at = 0; at < chains.size(); ++at) {
    entry.head[at] = static_cast<char>(chains[at] == nullptr ? 0 : chains[at] - edges.data());
  }
  return entry;
}

}  // namespace weir
