#include "tests/fuzz/targets.h"

#include <algorithm>
#include <cstdint>

#include "engine/common/text.h"

namespace weir::fuzz {

std::vector<Target> Targets() {
  return {JsonTarget(), CsvTarget(),      TimeTarget(),      BloblangTarget(),
          SpecTarget(), PartialsTarget(), CheckpointTarget()};
}

std::vector<std::string> StatefulJobs() {
  return {
      "{by: k, agg: [count(), countNotNull(v), sum(n)], time: t, every: 1m, slide: 30s}",
      "{by: [k, v], agg: [average(n), stddev(n)], sort: -k, limit: 2}",
      "{agg: [min(n), max(k), first(v), lastNotNull(v)], time: t, every: 1mo, fill: true}",
      "agg: [collect(v), collectDistinct(v)]",
      "agg: [countDistinct(v), countDistinct(t), approxDistinct(v)]",
      "agg: [median(n), 'approxPercentile(n, 90)']",
      "agg: ['topK(v, 2)', 'dict(k, v)']",
      "{agg: ['minBy(v, n)', 's=sum(t) if t > 1'], calc: c=s * 2, having: c > 0}",
  };
}

size_t TakeChoice(std::string_view& input, size_t choices) {
  if (input.empty()) return 0;
  const auto byte = static_cast<uint8_t>(input.front() - '0');
  input.remove_prefix(1);
  return byte % choices;
}

std::string_view TakePart(std::string_view& input) {
  const std::string_view part = input.substr(0, input.find('~'));
  input.remove_prefix(std::min(input.size(), part.size() + 1));
  return part;
}

bool IsUnfitToRun(std::string_view text) {
  const auto has = [text](std::string_view word) { return text.find(word) != kNotFound; };
  if (has("import") || has("from ") || has("from\"") || has("from\t")) return true;
  if (!has("range") && !has("repeat")) return false;
  size_t digits = 0;
  return std::ranges::any_of(text, [&digits](char byte) {
    digits = byte >= '0' && byte <= '9' ? digits + 1 : 0;
    return digits > 2;
  });
}

std::string Disagreement(std::string_view what, std::string_view got, std::string_view want) {
  return got == want ? "" : Concat(what, ": got\n", got, "\nwant\n", want, "\n");
}

}  // namespace weir::fuzz
