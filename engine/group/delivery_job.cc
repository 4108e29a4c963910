#include <algorithm>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/group/jobs.h"
#include "engine/group/marks.h"
#include "engine/group/reject_list.h"
#include "scheduler/stopwatch.h"

namespace weir {
namespace {

class DeliveryJob final : public ClosingJob {
 public:
  DeliveryJob(Machine& machine, Delivery delivery)
      : ClosingJob(machine),
        plan_(*machine.plan),
        delivery_(std::move(delivery)),
        origin_(*delivery_.origin),
        by_key_(machine.options.shard == ShardMode::kKey && machine.workers.size() > 1) {}

  void Prepare(int worker_index) override {
    worker_ = worker_index;
    Worker& worker = machine_.worker(worker_);
    if (batch_ == nullptr) batch_ = worker.batches.Take();
    Stopwatch stopwatch;
    Decode(worker.decoder);
    if (origin_.lines_are_events && !delivery_.single) AccountForEveryLine(*batch_);
    seconds_.decode += stopwatch.Lap();
    worker.selector.Run(*batch_, delivery_.now);
    seconds_.select += stopwatch.Lap();
    if (by_key_) worker.folder.ShareByKey(*batch_, machine_.workers.size());
    seconds_.key += stopwatch.Lap();

    rejects_ = RejectList(batch_->events.faults, *batch_, origin_.name);
    lines_ = batch_->events.lines + delivery_.block.skipped_lines;
    filtered_ = batch_->filtered;
    NoteBreakage();
    marks_ = delivery_.marks;
    if (machine_.outlet.acknowledges()) MarkWindows(*batch_, delivery_.block.input_offset, marks_);
    shares_.resize(by_key_ ? machine_.workers.size() : 1);
  }

  Route Admit() override {
    if (delivery_.range && status_.ok() && !FollowsLastRange()) return Route::kAgain;
    if (!status_.ok()) batch_->rows.clear();
    WindowClock& clock = machine_.window_clock;
    setting_ = {.first_place = machine_.next_place, .first_open = clock.first_open()};
    machine_.next_place += batch_->events.size();
    std::optional<Release> release;
    if (plan_.closing == Closing::kClock) {
      const Millis arrival = clock.Arrival(origin_.live ? delivery_.now : machine_.start);
      setting_.pane = plan_.grid.PaneAt(arrival).index;
      clock.Note({arrival, arrival});
    } else if (plan_.events.time) {
      clock.Note(batch_->span);
    }
    if (origin_.source != nullptr) {
      latest_before_ = clock.watermarks().Deliver(*origin_.source, batch_->span.latest);
      release = clock.Advance(delivery_.now);
      if (release) setting_.closes_before = release->before;
      clock.watermarks().Release(*origin_.source, delivery_.now);
    }
    return Close(release, by_key_ ? Route::kEveryWorker : Route::kOwnWorker);
  }

  void Apply(int worker) override {
    if (worker == worker_) machine_.advisor.Watch(*batch_);
    if (by_key_) {
      const auto index = static_cast<size_t>(worker);
      Fold(machine_.worker(worker), batch_->shares[index], shares_[index]);
    } else if (worker == worker_) {
      Fold(machine_.worker(worker), batch_->rows, shares_[0]);
      GiveBatchBack();
    }
    ClosingJob::Apply(worker);
  }

