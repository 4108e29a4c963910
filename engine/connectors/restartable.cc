#include "weir/restartable.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/connectors/continued_output.h"
#include "engine/connectors/input_ledger.h"
#include "engine/connectors/journal.h"
#include "scheduler/stopwatch.h"
#include "weir/checkpoint.h"

namespace weir {
namespace {

// Starts the host's bytes, which another program's checkpoint spells in its own way.
constexpr std::string_view kRunStateTag = "weir run 1";
constexpr const char* kJournalId = "journal";
// Between two checkpoints, the engine runs at least this many times as long as the first paused it.
constexpr double kRunningForEachPause = 9;

class CheckpointedRun final : public RestartableRun {
 public:
  CheckpointedRun(CheckpointDirectory directory, Ports ports, const EngineOptions& options,
                  RestartOptions restart)
      : disk_(options.disk),
        restart_(std::move(restart)),
        directory_(std::move(directory)),
        ports_(std::move(ports)),
        output_(*disk_,
                {restart_.output, restart_.stream ? Mode::kAppend : Mode::kReplace,
                 options.output.format == OutputFormat::kPartials ? Disk::Readers::kOwnerOnly
                                                                  : Disk::Readers::kAsUsual,
                 options.output.format}),
        errors_(*disk_, {restart_.errors, restart_.stream ? Mode::kAppend : Mode::kTruncate,
                         Disk::Readers::kOwnerOnly}),
        ledger_(*disk_, {directory_.path(), restart_.reading,
                         [this](std::string_view text) { Warn(text); }, [this] { return Save(); }}),
        journal_(*disk_, {directory_.path(), restart_.journal_segment_bytes,
                          [this](const absl::Status& status) { Fail(status).IgnoreError(); }}) {}

  ~CheckpointedRun() override {
    if (engine_ != nullptr) engine_->Cancel();
    StopTimer();
  }

  absl::Status Open(const GroupSpec& spec, const EngineOptions& options) {
    WEIR_ASSIGN_OR_RETURN(const std::optional<Checkpoint> checkpoint, directory_.Load());
    WEIR_RETURN_IF_ERROR(checkpoint ? Restore(*checkpoint, spec, options) : Start(spec, options));
    if (finished_) return absl::OkStatus();
    WEIR_ASSIGN_OR_RETURN(reader_,
                          FileReader::Open(*engine_, restart_.inputs, restart_.reading, &ledger_));
    if (!has_journal() && !journal_.has_files()) return absl::OkStatus();
    WEIR_ASSIGN_OR_RETURN(
        journaled_,
        engine_->NewProducer({.name = has_journal() ? restart_.journal_name : kJournalId,
                              .source = kJournalId,
                              .input = {.format = InputFormat::kLines},
                              .id = kJournalId}));
    return absl::OkStatus();
  }

  Engine& engine() override { return *engine_; }
  Journal* journal() override { return has_journal() ? &journal_ : nullptr; }
  bool was_finished() const override { return finished_; }

  absl::Status Begin() override {
    if (finished_) return absl::OkStatus();
    WEIR_RETURN_IF_ERROR(Fail(OpenFiles()));
    // Before the first row, so that a restart knows where the job's text starts.
    if (!resumed_ || !output_.is_anchored() || !errors_.is_anchored() || ledger_.has_news()) {
      WEIR_RETURN_IF_ERROR(Save());
    }
    begun_ = true;
    if (journaled_) WEIR_RETURN_IF_ERROR(Fail(journal_.Replay(*journaled_)));
    if (journaled_ && !has_journal()) WEIR_RETURN_IF_ERROR(Fail(journaled_->Close()));
    WEIR_RETURN_IF_ERROR(Fail(engine_->Sync()));
    if (restart_.every != absl::InfiniteDuration()) timer_ = std::thread([this] { SaveInTime(); });
    return absl::OkStatus();
  }

  absl::Status Read(StopFlag& stop) override {
    return finished_ ? absl::OkStatus() : Explain(reader_->Run(stop));
  }

  absl::Status Save() override { return TakeCheckpoint(/*suspend=*/false); }

  absl::Status Finish() override {
    if (finished_) return absl::OkStatus();
    StopTimer();
    WEIR_RETURN_IF_ERROR(Explain(engine_->Close()));
    const Counters counters = engine_->counters();
    if (counters.events == 0 || counters.rejected < counters.events) {
      WEIR_RETURN_IF_ERROR(Fail(output_.Commit()));
    }
    committed_ = true;
    WEIR_RETURN_IF_ERROR(Save());
    return journal_.RemoveAll();
  }

