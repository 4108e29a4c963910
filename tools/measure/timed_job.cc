#include "tools/measure/timed_job.h"

#include <chrono>
#include <memory>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir::measure {
namespace {

absl::Status DropRows(const Rows& /*rows*/) { return absl::OkStatus(); }

}  // namespace

absl::StatusOr<TimedJob> TimedJob::Create(JobConfig config) {
  const auto engine = Engine::Start(config.spec, {.rows = DropRows}, config.options);
  if (!engine.ok()) return config.Locate(engine.status());
  (*engine)->Cancel();
  return TimedJob(std::move(config));
}

WorkerSetting TimedJob::setting() const {
  const EngineOptions& options = config_.options;
  return {options.workers > 0 ? options.workers : AvailableCpus(), options.shard,
          options.block_bytes};
}

absl::StatusOr<Trial> TimedJob::Run(const WorkerSetting& setting, const Feed& feed) {
  EngineOptions options = config_.options;
  options.workers = setting.workers;
  options.shard = setting.shard;
  options.block_bytes = setting.block_bytes;
  warnings_.clear();
  std::string first_reject;
  Ports ports{.rows = DropRows,
              .rejects =
                  [&](std::span<const Reject> rejects) {
                    if (first_reject.empty() && !rejects.empty()) first_reject = rejects[0].message;
                    return absl::OkStatus();
                  },
              .warning = [this](std::string_view text) { warnings_.emplace_back(text); }};

  const auto start = std::chrono::steady_clock::now();
  WEIR_ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine,
                        Engine::Start(config_.spec, std::move(ports), options));
  WEIR_RETURN_IF_ERROR(feed(*engine));
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  Trial trial{elapsed.count(), engine->counters()};
  if (trial.counters.events == 0)
    return absl::FailedPreconditionError("there are no events to time");
  if (trial.counters.events == trial.counters.rejected) {
    return absl::FailedPreconditionError(
        Concat("every event was rejected, the first because ", first_reject));
  }
  return trial;
}

}  // namespace weir::measure
