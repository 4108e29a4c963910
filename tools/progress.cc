#include "tools/progress.h"

#include <algorithm>

#include "absl/strings/str_format.h"

namespace weir::cli {

std::string ProgressLine(const Counters& counters, uint64_t total_bytes, absl::Duration elapsed) {
  const auto bytes = static_cast<double>(counters.input_bytes);
  std::string figures = absl::StrFormat("%.1fM events  %.2f GB  %.0f MB/s",
                                        static_cast<double>(counters.events) / 1e6, bytes / 1e9,
                                        bytes / 1e6 / absl::ToDoubleSeconds(elapsed));
  if (total_bytes == 0 || bytes == 0) return figures;

  constexpr size_t kBarWidth = 20;
  const double share = std::min(1.0, bytes / static_cast<double>(total_bytes));
  std::string bar(static_cast<size_t>(share * kBarWidth), '#');
  bar.resize(kBarWidth, '.');
  const absl::Duration left = absl::Ceil(elapsed * (1 / share - 1), absl::Seconds(1));
  return absl::StrFormat("[%s] %3d%%  %s  %s", bar, static_cast<int>(share * 100), figures,
                         share < 1 ? absl::FormatDuration(left) + " left" : "finishing");
}

}  // namespace weir::cli
