#include "tools/stats.h"

#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "engine/common/text.h"

namespace weir::cli {
namespace {

std::string StagesJson(const StageSeconds& seconds) {
  return absl::StrFormat(
      R"({"read":%.6f,"decode":%.6f,"select":%.6f,"key":%.6f,"fold":%.6f,"merge":%.6f,)"
      R"("encode":%.6f,"write":%.6f,"serial":%.6f})",
      seconds.read, seconds.decode, seconds.select, seconds.key, seconds.fold, seconds.merge,
      seconds.encode, seconds.write, seconds.serial);
}

std::string StatsJson(const Counters& counters, absl::Duration elapsed) {
  std::vector<std::string> reasons;
  for (size_t reason = 0; reason < kReasonCount; ++reason) {
    reasons.push_back(Concat("\"", ReasonName(static_cast<Reason>(reason)),
                             "\":", counters.rejected_by_reason[reason]));
  }
  std::vector<std::string> workers;
  for (const WorkerCounters& worker : counters.workers) {
    workers.push_back(absl::StrFormat(R"({"events":%d,"blocks":%d,"busy_seconds":%.6f})",
                                      worker.events, worker.blocks, worker.busy_seconds));
  }
  return absl::StrFormat(
      R"({"events":%d,"grouped":%d,"filtered":%d,"rejected":%d,"resumed":%d,"rows":%d,"bytes":%d,)"
      R"("seconds":%.6f,"workers":[%s],"rejected_by_reason":{%s},"spilled_bytes":%d,)"
      R"("stage_seconds":%s})"
      "\n",
      counters.events, counters.grouped, counters.filtered, counters.rejected, counters.resumed,
      counters.rows, counters.bytes, absl::ToDoubleSeconds(elapsed), absl::StrJoin(workers, ","),
      absl::StrJoin(reasons, ","), counters.spilled_bytes, StagesJson(counters.seconds));
}

}  // namespace

absl::Status StatsFile::Open(const std::string& path) {
  return path.empty() ? absl::OkStatus() : file_.Open(path, OutputFile::Mode::kReplace);
}

absl::Status StatsFile::Finish(absl::Status outcome, const Counters& counters) {
  if (!file_.is_open() || absl::IsInvalidArgument(outcome)) return outcome;
  const absl::Status written = file_.Write(StatsJson(counters, absl::Now() - start_));
  outcome.Update(written.ok() ? file_.Commit() : written);
  return outcome;
}

}  // namespace weir::cli
