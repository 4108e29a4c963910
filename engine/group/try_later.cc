#include "absl/strings/cord.h"
#include "weir/ports.h"

namespace weir {
namespace {

// Sets it apart from a sink that is unavailable for good.
constexpr const char* kTryLaterPayload = "weir/try-later";

}  // namespace

absl::Status TryLater() {
  static const absl::Status* const status = [] {
    auto* const made = new absl::Status(absl::UnavailableError("try later"));
    made->SetPayload(kTryLaterPayload, absl::Cord());
    return made;
  }();
  return *status;
}

bool IsTryLater(const absl::Status& status) {
  return absl::IsUnavailable(status) && status.GetPayload(kTryLaterPayload).has_value();
}

}  // namespace weir
