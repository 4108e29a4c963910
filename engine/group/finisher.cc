#include "engine/group/finisher.h"

#include <algorithm>
#include <numeric>

#include "aggregators/key.h"

namespace weir {

Columns Finisher::Finish(WindowIndex window, std::span<const GroupRef> groups, Purpose purpose,
                         Arena& arena) {
  const RowPlan& plan = plan_.rows;
  const size_t count = groups.size();
  cells_.resize(std::max(cells_.size(), count * plan.column_count));
  columns_.resize(plan.column_count);
  for (size_t column = 0; column < columns_.size(); ++column)
    columns_[column] = cells_.data() + column * count;
  rows_.resize(count);
  std::iota(rows_.begin(), rows_.end(), 0U);

  const size_t key_count = plan_.events.keys.size();
  constexpr size_t kAhead = 16;
  for (size_t row = 0; row < count; ++row) {
    if (row + kAhead < count) plan_.Prefetch(groups[row + kAhead].entry());
    const char* key = groups[row].entry() + plan_.state_bytes;
    for (size_t column = 0; column < key_count; ++column) columns_[column][row] = UnpackValue(key);
  }
  size_t column = key_count;
  for (const PlannedAggregation& aggregation : plan_.aggregations) {
    if (purpose == Purpose::kOutput || plan.needed_for_choice[column]) {
      for (size_t row = 0; row < count; ++row) {
        columns_[column][row] =
            aggregation.aggregator->Finish(groups[row].entry() + aggregation.offset, arena);
      }
    }
    ++column;
  }
  for (; column < plan.given_count; ++column) {
    if (!plan.needed_for_choice[column]) continue;
    const WindowGrid& grid = plan_.grid;
    const EdgeText edge =
        grid.Format(column + 1 < plan.given_count ? grid.Start(window) : grid.End(window));
    std::fill_n(columns_[column], count, Value::String(arena.Copy(edge.view())));
  }

  Columns columns{columns_.data(), plan.given_count, NumberStyle::kPlain,
                  [](uint32_t) { return std::string_view(); }};
  for (const Computation& computation : plan.computations)
    computation.Run(columns, rows_, arena, failures_);
  return columns;
}

}  // namespace weir
