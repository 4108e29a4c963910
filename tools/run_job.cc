#include "tools/run_job.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>
#include <utility>

#include "absl/time/clock.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "tools/console.h"
#include "tools/job_outputs.h"
#include "tools/progress.h"
#include "tools/watcher.h"
#include "weir/engine.h"

namespace weir::cli {
namespace {

constexpr absl::Duration kProgressAfter = absl::Seconds(1);
constexpr absl::Duration kHeldBackNoticeAfter = absl::Seconds(10);

template <class T>
absl::StatusOr<T> Named(std::string_view flag, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return absl::Status(result.status().code(), Concat(flag, ": ", result.status().message()));
}

class JobRun {
 public:
  explicit JobRun(Job job) : job_(std::move(job)), spec_(job_.config.spec) {}

  absl::StatusOr<int> Run() {
    ApplyDefaults();
    if (listens() && job_.paths.errors.empty()) {
      return UsageError("--listen needs --errors FILE, since its input cannot be read again");
    }
    WEIR_ASSIGN_OR_RETURN(inputs_, FindInputs(job_.inputs));
    WEIR_RETURN_IF_ERROR(outputs_.Plan(job_.config, job_.paths, inputs_));
    WEIR_RETURN_IF_ERROR(StartEngine());
    absl::Status status = OpenOutputs();
    if (status.ok()) status = StartServers();
    if (!status.ok()) {
      engine_->Cancel();
      return status;
    }
    status = Feed();
    WEIR_ASSIGN_OR_RETURN(const int exit_status, outputs_.Finish(status, engine_->counters()));
    return ending_signal_ != 0 ? 128 + ending_signal_ : exit_status;
  }

 private:
  bool listens() const { return !job_.listen.address.empty(); }
  bool is_endless() const { return job_.follow != Follow::kNo || listens(); }
  bool is_live() const {
    return is_endless() || !std::all_of(inputs_.begin(), inputs_.end(),
                                        [](const InputFile& file) { return file.is_regular(); });
  }
  bool closes_windows() const { return spec_.every && (spec_.time.empty() || spec_.lateness); }
  bool is_stream() const {
    return is_endless() || spec_.lateness || (closes_windows() && is_live());
  }

  void ApplyDefaults() {
    if (job_.inputs.empty() && !listens()) {
      job_.inputs = {"-"};
      if (isatty(STDIN_FILENO) != 0) Say("no FILE is named, so type events here; Ctrl-D ends them");
    }
    if (is_endless() && spec_.every && !spec_.time.empty() && !spec_.lateness) {
      spec_.lateness = kLiveLateness;
    }
  }

  absl::Status StartEngine() {
    Watcher::HoldSignals();
    Ports ports = {
        .rows = [this](const Rows& rows) { return WriteRows(rows.text); },
        .rejects =
            [this](std::span<const Reject> rejects) { return outputs_.errors().Write(rejects); },
        .warning = Warn};
    job_.config.options.stream = is_stream();
    job_.listen.records = job_.config.input.records;
    const ReadOptions reading = {job_.config.input, is_stream(), job_.follow};
    if (!job_.checkpoint.empty()) return OpenCheckpoint(std::move(ports), reading);
    auto engine = Engine::Start(spec_, std::move(ports), job_.config.options);
    if (!engine.ok()) return job_.config.Locate(engine.status());
    plain_engine_ = *std::move(engine);
    engine_ = plain_engine_.get();
    WEIR_ASSIGN_OR_RETURN(reader_, FileReader::Open(*engine_, inputs_, reading));
    return absl::OkStatus();
  }

  absl::Status OpenCheckpoint(Ports ports, const ReadOptions& reading) {
    restart_ = {.directory = job_.checkpoint,
                .every = job_.checkpoint_every,
                .inputs = inputs_,
                .reading = reading,
                .journal_name = job_.listen.address,
                .output = RegularTarget(job_.paths.output),
                .errors = RegularTarget(job_.paths.errors),
                .stream = is_stream()};
    if (!restart_.output.empty() && job_.config.Has("splits")) {
      return UsageError("--checkpoint continues one output file, not one for each of --splits; ",
                        "split it afterwards with `weir merge --partials --splits N`");
    }
    if (!restart_.output.empty()) ports.rows = nullptr;
    auto run = RestartableRun::Open(spec_, std::move(ports), job_.config.options, restart_);
    if (absl::IsDataLoss(run.status()) || absl::IsFailedPrecondition(run.status())) {
      return UsageError(run.status().message());
    }
    if (!run.ok()) return job_.config.Locate(run.status());
    run_ = *std::move(run);
    engine_ = &run_->engine();
    job_.listen.journal = run_->journal();
    outputs_.errors().Resume(engine_->counters());
    if (run_->was_finished()) {
      Say(Concat("the job has finished; to run it again, remove ", job_.checkpoint));
    }
    return absl::OkStatus();
  }

