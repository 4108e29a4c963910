#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace weir::fuzz {

struct Target {
  std::string name;
  /// Takes any bytes. Returns what went wrong, or an empty string.
  std::string (*check)(std::string_view input);
  /// Inputs to start from, among them each that once failed.
  std::vector<std::string> seeds;
};

std::vector<Target> Targets();

Target JsonTarget();
Target CsvTarget();
Target TimeTarget();
Target BloblangTarget();
Target SpecTarget();

/// Removes the first byte, and returns it as a number below `choices`. A digit stands for itself.
size_t TakeChoice(std::string_view& input, size_t choices);

/// Removes and returns what comes before the first `~`, and removes that too.
std::string_view TakePart(std::string_view& input);

/// Whether Bloblang in `text` may open a file, or ask for so much work that fuzzing stalls.
bool IsUnfitToRun(std::string_view text);

/// Empty if they are equal.
std::string Disagreement(std::string_view what, std::string_view got, std::string_view want);

}  // namespace weir::fuzz
