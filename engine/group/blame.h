#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

namespace weir {

/// Puts `--flag: ` before an error's message, and records that for BlamedPart().
absl::Status Blame(const absl::Status& status, std::string_view flag, size_t index = 0);

template <class T>
absl::StatusOr<T> Blame(absl::StatusOr<T> result, std::string_view flag, size_t index = 0) {
  if (result.ok()) return result;
  return Blame(result.status(), flag, index);
}

}  // namespace weir
