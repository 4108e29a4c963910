#pragma once

#include "absl/status/status.h"
#include "engine/config/yaml.h"
#include "weir/config.h"

namespace weir {

/// Gives `setting` the value that a config has for it. A mistake starts with its place.
absl::Status ReadSetting(const YamlNode& node, const Setting& setting, JobConfig& config);

}  // namespace weir
