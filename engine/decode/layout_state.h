#pragma once

#include <span>

#include "engine/decode/layout_matcher.h"

namespace weir {

/// Chains the edges that leave one state, and returns the edge by which the matcher enters it: the
/// first of a few, or a switch over many. `edges` are at most 255, and stay where they are.
LayoutEdge LinkState(std::span<LayoutEdge> edges);

}  // namespace weir
