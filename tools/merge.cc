#include <memory>

#include "tools/commands.h"
#include "tools/job_flags.h"
#include "tools/run_merge.h"

namespace weir::cli {
namespace {

constexpr const char* kMergeExamples =
    R"(Partials carry their job. --fill, --calc, --having, --sort and --limit replace the job's own.

Examples:
  Two machines group their own logs, and a third writes the rows:
    weir group a.log --by client --time ts --every 5m --partials --output a.partial
    weir group b.log --by client --time ts --every 5m --partials --output b.partial
    weir merge a.partial b.partial --sort=-count --limit 10

  With --splits 4 in both runs, four machines can each merge a quarter of the keys:
    weir merge a.partial.3 b.partial.3

Exit status:
  0 finished   1 an input or output failed, or a partial is cut short or damaged
  2 wrong flags, or partials of different jobs)";

}  // namespace

Command MergeCommand() {
  const auto job = std::make_shared<MergeJob>();
  Flag inputs = InputFilesFlag(job->inputs);
  inputs.name = "PARTIALS";
  Command command = {.name = "merge",
                     .summary = "Combine what `weir group --partials` wrote into rows",
                     .examples = kMergeExamples,
                     .flags = {inputs},
                     .run = [job] { return RunMerge(*job); }};
  command.Add(
      Only(JobFlags(job->config), {"--fill", "Rows", "Output", "Partials", "--workers", "Memory"}));
  command.Add(Without(OutputFlags(job->paths), {"--errors"}));
  return command;
}

}  // namespace weir::cli
