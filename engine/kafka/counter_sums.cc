#include "engine/kafka/counter_sums.h"

#include <algorithm>

#include "engine/group/outlet.h"

namespace weir::kafka {

void AddCounters(const Counters& more, Counters& sum) {
  for (const auto count :
       {&Counters::events, &Counters::grouped, &Counters::filtered, &Counters::rejected,
        &Counters::resumed, &Counters::rows, &Counters::bytes, &Counters::input_bytes,
        &Counters::open_groups, &Counters::state_bytes, &Counters::spill_bytes,
        &Counters::spilled_bytes}) {
    sum.*count += more.*count;
  }
  for (size_t reason = 0; reason < kReasonCount; ++reason)
    sum.rejected_by_reason[reason] += more.rejected_by_reason[reason];
  if (more.watermark)
    sum.watermark = std::min(*more.watermark, sum.watermark.value_or(*more.watermark));
  sum.last_window_end = std::max(sum.last_window_end, more.last_window_end);
  sum.workers.resize(std::max(sum.workers.size(), more.workers.size()));
  for (size_t index = 0; index < more.workers.size(); ++index) {
    sum.workers[index].events += more.workers[index].events;
    sum.workers[index].blocks += more.workers[index].blocks;
    sum.workers[index].busy_seconds += more.workers[index].busy_seconds;
    sum.workers[index].queued += more.workers[index].queued;
  }
  AddSeconds(sum.seconds, more.seconds);
}

}  // namespace weir::kafka