  absl::Status Suspend() override {
    StopTimer();
    absl::Status status = TakeCheckpoint(/*suspend=*/true);
    engine_->Cancel();
    return status;
  }

 private:
  using Mode = ContinuedOutput::Mode;

  bool has_journal() const { return !restart_.journal_name.empty(); }

  void Warn(std::string_view text) const {
    if (ports_.warning) ports_.warning(text);
  }

  Ports PortsToFiles() {
    Ports ports = ports_;
    ports.rows = [this](const Rows& rows) { return WriteRows(rows); };
    if (restart_.errors.empty()) return ports;
    ports.rejects = [this](std::span<const Reject> rejects) {
      if (ports_.rejects) WEIR_RETURN_IF_ERROR(ports_.rejects(rejects));
      std::string lines;
      for (const Reject& reject : rejects) lines += reject.ToJson();
      return errors_.Write(lines);
    };
    return ports;
  }

  absl::Status WriteRows(const Rows& rows) {
    if (!begun_) return TryLater();
    // A finite job that is suspended has no output to end.
    if (suspended_ && !restart_.stream) return absl::OkStatus();
    if (ports_.rows) WEIR_RETURN_IF_ERROR(ports_.rows(rows));
    emitted_ = emitted_ || !rows.text.empty();
    return output_.Write(rows.text);
  }

  absl::Status Start(const GroupSpec& spec, EngineOptions options) {
    WEIR_RETURN_IF_ERROR(journal_.Check(0));
    if (journal_.has_text()) {
      return absl::DataLossError(
          Concat(directory_.path(), " is damaged: it has a journal, and no checkpoint"));
    }
    options.wait_for_sync = true;
    WEIR_ASSIGN_OR_RETURN(engine_, Engine::Start(spec, PortsToFiles(), options));
    return Checkpoint::Supports(*engine_);
  }

  absl::Status Restore(const Checkpoint& checkpoint, const GroupSpec& spec,
                       const EngineOptions& options) {
    const Cut& cut = checkpoint.cut();
    resumed_ = true;
    finished_ = cut.finished;
    WEIR_RETURN_IF_ERROR(TakeState(cut));
    // Being another job's is the better reason to refuse it, so these wait for the engine's.
    absl::Status files = finished_ ? absl::OkStatus() : CheckWrittenFiles(cut);
    WEIR_ASSIGN_OR_RETURN(
        engine_, checkpoint.Restore(
                     spec, PortsToFiles(), options,
                     output_.is_continued() ? RestoredOutput::kContinued : RestoredOutput::kNew));
    WEIR_RETURN_IF_ERROR(files);
    if (finished_ && (has_journal() || restart_.reading.follow != Follow::kNo)) {
      return absl::FailedPreconditionError(
          Concat("the job in ", directory_.path(), " has finished, and takes no more events"));
    }
    WEIR_RETURN_IF_ERROR(ledger_.Check(restart_.inputs, finished_));
    for (const std::string& path : {output_.left_behind(), errors_.left_behind()}) {
      if (!finished_ && !path.empty()) Warn(Concat("what the job has written so far is in ", path));
    }
    return absl::OkStatus();
  }

  absl::Status TakeState(const Cut& cut) {
    StateReader in(cut.host);
    in.Check(in.Text() == kRunStateTag);
    output_.Take(in);
    errors_.Take(in);
    ledger_.Take(in, cut);
    if (in.Check(in.rest().empty())) return absl::OkStatus();
    return UsageError("the checkpoint in ", directory_.path(), " belongs to another program");
  }

  absl::Status PutState(Cut& cut) {
    StateWriter out;
    out.Text(kRunStateTag);
    WEIR_RETURN_IF_ERROR(output_.Put(out));
    WEIR_RETURN_IF_ERROR(errors_.Put(out));
    ledger_.Put(out, cut);
    cut.host = out.view();
    return absl::OkStatus();
  }

  static uint64_t JournalOffset(const Cut& cut) {
    const auto found = cut.positions.find(kJournalId);
    return found == cut.positions.end() ? 0 : found->second.offset;
  }

  absl::Status CheckWrittenFiles(const Cut& cut) {
    WEIR_RETURN_IF_ERROR(output_.Check(directory_.path()));
    WEIR_RETURN_IF_ERROR(errors_.Check(directory_.path()));
    return journal_.Check(JournalOffset(cut));
  }

