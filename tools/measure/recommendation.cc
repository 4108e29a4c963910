#include "tools/measure/recommendation.h"

#include <algorithm>

namespace weir::measure {
namespace {

bool Overlap(const Trials& one, const Trials& other) {
  return one.fastest().seconds <= other.slowest().seconds &&
         other.fastest().seconds <= one.slowest().seconds;
}

bool IsGoodEnough(const Trial& trial, const Trial& best) {
  return trial.seconds * (1 - kGoodEnough) <= best.seconds;
}

// Whether other runs of the same settings could justify more workers, or fewer.
bool CouldDisplace(const Trials& other, const Trials& chosen, const Trials& best) {
  if (other.setting().workers < chosen.setting().workers) {
    return IsGoodEnough(other.fastest(), best.slowest());
  }
  return other.setting().workers > chosen.setting().workers &&
         !IsGoodEnough(chosen.slowest(), other.fastest());
}

}  // namespace

Recommendation Recommend(std::span<const Trials> results) {
  const auto faster = [](const Trials& one, const Trials& other) {
    return one.typical().seconds < other.typical().seconds;
  };
  const Trials& best = *std::min_element(results.begin(), results.end(), faster);
  const Trials* leanest = &best;
  for (const Trials& each : results) {
    const int fewer = leanest->setting().workers - each.setting().workers;
    if (IsGoodEnough(each.typical(), best.typical()) &&
        (fewer > 0 || (fewer == 0 && faster(each, *leanest)))) {
      leanest = &each;
    }
  }
  const Trials& chosen = *std::find_if(results.begin(), results.end(), [&](const Trials& each) {
    return each.setting().workers == leanest->setting().workers &&
           (IsGoodEnough(each.typical(), best.typical()) || Overlap(each, *leanest));
  });

  Recommendation result{static_cast<size_t>(&best - results.data()),
                        static_cast<size_t>(&chosen - results.data())};
  for (size_t at = 0; at < results.size(); ++at) {
    if (at != result.chosen && Overlap(results[at], chosen)) result.rivals.push_back(at);
    result.unsure = result.unsure || CouldDisplace(results[at], chosen, best);
  }
  return result;
}

}  // namespace weir::measure
