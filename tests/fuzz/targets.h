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
Target PartialsTarget();
Target CheckpointTarget();

/// Where a target stops a job, since `fill` and `slide` can make very many rows of two events.
inline constexpr size_t kMostOutputBytes = 20'000;

/// Small configs that have every kind of state between them, and events for those.
std::vector<std::string> StatefulJobs();
inline constexpr std::string_view kStatefulEvents = R"({"t":1,"k":"a","v":[1],"n":1.5}
{"t":2,"k":"a","v":"some text of more than sixteen bytes","n":-7}
{"t":3,"k":"a","v":null,"n":123456789012345678901234567890}
{"t":4,"k":2.5,"v":true,"n":1e308}
)";

/// Removes the first byte, and returns it as a number below `choices`. A digit stands for itself.
size_t TakeChoice(std::string_view& input, size_t choices);

/// Removes and returns what comes before the first `~`, and removes that too.
std::string_view TakePart(std::string_view& input);

/// Whether Bloblang in `text` may open a file, or ask for so much work that fuzzing stalls.
bool IsUnfitToRun(std::string_view text);

/// Empty if they are equal.
std::string Disagreement(std::string_view what, std::string_view got, std::string_view want);

}  // namespace weir::fuzz
