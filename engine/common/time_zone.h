#pragma once

#include <optional>
#include <string_view>

#include "absl/time/time.h"

namespace weir {

/// The zone of that name in the system's database; UTC if it is empty. The name may be any text.
std::optional<absl::TimeZone> FindTimeZone(std::string_view name);

}  // namespace weir
