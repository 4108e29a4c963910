#include "engine/common/time_zone.h"

#include <unistd.h>

#include <cstdlib>
#include <string>

#include "engine/common/text.h"

namespace weir {

std::optional<absl::TimeZone> FindTimeZone(std::string_view name) {
  if (name.empty() || name == "UTC") return absl::UTCTimeZone();
  // The name is a path below the database, and must stay there.
  constexpr std::string_view kNeverInAName(".:\0", 3);
  if (name.starts_with('/') || name.find("//") != kNotFound ||
      name.find_first_of(kNeverInAName) != kNotFound) {
    return std::nullopt;
  }
  // Abseil keeps every name that it is asked for, and a stream may bring any number.
  const char* const folder = std::getenv("TZDIR");
  const std::string path =
      Concat(folder != nullptr && *folder != 0 ? folder : "/usr/share/zoneinfo", "/", name);
  absl::TimeZone zone;
  if (access(path.c_str(), R_OK) != 0 || !absl::LoadTimeZone(Absl(name), &zone))
    return std::nullopt;
  return zone;
}

}  // namespace weir
