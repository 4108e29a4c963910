#include "engine/decode/block.h"

#include "aggregators/utf8.h"
#include "engine/common/limits.h"

namespace weir {

Fault LimitFault(size_t offset, std::string_view event, std::string_view message) {
  return {offset, Reason::kLimit, std::string(message),
          std::string(Utf8Prefix(event, kShownOfOversizeBytes))};
}

Fault OversizeFault(size_t offset, std::string_view event) {
  return LimitFault(offset, event, "the event is larger than 64 MiB");
}

Fault EncodingFault(size_t offset, std::string_view event) {
  return {offset, Reason::kSyntax, "the text is not UTF-8; name its encoding with --encoding",
          std::string(event)};
}

}  // namespace weir
