#include <algorithm>
#include <array>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "aggregators/json_text.h"
#include "engine/common/text.h"
#include "weir/config.h"

namespace weir {

absl::StatusOr<uint64_t> ParseCount(std::string_view text, uint64_t least, uint64_t most) {
  uint64_t count = 0;
  if (absl::SimpleAtoi(Absl(text), &count) && count >= least && count <= most) return count;
  return UsageError(Quoted(text), " is not a whole number from ", least,
                    most == UINT64_MAX ? " up" : Concat(" to ", most));
}

absl::StatusOr<uint64_t> ParseSize(std::string_view text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string unit = absl::AsciiStrToLower(Absl(Trimmed(text.substr(digits))));
  constexpr std::array<const char*, 5> kPrefixes = {"", "k", "m", "g", "t"};
  for (size_t power = 0; power < kPrefixes.size(); ++power) {
    const std::string prefix = kPrefixes[power];
    if (unit != prefix && unit != prefix + "b" && unit != prefix + "ib") continue;
    const absl::StatusOr<uint64_t> count =
        ParseCount(text.substr(0, digits), 0, UINT64_MAX >> (10 * power));
    if (count.ok()) return *count << (10 * power);
  }
  return UsageError(Quoted(text), " is not a size, such as 65536, 64KiB or 1MiB");
}

}  // namespace weir
