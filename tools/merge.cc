#include <memory>
#include <utility>

#include "engine/common/text.h"
#include "tools/commands.h"
#include "tools/job_flags.h"
#include "tools/kafka_flags.h"
#include "tools/live_flags.h"
#include "tools/run_kafka.h"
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

  The partials that instances of `weir group` write to a Kafka topic:
    weir merge --brokers kafka-1:9092 --topic partials --consumer-group merge --output-topic rows

Exit status:
  0 finished   1 an input or output failed, or a partial is cut short or damaged
  2 wrong flags, or partials of different jobs)";

// `topic` has what the flags for Kafka gave.
absl::StatusOr<int> MergeFilesOrTopic(const MergeJob& job, Job topic) {
  if (topic.kafka.topics.empty()) {
    if (!topic.metrics.empty()) return UsageError("--metrics needs --topic");
    return RunMerge(job);
  }
  topic.config = job.config;
  topic.inputs = job.inputs;
  topic.paths = job.paths;
  return MergeTopic(std::move(topic),
                    [&job](GroupSpec spec) { return MergedSpec(std::move(spec), job.config); });
}

}  // namespace

Command MergeCommand() {
  const auto job = std::make_shared<MergeJob>();
  const auto topic = std::make_shared<Job>();
  Flag inputs = InputFilesFlag(job->inputs);
  inputs.name = "PARTIALS";
  Command command = {.name = "merge",
                     .summary = "Combine what `weir group --partials` wrote into rows",
                     .examples = kMergeExamples,
                     .flags = {inputs},
                     .run = [job, topic] { return MergeFilesOrTopic(*job, *topic); }};
  command.Add(
      Only(JobFlags(job->config), {"--fill", "Rows", "Output", "Partials", "--workers", "Memory"}));
  command.Add(Without(OutputFlags(job->paths), {"--errors"}));
  command.Add(Without(KafkaFlags(topic->kafka), {"--errors-topic"}));
  command.Add(Only(LiveFlags(*topic), {"--metrics"}));
  return command;
}

}  // namespace weir::cli
