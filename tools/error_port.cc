#include "tools/error_port.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "engine/common/text.h"
#include "tools/command.h"
#include "tools/console.h"

namespace weir::cli {
namespace {

constexpr uint64_t kShownRejects = 10;
constexpr size_t kShownEventBytes = 200;

}  // namespace

absl::Status ErrorPort::Open(const std::string& path, bool stream) {
  path_ = path;
  if (path.empty()) return absl::OkStatus();
  return file_.Open(path, stream ? OutputFile::Mode::kAppend : OutputFile::Mode::kTruncate,
                    OutputFile::Readers::kOwnerOnly);
}

void ErrorPort::Resume(const Counters& counters) {
  std::copy(counters.rejected_by_reason.begin(), counters.rejected_by_reason.end(),
            counts_.begin());
}

absl::Status ErrorPort::Write(std::span<const Reject> rejects) {
  std::string lines;
  for (const Reject& reject : rejects) {
    counts_[static_cast<size_t>(reject.reason)].fetch_add(1, std::memory_order_relaxed);
    if (file_.is_open()) {
      lines += reject.ToJson();
    } else if (path_.empty() && shown_++ < kShownRejects) {
      lines += reject.ToJson(kShownEventBytes);
    }
  }
  if (file_.is_open()) return file_.Write(lines);
  if (!lines.empty()) PrintToStandardError(lines);
  return absl::OkStatus();
}

void ErrorPort::ReportCounts() {
  uint64_t total = 0;
  std::vector<std::string> reasons;
  for (size_t reason = 0; reason < kReasonCount; ++reason) {
    const uint64_t count = counts_[reason];
    if (count > 0) reasons.push_back(Concat(ReasonName(static_cast<Reason>(reason)), " ", count));
    total += count;
  }
  if (std::exchange(reported_, total) == total) return;
  Say(Concat(total, total == 1 ? " event" : " events", " rejected (", absl::StrJoin(reasons, ", "),
             "); ", !path_.empty() ? "see " + path_ : "--errors FILE keeps them all"));
}

void ErrorPort::ReportCountsIfDue() {
  if (absl::Now() - last_report_ < absl::Minutes(1)) return;
  ReportCounts();
  last_report_ = absl::Now();
}

uint64_t ErrorPort::rejected() const {
  uint64_t total = 0;
  for (const std::atomic<uint64_t>& count : counts_) total += count;
  return total;
}

int ErrorPort::ExitStatus(uint64_t events) const {
  return RejectedAll(events) || (rejected() > 0 && path_.empty()) ? kExitRejects : kExitOk;
}

}  // namespace weir::cli
