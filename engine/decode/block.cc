#include "engine/decode/block.h"

#include "engine/common/limits.h"

namespace weir {

Fault LimitFault(size_t offset, std::string_view event, std::string_view message) {
  // Cut between characters, so that valid text stays valid.
  size_t size = std::min(event.size(), kShownOfOversizeBytes);
  while (size < event.size() && size > kShownOfOversizeBytes - 4 && (event[size] & 0xC0) == 0x80) {
    --size;
  }
  return {offset, Reason::kLimit, std::string(message), std::string(event.substr(0, size))};
}

Fault OversizeFault(size_t offset, std::string_view event) {
  return LimitFault(offset, event, "the event is larger than 64 MiB");
}

Fault EncodingFault(size_t offset, std::string_view event) {
  return {offset, Reason::kSyntax, "the text is not UTF-8; name its encoding with --encoding",
          std::string(event)};
}

}  // namespace weir
