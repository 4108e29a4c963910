#include "tools/run_kafka.h"

#include <functional>
#include <memory>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "tools/console.h"
#include "tools/job_outputs.h"
#include "tools/watcher.h"

namespace weir::cli {
namespace {

absl::Status RefuseOtherFlags(const Job& job) {
  const auto given = [&job](std::string_view name) { return job.config.Has(name); };
  if (!job.inputs.empty() || job.follow != Follow::kNo || !job.listen.address.empty())
    return UsageError("--topic does not go with files, --follow or --listen");
  if (!job.checkpoint.empty())
    return UsageError("--topic takes no --checkpoint: --consumer-group keeps its position");
  for (const Setting& setting : JobSettings()) {
    if (setting.section == "Input" && given(setting.name))
      return UsageError("--", setting.name, " does not go with --topic: a message is a JSON event");
  }
  if (!job.kafka.output_topic.empty() && !job.paths.output.empty())
    return UsageError("--output-topic takes the place of --output");
  if (given("splits") && job.kafka.output_topic.empty())
    return UsageError("with --topic, --splits needs --output-topic");
  return RefuseOverlap(std::vector<NamedOutput>{{"--output", job.paths.output},
                                                {"--errors", job.paths.errors},
                                                {"--stats", job.paths.stats}},
                       {});
}

class KafkaRun {
 public:
  using Start = std::function<absl::StatusOr<std::unique_ptr<KafkaJob>>(const Job&, Ports)>;

  explicit KafkaRun(Job job) : job_(std::move(job)) {}

  absl::StatusOr<int> Run(const Start& start) {
    WEIR_RETURN_IF_ERROR(RefuseOtherFlags(job_));
    ApplyDefaults();
    if (job_.kafka.output_topic.empty())
      WEIR_RETURN_IF_ERROR(outputs_.Plan(job_.config, job_.paths, {}));
    Watcher::HoldSignals();
    auto started = start(
        job_,
        {.rows = [this](const Rows& rows) { return outputs_.rows().Write(rows.text); },
         .rejects =
             [this](std::span<const Reject> rejects) { return outputs_.errors().Write(rejects); },
         .warning = Warn});
    if (!started.ok()) return job_.config.Locate(started.status());
    const std::unique_ptr<KafkaJob> kafka = *std::move(started);
    WEIR_RETURN_IF_ERROR(OpenOutputs());
    std::unique_ptr<MetricsServer> metrics;
    if (!job_.metrics.empty()) {
      WEIR_ASSIGN_OR_RETURN(metrics,
                            MetricsServer::Start([&] { return kafka->counters(); }, job_.metrics));
      Say(Concat("metrics on ", metrics->url(), "/metrics"));
    }
    absl::Status status = Watch(*kafka);
    status.Update(output_failure_);
    return outputs_.Finish(status, kafka->counters());
  }

 private:
  // Only a topic read whole, and for nobody else, is like a file.
  bool appends() const { return !job_.kafka.until_end || !job_.kafka.consumer_group.empty(); }

  void ApplyDefaults() {
    if (job_.config.Has("splits")) job_.kafka.splits = job_.config.options.output.partials.splits;
    job_.kafka.make_durable = [this] {
      if (job_.kafka.consumer_group.empty()) return absl::OkStatus();
      WEIR_RETURN_IF_ERROR(outputs_.errors().Sync());
      return outputs_.rows().Sync();
    };
  }

  absl::Status OpenOutputs() {
    const std::string& errors_topic = job_.kafka.errors_topic;
    const bool only_to_topic = job_.paths.errors.empty() && !errors_topic.empty();
    Watcher::ReleaseSignals();  // Opening a FIFO waits for its reader.
    WEIR_RETURN_IF_ERROR(
        outputs_.Open(job_.paths, appends(),
                      {job_.kafka.output_topic, only_to_topic ? "the topic " + errors_topic : ""}));
    Watcher::HoldSignals();
    return absl::OkStatus();
  }

  absl::Status Watch(KafkaJob& kafka) {
    const auto tick = [&] {
      outputs_.errors().ReportCountsIfDue();
      // A quiet topic would keep a run alive that can no longer write.
      output_failure_.Update(outputs_.rows().CheckReader());
      if (!output_failure_.ok()) stop_.Raise();
    };
    const Watcher watcher({[this] { stop_.Raise(); }, [this] { outputs_.Discard(); }, tick});
    return kafka.Run(stop_);
  }

  Job job_;
  JobOutputs outputs_;
  StopFlag stop_;
  /// Belongs to the watcher while it runs.
  absl::Status output_failure_;
};

}  // namespace

absl::StatusOr<int> GroupTopics(Job job) {
  GroupSpec& spec = job.config.spec;
  if (spec.every && !spec.time.empty() && !spec.lateness) spec.lateness = kLiveLateness;
  return KafkaRun(std::move(job)).Run([](const Job& settled, Ports ports) {
    return KafkaJob::Group(settled.config.spec, settled.kafka, std::move(ports),
                           settled.config.options);
  });
}

absl::StatusOr<int> MergeTopic(Job job, KafkaJob::Finish finish) {
  return KafkaRun(std::move(job)).Run([&finish](const Job& settled, Ports ports) {
    return KafkaJob::Merge(settled.kafka, std::move(ports), settled.config.options,
                           std::move(finish));
  });
}

}  // namespace weir::cli