  // Only a job that is known to be sound touches its outputs.
  absl::Status OpenOutputs() {
    Watcher::ReleaseSignals();  // Opening a FIFO waits for its reader.
    return outputs_.Open(job_.paths, is_stream(),
                         {restart_.output, restart_.errors.empty() ? "" : job_.paths.errors});
  }

  absl::Status StartServers() {
    Watcher::HoldSignals();
    if (!job_.metrics.empty()) {
      WEIR_ASSIGN_OR_RETURN(metrics_,
                            Named("--metrics", MetricsServer::Start(*engine_, job_.metrics)));
      Say(Concat("metrics on ", metrics_->url(), "/metrics"));
    }
    if (run_ != nullptr) {
      feeding_ = true;
      WEIR_RETURN_IF_ERROR(run_->Begin());
    }
    if (!listens()) return absl::OkStatus();
    // Last, so that nothing can fail the start once requests are being acknowledged.
    WEIR_ASSIGN_OR_RETURN(listener_, Named("--listen", HttpListener::Start(*engine_, job_.listen)));
    if (metrics_ != nullptr) metrics_->CountAnswersOf(*listener_);
    Say(Concat("listening on ", listener_->url()));
    return absl::OkStatus();
  }

  absl::Status WriteRows(std::string_view text) {
    if (text.empty()) return absl::OkStatus();
    if (!feeding_) return TryLater();  // The clock can close a window before the outputs are open.
    if (!outputs_.rows().is_regular()) EndProgress();
    return outputs_.rows().Write(text);
  }

  absl::Status Feed() {
    feeding_ = true;
    Watcher::Callbacks callbacks = {.before_exit = [this] { outputs_.Discard(); },
                                    .tick = [this] { Tick(); }};
    if (is_live() || run_ != nullptr) callbacks.interrupt = [this] { stop_.Raise(); };
    absl::Status status;
    {
      const Watcher watcher(std::move(callbacks));
      status = run_ != nullptr ? run_->Read(stop_) : reader_->Run(stop_);
      if (listens()) {
        stop_.Wait();
        listener_->Stop();
      }
      reading_ = false;
      if (run_ != nullptr) {
        const bool whole = status.ok() && !stop_.raised();
        if (!whole && !is_live()) ending_signal_ = watcher.signal();
        status.Update(whole ? run_->Finish() : run_->Suspend());
      } else if (status.ok() || is_stream()) {
        // What a stream has read cannot be read again, so its rows leave even after a failure.
        status.Update(engine_->Close(stop_.raised() ? Engine::Ending::kInterrupted
                                                    : Engine::Ending::kComplete));
      }
      engine_->Cancel();
    }
    EndProgress();
    return output_failure_.ok() ? status : output_failure_;
  }

  void Tick() {
    const absl::Time now = absl::Now();
    if (is_stream()) outputs_.errors().ReportCountsIfDue();
    if (now - start_ >= kProgressAfter && !(is_stream() && is_live())) {
      ShowProgress(ProgressLine(engine_->counters(), TotalBytes(), now - start_));
    }
    if (!reading_ || !is_live()) return;
    if (now - start_ >= kHeldBackNoticeAfter) NoteHeldBackRows();
    // A quiet input would keep a run alive that can no longer write.
    output_failure_.Update(outputs_.rows().CheckReader());
    if (!output_failure_.ok() || !engine_->status().ok()) stop_.Raise();
  }

  uint64_t TotalBytes() const {
    uint64_t total = 0;
    for (const InputFile& file : inputs_) total += static_cast<uint64_t>(file.info.st_size);
    return is_live() ? 0 : total;
  }

  void NoteHeldBackRows() {
    if (closes_windows() || std::exchange(noted_held_back_, true)) return;
    const char* remedy = spec_.every          ? "--lateness D"
                         : spec_.time.empty() ? "--every D"
                                              : "--every D with --lateness D";
    Say(Concat("rows are held back until the input ends; ", remedy,
               " writes each window as it closes"));
  }

  Job job_;
  GroupSpec& spec_;
  const absl::Time start_ = absl::Now();
  std::vector<InputFile> inputs_;
  /// With --checkpoint. The files that it names are written by `run_`.
  RestartOptions restart_;
  /// That suspended a run on regular files.
  int ending_signal_ = 0;
  JobOutputs outputs_;
  StopFlag stop_;
  std::atomic<bool> feeding_ = false;
  std::atomic<bool> reading_ = true;

  // These belong to the watcher while it runs.
  bool noted_held_back_ = false;
  absl::Status output_failure_;

  // Each of these uses what is declared before it.
  std::unique_ptr<RestartableRun> run_;
  /// Without --checkpoint, in place of `run_`.
  std::unique_ptr<Engine> plain_engine_;
  std::optional<FileReader> reader_;
  Engine* engine_ = nullptr;
  std::unique_ptr<HttpListener> listener_;
  std::unique_ptr<MetricsServer> metrics_;
};

}  // namespace

absl::StatusOr<int> RunJob(Job job) { return JobRun(std::move(job)).Run(); }

}  // namespace weir::cli
