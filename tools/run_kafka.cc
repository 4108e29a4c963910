#include "tools/run_kafka.h"

#include <atomic>
#include <functional>
#include <memory>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "tools/console.h"
#include "tools/error_port.h"
#include "tools/output_file.h"
#include "tools/row_files.h"
#include "tools/stats.h"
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
    if (writes_file()) WEIR_RETURN_IF_ERROR(rows_.Plan(job_.config, job_.paths, {}));
    Watcher::HoldSignals();
    auto started = start(
        job_,
        {.rows = [this](const Rows& rows) { return rows_.Write(rows.text); },
         .rejects = [this](std::span<const Reject> rejects) { return errors_.Write(rejects); },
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
    const absl::Status status = Watch(*kafka);
    return Report(status, kafka->counters());
  }

 private:
  // Only a topic read whole, and for nobody else, is like a file.
  bool appends() const { return !job_.kafka.until_end || !job_.kafka.consumer_group.empty(); }
  bool writes_file() const { return job_.kafka.output_topic.empty(); }

  void ApplyDefaults() {
    OutputSpec& output = job_.config.options.output;
    if (job_.paths.output.empty()) job_.paths.output = std::string(1, '-');
    if (writes_file() && !job_.config.Has("format"))
      output.format = DefaultFormat(job_.paths.output, output);
    if (job_.config.Has("splits")) job_.kafka.splits = output.partials.splits;
    job_.kafka.make_durable = [this] {
      if (job_.kafka.consumer_group.empty()) return absl::OkStatus();
      WEIR_RETURN_IF_ERROR(errors_.Sync());
      return rows_.Sync();
    };
  }

  absl::Status OpenOutputs() {
    using Mode = OutputFile::Mode;
    Watcher::ReleaseSignals();  // Opening a FIFO waits for its reader.
    WEIR_RETURN_IF_ERROR(errors_.Open(job_.paths.errors, appends()));
    if (job_.paths.errors.empty() && !job_.kafka.errors_topic.empty())
      errors_.OnlyCount(Concat("the topic ", job_.kafka.errors_topic));
    if (writes_file()) WEIR_RETURN_IF_ERROR(rows_.Open(appends() ? Mode::kAppend : Mode::kReplace));
    WEIR_RETURN_IF_ERROR(stats_.Open(job_.paths.stats));
    Watcher::HoldSignals();
    return absl::OkStatus();
  }

  absl::Status Watch(KafkaJob& kafka) {
    const auto tick = [&] {
      errors_.ReportCountsIfDue();
      // A quiet topic would keep a run alive that can no longer write.
      if (writes_file()) output_failure_.Update(rows_.CheckReader());
      if (!output_failure_.ok()) stop_.Raise();
    };
    const auto discard = [this] {
      rows_.Discard();
      stats_.Discard();
    };
    const Watcher watcher({[this] { stop_.Raise(); }, discard, tick});
    return kafka.Run(stop_);
  }

  absl::StatusOr<int> Report(absl::Status status, const Counters& counters) {
    status.Update(output_failure_);
    errors_.ReportCounts();
    if (status.ok() && writes_file() && !errors_.RejectedAll(counters.events))
      status = rows_.Commit();
    WEIR_RETURN_IF_ERROR(stats_.Finish(status, counters));
    return errors_.ExitStatus(counters.events);
  }

  Job job_;
  RowFiles rows_;
  StatsFile stats_;
  ErrorPort errors_;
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
