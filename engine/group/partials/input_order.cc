#include "engine/group/partials/input_order.h"

#include <algorithm>
#include <utility>

namespace weir {
namespace {

constexpr int kPlaceBitsInSource = 48;

}  // namespace

Place InputOrder::Find(Source& source, Split& split, uint32_t splits) {
  std::vector<Output>& outputs = source.outputs;
  size_t& next = split.next_output;
  while (next < outputs.size() && outputs[next].splits != splits) ++next;
  if (next == outputs.size()) outputs.push_back({source.end, splits});
  return std::max(outputs[next].first, split.end);
}

Place InputOrder::OffsetOf(const Partial& partial) {
  Source& source = sources_[partial.source];
  const Place first = Find(source, source.splits[{partial.splits, partial.split}], partial.splits);
  return partial.source ? ((Place{*partial.source} + 1) << kPlaceBitsInSource) + first : first;
}

Place InputOrder::OffsetInWindow(const Partial& partial, WindowIndex window) {
  Report& report = reports_[{window, partial.source, partial.split}];
  if (partial.piece == 0 && partial.first_place != 0) {
    report.offset = std::max(report.last_place + 1, partial.first_place) - partial.first_place;
    report.last_place = partial.last_place + report.offset;
  }
  return report.offset;
}

void InputOrder::ForgetWindowsBefore(WindowIndex window) {
  reports_.erase(reports_.begin(), reports_.lower_bound({window, std::nullopt, 0}));
}

bool InputOrder::End(const Partial& partial) {
  Source& source = sources_[partial.source];
  Split& split = source.splits[{partial.splits, partial.split}];
  split.end = Find(source, split, partial.splits) + partial.events.total();
  source.end = std::max(source.end, split.end);
  return !std::exchange(source.outputs[split.next_output++].counted, true);
}

}  // namespace weir
