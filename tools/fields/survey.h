#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/fields/profile.h"
#include "weir/files.h"

namespace weir::fields {

struct Survey {
  std::vector<Field> fields;
  uint64_t events = 0;
  /// False if the input goes on after the sample.
  bool complete = true;
  /// There are more fields than are listed.
  bool overflowed = false;
  /// If the input is one document that is mostly an array of objects, then those were taken for the
  /// events, and this is the array's path.
  std::string records;
};

/// Looks at the events in about the first `sample_bytes` of an input's text.
absl::StatusOr<Survey> SurveyInput(
    const InputFile& file, const InputSpec& input, uint64_t sample_bytes,
    const std::function<absl::Status(std::span<const Reject>)>& reject);

}  // namespace weir::fields
