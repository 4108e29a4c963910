#include "tools/measure/bench_report.h"

#include <fmt/core.h>

#include <vector>

#include "absl/strings/str_join.h"
#include "tools/measure/figures.h"

namespace weir::measure {

std::string BenchReport::Text() const {
  constexpr size_t kBarColumns = 40;
  const Trial& trial = trials.typical();
  const Counters& counters = trial.counters;
  std::string text = fmt::format(
      "input        {}events in {}B, to {}rows\n"
      "setting      {}\n"
      "time         {} (the median of {}; {} to {})\n"
      "throughput   {}events/s, {:.2f} GB/s\n"
      "peak memory  {}B\n\n",
      Counted(counters.events), Prefixed(static_cast<double>(counters.bytes)),
      Counted(counters.rows), trials.setting().Flags(), Seconds(trial.seconds), trials.size(),
      Seconds(trials.fastest().seconds), Seconds(trials.slowest().seconds),
      Counted(trial.events_per_second()), trial.bytes_per_second() / 1e9,
      Prefixed(static_cast<double>(peak_memory_bytes)));
  for (const StageShare& stage : StageShares(counters.seconds)) {
    std::string line = fmt::format("{:<7}{:>5} {}", stage.name, Percent(stage.share),
                                   Bar(stage.share, kBarColumns));
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  text += fmt::format("\n{} of that is serial: more workers cannot spread it.\n",
                      Percent(SerialShare(counters.seconds)));
  return counters.rejected > 0 ? text + Wrapped(RejectsNote(counters)) : text;
}

std::string BenchReport::Json() const {
  const Trial& trial = trials.typical();
  const Counters& counters = trial.counters;
  std::vector<std::string> shares;
  for (const StageShare& stage : StageShares(counters.seconds)) {
    shares.push_back(fmt::format(R"("{}":{:.4f})", stage.name, stage.share));
  }
  return fmt::format(R"({{"events":{},"rejected":{},"bytes":{},"rows":{},"repeats":{},{},)"
                     R"("peak_memory_bytes":{},"stage_shares":{{{}}},"serial_share":{:.4f}}})"
                     "\n",
                     counters.events, counters.rejected, counters.bytes, counters.rows,
                     trials.size(), trials.JsonMembers(), peak_memory_bytes,
                     absl::StrJoin(shares, ","), SerialShare(counters.seconds));
}

}  // namespace weir::measure