  absl::Status Retire() override {
    Stopwatch stopwatch;
    Outlet& outlet = machine_.outlet;
    if (batch_ != nullptr) GiveBatchBack();
    for (Share& share : shares_) {
      WEIR_RETURN_IF_ERROR(share.status);
      rejects_.Merge(std::move(share.refused));
    }
    std::vector<Reject> rejects = rejects_.Take(origin_.lines);
    if (bytes_ > 0 && std::exchange(origin_.repeats_reject, false) && !rejects.empty() &&
        rejects.front().reason == Reason::kLimit) {
      rejects.erase(rejects.begin());
    }
    outlet.Count([&](Counters& counters) {
      Count(rejects, counters);
      counters.seconds.serial += stopwatch.Lap();
    });
    WEIR_RETURN_IF_ERROR(outlet.SendRejects(rejects));
    if (!status_.ok()) {
      return {status_.code(), Concat(origin_.name, ": ", Position(), status_.message())};
    }
    MovePosition();
    outlet.SendWarnings(/*enough_seen=*/false);
    if (plan_.closing == Closing::kClock && origin_.live) outlet.ExpectPartialRows();
    AwaitWindows();
    return ClosingJob::Retire();
  }

 private:
  // What one worker did with its rows.
  struct Share {
    uint64_t grouped = 0;
    WindowIndex last_epoch = kBeforeAllWindows;
    /// Late, or without room.
    RejectList refused;
    absl::Status status;
    StageSeconds seconds;
  };

  void Decode(Decoder& decoder) {
    Batch& batch = *batch_;
    batch.events.Clear();
    batch.text_begin = 0;
    if (delivery_.range) {
      batch.format = delivery_.range->file->format.get();
      absl::StatusOr<RangeResult> result =
          DecodeRange(*delivery_.range, decoder, batch.text, batch.events);
      status_ = result.status();
      if (!result.ok()) return batch.events.Clear();
      range_ = *result;
      batch.text_begin = range_.text_begin;
      bytes_ = range_.next_event - range_.first_event;
      seconds_.read += range_.read_seconds;
      seconds_.decode -= range_.read_seconds;
      return;
    }
    Block& block = delivery_.block;
    static const Format* const no_events = new Format();
    batch.format = block.format != nullptr ? block.format.get() : no_events;
    machine_.buffers.Give(std::exchange(batch.text, std::exchange(block.text, {})));
    bytes_ = batch.text.size() + block.skipped_bytes;
    opens_oversize_ = block.format == nullptr && !block.faults.empty() && !delivery_.single;
    batch.events.faults = std::move(block.faults);
    decoder.Decode(batch.text, 0, *batch.format, batch.events);
  }

  // Checks a range's guess at where its first event starts, and corrects it.
  bool FollowsLastRange() {
    FileRange& range = *delivery_.range;
    if (range.file->abandoned) return bytes_ == 0;
    if (!range.first_event && range_.first_event != std::min(origin_.next_event, range.end)) {
      range.first_event = origin_.next_event;
      range.file->has_quoted_lines = true;
      return false;
    }
    if (range_.first_event < range.end) origin_.next_event = range_.next_event;
    if (range_.gave_up) range.file->abandoned = true;
    return true;
  }

  void NoteBreakage() {
    const bool in_events = batch_->events.breakage.has_value();
    const std::optional<Breakage>& breakage =
        in_events ? batch_->events.breakage : delivery_.block.breakage;
    if (!breakage) return;
    status_ = absl::DataLossError(breakage->message);
    broken_at_ = delivery_.block.input_offset + breakage->offset;
    lines_ =
        LinesBefore(*batch_, breakage->offset) + (in_events ? 0 : delivery_.block.skipped_lines);
  }

  std::string Position() const {
    return broken_at_
               ? Concat("line ", origin_.lines + lines_ + 1, ", byte ", *broken_at_ + 1, ": ")
               : "";
  }

  void MovePosition() {
    Progress& progress = origin_.progress;
    const Block& block = delivery_.block;
    for (const Mark& mark : delivery_.marks) progress.position.token = mark.token;
    const uint64_t lines_before = std::exchange(origin_.lines, origin_.lines + lines_);
    if (bytes_ == 0 && !delivery_.single) return;
    // An oversize event is skipped in pieces, and reading cannot begin again between those.
    if (!opens_oversize_ && progress.next_is_rejected && !delivery_.range && !block.format) return;
    const uint64_t begin = block.input_offset + (delivery_.range ? range_.first_event : 0);
    progress.position.offset = begin + (opens_oversize_ ? 0 : bytes_);
    progress.position.lines = opens_oversize_ ? lines_before : origin_.lines;
    progress.next_is_rejected = opens_oversize_;
  }

