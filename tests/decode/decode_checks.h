#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "engine/decode/block.h"

// Each check returns a description of the first disagreement, or an empty string.

namespace weir::testing {

/// Runs `check` once for each instruction set that both the build and the machine have.
std::string OnEveryVectorWidth(const std::function<std::string()>& check);

/// Holds the learned layouts to the general path, on a fixed list of fields. Adds the number of
/// events that took the fast path to `matched`.
std::string CompareJsonPaths(std::string_view text, Syntax syntax, uint64_t& matched);

/// By a plain reading of RFC 8259, which shares no code with the decoder.
bool IsJson(std::string_view text);

/// Holds the general path to IsJson().
std::string CompareWithGrammar(std::string_view text);

/// Holds the vector scan of CSV with three columns to reading it a row at a time.
std::string CompareCsvPaths(std::string_view text);

}  // namespace weir::testing
