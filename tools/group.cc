#include <memory>

#include "tools/commands.h"
#include "tools/job_flags.h"
#include "tools/kafka_flags.h"
#include "tools/live_flags.h"
#include "tools/run_job.h"
#include "tools/run_kafka.h"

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

  Events by HTTP, with Prometheus metrics:
    weir group --listen 127.0.0.1:8080 --metrics 127.0.0.1:9090 --errors rejects.ndjson \
        --by host --every 10s

  A Kafka topic, with the rows in another:
    weir group --brokers kafka-1:9092 --topic access --consumer-group traffic \
        --by client --time ts --every 5m --output-topic rows --errors-topic rejects

Exit status:
  0 finished   1 an input or output failed   2 wrong flags or config
  3 finished, with rejects and no --errors, or with every event rejected)";

}  // namespace

Command GroupCommand() {
  const auto job = std::make_shared<Job>();
  Command command = {
      .name = "group",
      .summary = "Group events by fields and windows, and aggregate them",
      .examples = kExamples,
      .flags = {InputFilesFlag(job->inputs)},
      .run = [job] { return job->kafka.topics.empty() ? RunJob(*job) : GroupTopics(*job); }};
  command.Add(JobFlags(job->config));
  command.Add(OutputFlags(job->paths));
  command.Add(KafkaFlags(job->kafka));
  command.Add(LiveFlags(*job));
  command.Add(CheckpointFlags(*job));
  return command;
}

}  // namespace weir::cli
