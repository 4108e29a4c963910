#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "tools/output_file.h"
#include "weir/counters.h"
#include "weir/ports.h"

namespace weir::cli {

/// Where rejected events go: all of them to --errors, or else the first few to standard error.
class ErrorPort {
 public:
  /// `path` is --errors, or empty. A stream appends to it.
  absl::Status Open(const std::string& path, bool stream);
  /// In place of Open(), where another writes the file.
  void OnlyCount(const std::string& path) { path_ = path; }
  /// Counts the rejects of earlier runs too.
  void Resume(const Counters& counters);

  /// For one thread at a time.
  absl::Status Write(std::span<const Reject> rejects);
  absl::Status Sync() const { return file_.Sync(); }

  /// Puts the count by reason on standard error, unless it is the same as last time. For one
  /// thread at a time, which may run beside Write().
  void ReportCounts();
  /// The same, for a stream: at most once a minute.
  void ReportCountsIfDue();

  uint64_t rejected() const;
  /// Whether there were events, and this port got them all.
  bool RejectedAll(uint64_t events) const { return events > 0 && rejected() == events; }
  /// Of a run that finished.
  int ExitStatus(uint64_t events) const;

 private:
  std::string path_;
  OutputFile file_;
  std::array<std::atomic<uint64_t>, kReasonCount> counts_{};
  uint64_t shown_ = 0;
  uint64_t reported_ = 0;
  absl::Time last_report_ = absl::Now();
};

}  // namespace weir::cli
