#include "tools/run_kafka.h"

#include <atomic>
#include <functional>
#include <memory>
#include <utility>

#include "absl/time/clock.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "tools/console.h"
#include "tools/error_port.h"
#include "tools/output_file.h"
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
    Watcher::HoldSignals();
    auto started = start(
        job_,
        {.rows = [this](const Rows& rows) { return WriteRows(rows.text); },
         .rejects = [this](std::span<const Reject> rejects) { return errors_.Write(rejects); },
         .warning = [](std::string_view text) { Say(Concat("warning: ", text)); }});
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
      return output_.Sync();
    };
  }

  absl::Status OpenOutputs() {
    using Mode = OutputFile::Mode;
    Watcher::ReleaseSignals();  // Opening a FIFO waits for its reader.
    WEIR_RETURN_IF_ERROR(errors_.Open(job_.paths.errors, appends()));
    if (job_.paths.errors.empty() && !job_.kafka.errors_topic.empty())
      errors_.OnlyCount(Concat("the topic ", job_.kafka.errors_topic));
    if (writes_file())
      WEIR_RETURN_IF_ERROR(
          output_.Open(job_.paths.output, appends() ? Mode::kAppend : Mode::kReplace));
    if (!output_.first_line().empty() && job_.config.options.output.format == OutputFormat::kJson)
      return UsageError("a JSON array cannot follow what ", job_.paths.output, " holds");
    if (!job_.paths.stats.empty())
      WEIR_RETURN_IF_ERROR(stats_.Open(job_.paths.stats, Mode::kReplace));
    Watcher::HoldSignals();
    return absl::OkStatus();
  }

  absl::Status WriteRows(std::string_view text) {
    if (text.empty()) return absl::OkStatus();
    const bool may_have_header =
        !std::exchange(wrote_, true) && job_.config.options.output.format == OutputFormat::kCsv;
    if (may_have_header && text.starts_with(output_.first_line()))
      text.remove_prefix(output_.first_line().size());
    return output_.Write(text);
  }

  absl::Status Watch(KafkaJob& kafka) {
    absl::Time next_report = start_ + absl::Minutes(1);
    const auto tick = [&] {
      if (absl::Now() >= next_report) {
        errors_.ReportCounts();
        next_report += absl::Minutes(1);
      }
      // A quiet topic would keep a run alive that can no longer write.
      if (writes_file()) output_failure_.Update(output_.CheckReader());
      if (!output_failure_.ok()) stop_.Raise();
    };
    const auto discard = [this] {
      output_.Discard();
      stats_.Discard();
    };
    const Watcher watcher({[this] { stop_.Raise(); }, discard, tick});
    return kafka.Run(stop_);
  }

  absl::StatusOr<int> Report(absl::Status status, const Counters& counters) {
    status.Update(output_failure_);
    errors_.ReportCounts();
    if (status.ok() && writes_file() && !errors_.RejectedAll(counters.events))
      status = output_.Commit();
    if (stats_.is_open() && !absl::IsInvalidArgument(status)) {
      const absl::Status written = stats_.Write(StatsJson(counters, absl::Now() - start_));
      status.Update(written.ok() ? stats_.Commit() : written);
    }
    if (!status.ok()) return status;
    return errors_.ExitStatus(counters.events);
  }

  Job job_;
  const absl::Time start_ = absl::Now();
  OutputFile output_;
  OutputFile stats_;
  ErrorPort errors_;
  StopFlag stop_;
  bool wrote_ = false;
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
