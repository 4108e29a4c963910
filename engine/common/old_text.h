#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "weir/spec.h"

namespace weir {

/// What a file held before a stream began to append to it.
class OldText {
 public:
  using ReadAt = absl::FunctionRef<absl::StatusOr<std::string>(uint64_t offset, size_t bytes)>;

  /// Gives what must be written first, so that a line that a crash cut short does not spoil the
  /// next. InvalidArgument if `format` cannot follow other text.
  absl::StatusOr<std::string_view> Read(std::string_view path, uint64_t size, OutputFormat format,
                                        ReadAt read);

  /// Each text passes through here, and the first loses a CSV header that the file starts with.
  std::string_view WithoutItsHeader(std::string_view text);

 private:
  std::string header_;
};

}  // namespace weir
