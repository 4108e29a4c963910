#include <algorithm>

#include "absl/strings/match.h"
#include "aggregators/collections.h"
#include "aggregators/counts.h"
#include "aggregators/distinct_values.h"
#include "aggregators/ends.h"
#include "aggregators/extreme_events.h"
#include "aggregators/extremes.h"
#include "aggregators/percentiles.h"
#include "aggregators/sketches.h"
#include "aggregators/spread.h"
#include "aggregators/sums.h"
#include "weir/aggregator.h"

namespace weir {

AggregatorRegistry::AggregatorRegistry() {
  constexpr bool kKeepNulls = false;
  constexpr bool kSkipNulls = true;
  Register<Average>("average");
  Register<Average>("avg");
  Register<Collect<kKeepNulls>>("collect");
  Register<Collect<kSkipNulls>>("collectNotNull");
  Register<CollectDistinct<kKeepNulls>>("collectDistinct");
  Register<CollectDistinct<kSkipNulls>>("collectDistinctNotNull");
  Register<Count<kKeepNulls>>("count");
  Register<Count<kSkipNulls>>("countNotNull");
  Register<First<kKeepNulls>>("first");
  Register<First<kSkipNulls>>("firstNotNull");
  Register<Last<kKeepNulls>>("last");
  Register<Last<kSkipNulls>>("lastNotNull");
  Register<MinMax<Extreme::kGreatest>>("max");
  Register<MinMax<Extreme::kLeast>>("min");
  Register<Sum>("sum");

  Register<ApproxDistinct>("approxDistinct");
  Register<ApproxPercentile>("approxPercentile");
  Register<CountDistinct>("countDistinct");
  Register<Dict</*AllText=*/false>>("dict");
  Register<ExtremeEvent<Extreme::kGreatest>>("maxBy");
  Register<ExtremeEvent<Extreme::kLeast>>("minBy");
  Register<Median>("median");
  Register<Percentile>("percentile");
  Register<Spread</*Root=*/true>>("stddev");
  Register<Spread</*Root=*/false>>("variance");
  Register<TopK>("topK");
}

const AggregatorRegistry::Entry* AggregatorRegistry::Find(std::string_view name) const {
  const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) {
    return absl::EqualsIgnoreCase(entry.name, {name.data(), name.size()});
  });
  return found == entries_.end() ? nullptr : &*found;
}

void AggregatorRegistry::Add(Entry entry) {
  if (const Entry* const old = Find(entry.name))
    entries_.erase(entries_.begin() + (old - entries_.data()));
  entries_.push_back(std::move(entry));
}

}  // namespace weir
