#pragma once

#include <cstddef>

// What weir refuses, so that no input can take unbounded memory or stack. The manual lists them.

namespace weir {

inline constexpr size_t kMaxEventBytes = size_t{64} << 20;
inline constexpr size_t kMaxNesting = 1024;
/// How much of an event over a limit its reject shows.
inline constexpr size_t kShownOfOversizeBytes = 1024;

/// For a config and for an expression.
inline constexpr size_t kMaxSourceBytes = size_t{1} << 20;
inline constexpr size_t kMaxSourceDepth = 256;
/// The fields that a job reads, and the entries of each of its lists.
inline constexpr size_t kMaxFields = 10'000;

inline constexpr int kMaxWorkers = 1024;
inline constexpr size_t kMaxBlockBytes = size_t{64} << 20;
/// How many windows one event may fall into.
inline constexpr int kMaxOverlap = 10'000;

}  // namespace weir