  void AwaitWindows() {
    WindowIndex at_least =
        plan_.closing == Closing::kClock ? plan_.grid.LastWindow(setting_.pane) : kBeforeAllWindows;
    for (const Share& share : shares_) at_least = std::max(at_least, share.last_epoch);
    for (Mark& mark : marks_) {
      if (mark.last_window == kBeforeAllWindows) continue;
      mark.last_window =
          plan_.closing == Closing::kClock ? at_least : std::max(mark.last_window, at_least);
    }
    machine_.outlet.AwaitWindows(delivery_.origin, marks_);
  }

  void Fold(Worker& worker, std::span<const uint32_t> rows, Share& share) {
    Folder::Setting setting = setting_;
    std::vector<Fault> refused;
    share.grouped = rows.size();
    if (origin_.source != nullptr) {
      const LatenessCheck::Result result =
          worker.lateness.Run(*batch_, rows, latest_before_, delivery_.now, setting, refused);
      rows = result.rows;
      share.last_epoch = result.last_epoch;
    }
    share.status = worker.folder.Fold(*batch_, rows, setting, refused, share.seconds);
    share.grouped -= refused.size();
    share.refused = RejectList(refused, *batch_, origin_.name);
  }

  void GiveBatchBack() { machine_.worker(worker_).batches.Give(std::move(batch_)); }

  void Count(const std::vector<Reject>& rejects, Counters& counters) const {
    for (size_t index = 0; index < shares_.size(); ++index) {
      counters.grouped += shares_[index].grouped;
      counters.workers[by_key_ ? index : static_cast<size_t>(worker_)].events +=
          shares_[index].grouped;
      AddSeconds(counters.seconds, shares_[index].seconds);
    }
    for (const Reject& reject : rejects) {
      ++counters.rejected_by_reason[static_cast<size_t>(reject.reason)];
    }
    counters.rejected += rejects.size();
    counters.filtered += filtered_;
    counters.events = counters.grouped + counters.filtered + counters.rejected;
    counters.bytes += bytes_;
    counters.input_bytes += delivery_.input_bytes + (delivery_.range ? bytes_ : 0);
    ++counters.workers[static_cast<size_t>(worker_)].blocks;
    AddSeconds(counters.seconds, seconds_);
    AddSeconds(counters.seconds, {.read = delivery_.seconds, .serial = delivery_.seconds});
  }

  const Plan& plan_;
  Delivery delivery_;
  Origin& origin_;
  const bool by_key_;

  // From Prepare().
  int worker_ = 0;
  std::unique_ptr<Batch> batch_;
  RangeResult range_;
  absl::Status status_;
  std::optional<uint64_t> broken_at_;
  RejectList rejects_;
  std::vector<Mark> marks_;
  uint64_t lines_ = 0;
  uint64_t bytes_ = 0;
  uint64_t filtered_ = 0;
  bool opens_oversize_ = false;
  StageSeconds seconds_;

  // From Admit().
  Folder::Setting setting_;
  Millis latest_before_ = kDistantPast;

  // From Apply().
  std::vector<Share> shares_;
};

}  // namespace

uint64_t SubmitDelivery(Machine& machine, Delivery delivery, Dispatcher::Haste haste) {
  if (delivery.origin->source != nullptr) {
    machine.window_clock.watermarks().Hold(*delivery.origin->source);
  }
  // Ranges hold no memory and may queue deeply, but a checkpoint waits behind all that do.
  const size_t bytes = delivery.range && delivery.origin->has_id ? machine.options.block_bytes / 2
                                                                 : delivery.block.text.size();
  return machine.dispatcher.Submit(std::make_unique<DeliveryJob>(machine, std::move(delivery)),
                                   bytes, haste);
}

}  // namespace weir
