#include "tools/measure/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace weir::measure {
namespace {

std::string ThreeDigits(double amount) {
  const int decimals = amount < 9.995 ? 2 : (amount < 99.95 ? 1 : 0);
  return fmt::format("{:.{}f}", amount, decimals);
}

}  // namespace

std::string Prefixed(double amount) {
  static constexpr std::array kPrefixes{"", "k", "M", "G", "T"};
  size_t prefix = 0;
  for (; amount >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) amount /= 1000;
  if (prefix == 0) return fmt::format("{:.0f} ", amount);
  return fmt::format("{} {}", ThreeDigits(amount), kPrefixes[prefix]);
}

std::string ByteSize(size_t bytes) {
  if (bytes % (size_t{1} << 20) == 0) return fmt::format("{}MiB", bytes >> 20);
  return bytes % 1024 == 0 ? fmt::format("{}KiB", bytes >> 10) : fmt::format("{}", bytes);
}

std::string Seconds(double seconds) {
  return seconds < 0.9995 ? ThreeDigits(seconds * 1000) + " ms" : ThreeDigits(seconds) + " s";
}

std::string Percent(double share) {
  return fmt::format("{:.{}f}%", share * 100, share < 0.0995 ? 1 : 0);
}

std::string RejectsNote(const Counters& counters) {
  const auto& counts = counters.rejected_by_reason;
  const auto commonest = std::max_element(counts.begin(), counts.end()) - counts.begin();
  return fmt::format(
      "{} of {} events were rejected, most as `{}`, which skews these figures. "
      "weir group shows why.",
      counters.rejected, counters.events, ReasonName(static_cast<Reason>(commonest)));
}

std::string Wrapped(std::string_view text) {
  constexpr size_t kColumns = 80;
  std::string lines;
  while (text.size() > kColumns) {
    const size_t space = text.rfind(' ', kColumns);
    if (space == std::string_view::npos) break;
    lines.append(text.substr(0, space)).push_back('\n');
    text.remove_prefix(space + 1);
  }
  return lines.append(text) + '\n';
}

std::string Bar(double share, size_t columns, double shaded_share) {
  static constexpr std::array kEighths{" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
  const auto eighths = [&](double part) {
    return std::lround(std::clamp(part, 0.0, 1.0) * static_cast<double>(columns) * 8);
  };
  std::string bar;
  for (size_t column = 0; column < columns; ++column) {
    const auto start = static_cast<long>(column) * 8;
    const long filled = std::clamp(eighths(share) - start, 0L, 8L);
    const bool shaded = eighths(shaded_share) - start >= 4;
    bar += shaded ? (filled >= 4 ? "█" : "░") : kEighths[static_cast<size_t>(filled)];
  }
  return bar;
}

}  // namespace weir::measure