  absl::Status OpenFiles() {
    WEIR_RETURN_IF_ERROR(errors_.Open());
    WEIR_RETURN_IF_ERROR(output_.Open());
    return journaled_ ? journal_.Open() : absl::OkStatus();
  }

  absl::Status SyncFiles() {
    WEIR_RETURN_IF_ERROR(output_.Sync());
    WEIR_RETURN_IF_ERROR(errors_.Sync());
    return journal_.Sync();
  }

  absl::Status TakeCheckpoint(bool suspend) {
    if (finished_) return absl::OkStatus();
    const std::lock_guard lock(saving_);
    // After a failed sync, a later one may report success for bytes that are lost.
    WEIR_RETURN_IF_ERROR(Explain(absl::OkStatus()));
    Stopwatch pause;
    uint64_t journal_offset = 0;
    const auto at_cut = [&](Cut& cut) {
      pause.Lap();
      suspended_ = suspend;
      // A finite job's rows count only once they have all left, so no cut may fall among them.
      if (emitted_ && !restart_.stream && !committed_) return TryLater();
      journal_offset = JournalOffset(cut);
      work_saved_ = Work();
      return PutState(cut);
    };
    const absl::Status status = directory_.Save(*engine_, {at_cut, suspend}, [&] {
      pause_seconds_ = pause.Lap();
      return SyncFiles();
    });
    if (IsTryLater(status)) return absl::OkStatus();
    return Fail(status.ok() ? journal_.Trim(journal_offset) : status);
  }

  // Grows whenever a checkpoint would be worth taking.
  uint64_t Work() const {
    const Counters counters = engine_->counters();
    return counters.events + counters.rows;
  }

  void SaveInTime() {
    pause_seconds_ = 0;
    for (absl::Duration spent; !timer_stop_.Wait(std::max(
             restart_.every - spent, absl::Seconds(kRunningForEachPause * pause_seconds_)));) {
      Stopwatch stopwatch;
      if (Work() != work_saved_ && !Save().ok()) return;
      spent = absl::Seconds(stopwatch.Lap());
    }
  }

  void StopTimer() {
    timer_stop_.Raise();
    if (timer_.joinable()) timer_.join();
  }

  // Stops the run unless `status` is OK.
  absl::Status Fail(const absl::Status& status) {
    if (status.ok()) return status;
    const std::lock_guard lock(failing_);
    failure_.Update(status);
    engine_->Cancel();
    return failure_;
  }

  // Why the engine was cancelled, if it was.
  absl::Status Explain(const absl::Status& status) {
    const std::lock_guard lock(failing_);
    return failure_.ok() ? status : failure_;
  }

  const std::shared_ptr<Disk> disk_;
  const RestartOptions restart_;
  CheckpointDirectory directory_;
  const Ports ports_;
  ContinuedOutput output_;
  ContinuedOutput errors_;
  InputLedger ledger_;
  DiskJournal journal_;
  bool resumed_ = false;
  bool finished_ = false;
  std::atomic<bool> begun_ = false;
  std::atomic<bool> committed_ = false;

  // These belong to the engine's callbacks.
  bool emitted_ = false;
  bool suspended_ = false;

  std::mutex saving_;
  std::atomic<uint64_t> work_saved_ = 0;
  std::atomic<double> pause_seconds_ = 0;
  std::mutex failing_;
  absl::Status failure_;

  // Each of these uses what is declared before it.
  std::unique_ptr<Engine> engine_;
  std::optional<FileReader> reader_;
  std::optional<Producer> journaled_;
  StopFlag timer_stop_;
  std::thread timer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RestartableRun>> RestartableRun::Open(const GroupSpec& spec,
                                                                     Ports ports,
                                                                     const EngineOptions& options,
                                                                     RestartOptions restart) {
  if (restart.every < absl::Milliseconds(1)) {
    return UsageError("--checkpoint-every: it must be at least 1ms");
  }
  if (restart.output.empty() && !ports.rows) return UsageError("the rows have nowhere to go");
  EngineOptions settled = options;
  if (settled.disk == nullptr) settled.disk = SystemDisk();
  WEIR_ASSIGN_OR_RETURN(CheckpointDirectory directory,
                        CheckpointDirectory::Open(restart.directory, settled.disk));
  auto run = std::make_unique<CheckpointedRun>(std::move(directory), std::move(ports), settled,
                                               std::move(restart));
  WEIR_RETURN_IF_ERROR(run->Open(spec, settled));
  return run;
}

}  // namespace weir
