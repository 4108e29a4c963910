#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/common/descriptor.h"

namespace weir {

enum class Reach : uint8_t { kLoopbackOnly, kAnywhere };

struct ListeningSocket {
  Descriptor socket;
  /// `HOST:PORT`, with the port that was taken.
  std::string address;
};

/// Listens on `HOST:PORT` or `[IPv6]:PORT`. InvalidArgument if that is no address, and
/// PermissionDenied, before anything is bound, if it is beyond `reach`.
absl::StatusOr<ListeningSocket> Listen(std::string_view address, Reach reach);

}  // namespace weir
