#include "tools/timing_flags.h"

#include <utility>

#include "engine/common/text.h"
#include "tools/console.h"
#include "tools/job_outputs.h"

namespace weir::cli {

absl::StatusOr<measure::TimedJob> TimingRequest::CreateJob() const {
  JobConfig timed = config;
  OutputSpec& output = timed.options.output;
  if (!timed.Has("format") && !paths.output.empty()) {
    output.format = DefaultFormat(paths.output, output);
  }
  if (!paths.output.empty() || !paths.errors.empty() || !paths.stats.empty()) {
    Say("a timed run writes nothing to --output, --errors or --stats");
  }
  return measure::TimedJob::Create(std::move(timed));
}

Flags TimingFlags(TimingRequest& request) {
  const auto parse_repeats = [](std::string_view text) { return ParseCount(text, 1, 1000); };
  Flags flags = {
      InputFilesFlag(request.inputs),
      {"Measuring", "--repeats", "N",
       Concat("Runs of each setting (default: ", request.repeats, ")"),
       Into(request.repeats, parse_repeats)},
      {"Measuring", "--json", "", "Report as JSON", Into(request.json)},
  };
  for (Flag& flag : JobFlags(request.config)) flags.push_back(std::move(flag));
  for (Flag& flag : OutputFlags(request.paths)) {
    flag.help = "Accepted as by weir group, but not written";
    flags.push_back(std::move(flag));
  }
  return flags;
}

absl::StatusOr<int> PrintTimingReport(const measure::TimedJob& job, std::string_view report) {
  for (const std::string& warning : job.warnings()) Warn(warning);
  return PrintAndFinish(report);
}

}  // namespace weir::cli
