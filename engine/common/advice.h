#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

// Parts of messages that help a person to mend a mistake.

namespace weir {

/// `; did you mean "name"?` for the known name nearest to `typed`, or nothing if none is near.
std::string DidYouMean(std::string_view typed, std::span<const std::string> known);

/// `"typed" is not one of a, b`, and then DidYouMean().
std::string NotOneOf(std::string_view typed, std::span<const std::string> known);

/// Two indented lines, each after a line end: the line of `source` that holds byte `offset`, and a
/// caret under that byte.
std::string PointAt(std::string_view source, size_t offset);

}  // namespace weir
