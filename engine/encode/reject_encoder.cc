#include <array>

#include "absl/strings/escaping.h"
#include "aggregators/json_text.h"
#include "engine/common/text.h"
#include "engine/decode/json_scalars.h"
#include "weir/ports.h"

namespace weir {
namespace {

// A file's name need not be UTF-8, but the line must be.
void AppendAnyText(std::string_view text, ByteBuffer& out) {
  if (IsUtf8(text)) return AppendJsonString(text, out);
  AppendJsonString(absl::CHexEscape(Absl(text)), out);
}

}  // namespace

std::string_view ReasonName(Reason reason) {
  constexpr std::array<std::string_view, kReasonCount> kNames{
      "limit", "syntax", "time", "future", "condition", "type", "late", "undelivered"};
  return kNames[static_cast<size_t>(reason)];
}

std::string Reject::ToJson(size_t event_bytes) const {
  ByteBuffer out;
  out.Reserve(512 + std::min(event.size(), event_bytes) * 5 / 4);
  out.Append(R"({"reason":)");
  AppendJsonString(ReasonName(reason), out);
  out.Append(R"(,"message":)");
  AppendAnyText(message, out);
  out.Append(R"(,"source":)");
  AppendAnyText(source, out);
  if (partition) out.Append(Concat(R"(,"partition":)", *partition));
  out.Append(partition ? R"(,"offset":)" : R"(,"line":)");
  AppendJson(Value::Int(static_cast<int64_t>(line)), out);
  if (IsUtf8(event)) {
    out.Append(R"(,"event":)");
    AppendJsonString(Utf8Prefix(event, event_bytes), out);
  } else {
    out.Append(R"(,"event_base64":)");
    AppendJsonString(absl::Base64Escape(Absl(event).substr(0, event_bytes)), out);
  }
  out.Append("}\n");
  return std::string(out.view());
}

}  // namespace weir
