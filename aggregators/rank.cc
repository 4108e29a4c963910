#include "aggregators/rank.h"

#include <cmath>

#include "absl/numeric/int128.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace weir {

absl::StatusOr<Rank> Rank::Parse(std::span<const std::string> arguments) {
  absl::string_view text = arguments.size() == 1 ? absl::string_view(arguments[0]) : "";
  const bool marked = absl::ConsumeSuffix(&text, "%");
  double percent = 0;
  if (!absl::SimpleAtod(text, &percent) || !(percent >= 0 && percent <= 100)) {
    return absl::InvalidArgumentError("takes a field and a rank from 0 to 100, such as 99");
  }
  if (!marked && percent > 0 && percent < 1) {
    return absl::InvalidArgumentError(absl::StrCat(
        "takes a rank from 0 to 100: write ", percent * 100, ", or ", text, "% if you mean that"));
  }
  Rank rank;
  rank.parts_ = static_cast<uint64_t>(std::llround(percent * (static_cast<double>(kAll) / 100)));
  return rank;
}

Rank::Position Rank::Of(uint64_t whole) const {
  const absl::uint128 product = absl::uint128(whole) * parts_;
  return {static_cast<uint64_t>(product / kAll),
          static_cast<double>(product % kAll) / static_cast<double>(kAll)};
}

}  // namespace weir
