#include "engine/group/blame.h"

#include "absl/strings/cord.h"
#include "engine/common/text.h"
#include "weir/spec.h"

namespace weir {
namespace {

constexpr const char* kLocationPayload = "weir/spec-location";

}  // namespace

absl::Status Blame(const absl::Status& status, std::string_view flag, size_t index) {
  if (status.ok()) return status;
  absl::Status blamed = UsageError("--", flag, ": ", status.message());
  blamed.SetPayload(kLocationPayload, absl::Cord(Concat(flag, " ", index)));
  return blamed;
}

std::optional<SpecLocation> BlamedPart(const absl::Status& status) {
  const auto payload = status.GetPayload(kLocationPayload);
  if (!payload) return std::nullopt;
  const std::string text(*payload);
  const size_t space = text.find(' ');
  return SpecLocation{text.substr(0, space), std::stoul(text.substr(space))};
}

}  // namespace weir
