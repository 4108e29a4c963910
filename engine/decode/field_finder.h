#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "engine/decode/field_path.h"
#include "engine/decode/json_reader.h"

namespace weir {

/// Which of a path's dots are inside members' names: bit i for the dot after segment i.
using Route = uint64_t;
inline constexpr size_t kLongestRoute = 64;

/// The dots that a member covers when it stands for `count` segments from `from`.
constexpr Route RouteBits(size_t from, size_t count) {
  return from + count > kLongestRoute ? 0 : ((Route{1} << (count - 1)) - 1) << from;
}

struct FoundField {
  uint32_t token = 0;
  Route route = 0;
};

/// Follows `path`, from segment `from` on, from a token of the reader's document. Of repeated
/// members the last counts, and a member whose name covers more segments wins.
std::optional<FoundField> FindField(const JsonReader& reader, const FieldPath& path, Arena& scratch,
                                    size_t from = 0, uint32_t token = 0);

}  // namespace weir
