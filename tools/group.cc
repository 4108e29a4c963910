#include <memory>

#include "aggregators/json_text.h"
#include "engine/common/text.h"
#include "tools/commands.h"
#include "tools/job_flags.h"
#include "tools/run_job.h"

namespace weir::cli {
namespace {

constexpr const char* kExamples = R"(Aggregations:
  count countNotNull sum average min max first firstNotNull last lastNotNull collect
  collectNotNull collectDistinct collectDistinctNotNull countDistinct approxDistinct median
  percentile approxPercentile stddev variance topK minBy maxBy dict

Examples:
  Requests and bytes for each client, every five minutes:
    weir group access.ndjson --by client --time ts --every 5m \
        --agg 'gets=count() if method == "GET"' --agg 'sent=sum(bytes)'

  The ten costliest campaigns of a CSV export:
    weir group report.csv --by Campaign --agg 'cost=sum(Cost)' --sort=-cost --limit 10

  Error rates from a live log, a minute at a time:
    weir group app.log --follow --by service --time ts --every 1m --lateness 10s \
        --agg 'n=count()' --agg 'bad=count() if status >= 500' --calc 'rate=bad / n'

Exit status:
  0 finished   1 an input or output failed   2 wrong flags or config
  3 finished, with rejects and no --errors, or with every event rejected)";

Flags FollowFlags(Job& job) {
  const auto follow = [&job](std::string_view text) {
    job.follow = Follow::kFromStart;
    return text == "true" ? absl::OkStatus() : UsageError("it takes no value");
  };
  const auto from = [&job](std::string_view text) {
    if (job.follow == Follow::kNo) return UsageError("it needs --follow");
    if (text == "end") job.follow = Follow::kFromEnd;
    if (text == "start" || text == "end") return absl::OkStatus();
    return UsageError(Quoted(text), " is not one of start, end");
  };
  return {
      {"Streams", "--follow", "", "Tail the files, through rotation and truncation", follow},
      {"Streams", "--from", "start|end", "Where --follow begins (default: start)", from},
  };
}

}  // namespace

Command GroupCommand() {
  const auto job = std::make_shared<Job>();
  Command command = {.name = "group",
                     .summary = "Group events by fields and windows, and aggregate them",
                     .examples = kExamples,
                     .flags = {InputFilesFlag(job->inputs)},
                     .run = [job] { return RunJob(*job); }};
  command.Add(JobFlags(job->config));
  command.Add(OutputFlags(job->paths));
  command.Add(FollowFlags(*job));
  return command;
}

}  // namespace weir::cli
