#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace weir {

/// Turns one stream of bytes into another. Errors are DataLoss, or the sink's.
class ByteFilter {
 public:
  using Sink = absl::FunctionRef<absl::Status(std::string_view)>;

  ByteFilter() = default;
  ByteFilter(const ByteFilter&) = delete;
  ByteFilter& operator=(const ByteFilter&) = delete;
  virtual ~ByteFilter() = default;

  /// Takes the next bytes, cut anywhere.
  virtual absl::Status Add(std::string_view bytes, Sink sink) = 0;
  /// Fails if the input was cut short.
  virtual absl::Status Finish(Sink sink) = 0;

 protected:
  static constexpr size_t kPieceBytes = size_t{128} << 10;
  /// Room for what goes to the sink next.
  const std::unique_ptr<char[]> piece_ = std::make_unique_for_overwrite<char[]>(kPieceBytes);
};

}  // namespace weir
