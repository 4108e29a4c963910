#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/fields/survey.h"

namespace weir::fields {

/// Flags of `weir group` for a first look at the input: a key with few values, windows if every
/// event has a time, and a measure. None of the surveyed events would be rejected under them.
std::vector<std::string> SuggestFlags(const Survey& survey);

/// The words as one line that bash reads back unchanged.
std::string ShellLine(std::span<const std::string> words);

}  // namespace weir::fields
