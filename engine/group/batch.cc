#include "engine/group/batch.h"

#include "engine/decode/decoder.h"

namespace weir {

std::string_view Batch::EventOf(uint32_t row, std::string& spelled) const {
  const Extent extent = events.extents()[row];
  if (format->syntax != Syntax::kValues) return EventText(text.view(), extent);
  return spelled = ValuesAsJson(text.view().substr(extent.begin), plan.events.fields);
}

Fault Batch::FaultOf(uint32_t row, Reason reason, std::string message) const {
  std::string spelled;
  return {events.extents()[row].begin, reason, std::move(message),
          std::string(EventOf(row, spelled))};
}

}  // namespace weir
