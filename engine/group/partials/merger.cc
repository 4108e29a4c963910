#include <algorithm>
#include <map>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/group/jobs.h"
#include "engine/group/load_job.h"
#include "engine/group/partials/input_order.h"
#include "engine/group/partials/partial.h"
#include "engine/group/setup.h"
#include "engine/group/spec_bytes.h"
#include "weir/partials.h"

namespace weir {
namespace {

// Sees that a file has each partial of each split that it has any of.
class Completeness {
 public:
  absl::Status Note(const Partial& partial) {
    any_ = true;
    const auto split = std::pair(partial.splits, partial.split);
    Next& next = open_[split];
    if (partial.turn != next.turn || partial.piece != next.piece) {
      return absl::DataLossError("a partial is missing, or one is there twice");
    }
    next = partial.last_piece ? Next{next.turn + 1, 0} : Next{next.turn, next.piece + 1};
    if (partial.ends_output) open_.erase(split);
    return absl::OkStatus();
  }

  bool complete() const { return any_ && open_.empty(); }

 private:
  struct Next {
    uint64_t turn = 0;
    uint32_t piece = 0;
  };

  bool any_ = false;
  std::map<std::pair<uint32_t, uint32_t>, Next> open_;
};

// A machine whose workers load states where an engine's fold events.
class MachineMerger final : public Merger {
 public:
  MachineMerger(std::unique_ptr<const Plan> plan, const WindowGrid& grid, EngineOptions options,
                Ports ports)
      : grid_(grid), machine_(std::move(plan), std::move(options), std::move(ports)) {}

  absl::Status Push(std::string_view name, std::string_view bytes) override {
    WEIR_RETURN_IF_ERROR(CheckOpen());
    unread_.Append(bytes);
    std::string_view rest = unread_.view();
    for (absl::StatusOr<Partial> partial; !rest.empty(); rest.remove_prefix(partial->bytes)) {
      partial = ReadPartial(rest);
      if (absl::IsOutOfRange(partial.status())) break;
      WEIR_RETURN_IF_ERROR(StopOn(name, partial.status()));
      WEIR_RETURN_IF_ERROR(StopOn(name, file_.Note(*partial)));
      WEIR_RETURN_IF_ERROR(StopOn(name, Take(name, *partial, From::kFile)));
    }
    unread_.RemovePrefix(unread_.size() - rest.size());
    return absl::OkStatus();
  }

  absl::Status EndFile(std::string_view name) override {
    WEIR_RETURN_IF_ERROR(CheckOpen());
    if (std::exchange(file_, {}).complete() && unread_.empty()) return absl::OkStatus();
    return StopOn(name,
                  absl::DataLossError("it is cut short: the run that wrote it did not end, or "
                                      "it was not copied whole"));
  }

  absl::Status Add(std::string_view name, std::string_view bytes) override {
    WEIR_RETURN_IF_ERROR(CheckOpen());
    const absl::StatusOr<Partial> partial = ReadPartial(bytes);
    if (!partial.ok()) return StopOn(name, absl::DataLossError(partial.status().message()));
    return StopOn(name, partial->bytes == bytes.size()
                            ? Take(name, *partial, From::kCaller)
                            : absl::DataLossError("there is more than one partial"));
  }

  absl::Status EmitUpTo(absl::Time time) override {
    WEIR_RETURN_IF_ERROR(CheckOpen());
    if (!grid_.windowed()) return absl::OkStatus();
    const Millis edge = std::clamp(EdgeAt(time), -kFarTime, kFarTime);
    first_open_ = std::max(first_open_, grid_.FirstWindowAt(edge));
    if (std::abs(edge) < kFarTime) {
      earliest_ = std::min(earliest_, first_open_);
      latest_ = std::max(latest_, first_open_ - 1);
    }
    order_.ForgetWindowsBefore(first_open_);
    streams_ = true;
    return machine_.dispatcher.WaitFor(SubmitRelease({first_open_}));
  }

  absl::Status Close(Engine::Ending ending) override {
    if (closed_) return machine_.dispatcher.status();
    if (!unread_.empty()) WEIR_RETURN_IF_ERROR(EndFile("the last file"));
    closed_ = true;
    SubmitRelease({.before = kAfterAllWindows, .early = ending == Engine::Ending::kInterrupted});
    return machine_.dispatcher.WaitFor(SubmitAlone(machine_, [this] {
      if (PartialWriter* const writer = machine_.outlet.emitter().partials())
        writer->repeated = earlier_;
      return machine_.outlet.EndOutput();
    }));
  }

  void Cancel() override {
    machine_.dispatcher.Stop(absl::CancelledError("the merge was cancelled"));
  }

  Counters counters() const override { return machine_.counters(); }

 private:
  enum class From : uint8_t { kFile, kCaller };

  absl::Status CheckOpen() const {
    return closed_ ? absl::FailedPreconditionError("the merge is closed")
                   : machine_.dispatcher.status();
  }

  absl::Status StopOn(std::string_view name, const absl::Status& status) {
    Dispatcher& dispatcher = machine_.dispatcher;
    if (!status.ok()) dispatcher.Stop({status.code(), Concat(name, ": ", status.message())});
    return dispatcher.status();
  }

  absl::Status CheckJob(std::string_view spec_bytes) {
    if (spec_bytes == checked_spec_ && !spec_bytes.empty()) return absl::OkStatus();
    WEIR_ASSIGN_OR_RETURN(const GroupSpec spec, ReadSpecBytes(spec_bytes));
    const std::string_view flag = JobDifference(spec, machine_.plan->spec);
    if (!flag.empty()) return UsageError("these partials are another job's: ", flag, " differs");
    checked_spec_ = spec_bytes;
    return absl::OkStatus();
  }

  absl::StatusOr<WindowIndex> WindowOf(const Partial& partial) const {
    if (!grid_.windowed()) return 0;
    const Millis start = EdgeAt(partial.window_start);
    const WindowIndex window = grid_.LastWindowAt(std::clamp(start, -kFarTime, kFarTime));
    if (grid_.Start(window) == start) return window;
    return absl::DataLossError(
        "a window starts elsewhere here than where it was written; do the "
        "machines' time zone data differ?");
  }

  absl::Status Take(std::string_view name, const Partial& partial, From from) {
    WEIR_RETURN_IF_ERROR(CheckJob(partial.spec));
    machine_.outlet.Count(
        [&](Counters& counters) { counters.input_bytes = counters.bytes += partial.bytes; });
    if (partial.ends_output && order_.End(partial)) CountEvents(partial);
    if (partial.ends_output) return absl::OkStatus();
    WEIR_ASSIGN_OR_RETURN(const WindowIndex window, WindowOf(partial));
    earliest_ = std::min(earliest_, window);
    latest_ = std::max(latest_, window);
    if (from == From::kFile && partial.early && partial.last_piece) early_.push_back(window);
    const Place offset = order_.OffsetOf(partial) +
                         (from == From::kFile ? 0 : order_.OffsetInWindow(partial, window));
    if (load_.name != name) SubmitLoaded();
    load_.name = name;
    load_.Add({window, window}, offset, partial.records);
    if (load_.full()) SubmitLoaded();
    return absl::OkStatus();
  }

  void CountEvents(const Partial& end) {
    events_.Add(end.events);
    earlier_.Add(end.earlier);
    machine_.outlet.Count([&](Counters& counters) {
      counters.grouped = events_.grouped - earlier_.grouped;
      counters.filtered = events_.filtered - earlier_.filtered;
      counters.rejected = events_.rejected - earlier_.rejected;
      counters.events = events_.total() - earlier_.total();
    });
  }

  void SubmitLoaded() {
    if (!load_.tables.empty()) SubmitLoad(machine_, std::exchange(load_, {}));
  }

  uint64_t SubmitRelease(Release release) {
    SubmitLoaded();
    SubmitAlone(machine_, [this, early = std::exchange(early_, {}), streams = streams_] {
      if (streams || !early.empty()) machine_.outlet.ExpectPartialRows();
      for (const WindowIndex window : early) machine_.outlet.backlog().MarkEarly(window);
      return absl::OkStatus();
    });
    if (machine_.plan->spec.fill || !grid_.windowed()) {
      release.fill_from = grid_.windowed() ? earliest_ : 0;
      release.fill_before = grid_.windowed() ? latest_ + 1 : 1;
    }
    return SubmitClosing(machine_, [release] { return release; });
  }

  /// The writers' grid, on which windows may overlap.
  const WindowGrid grid_;
  ByteBuffer unread_;
  Completeness file_;
  std::string checked_spec_;
  InputOrder order_;
  Fates events_;
  Fates earlier_;
  Load load_;
  std::vector<WindowIndex> early_;
  WindowIndex earliest_ = kAfterAllWindows;
  WindowIndex latest_ = kBeforeAllWindows;
  WindowIndex first_open_ = kBeforeAllWindows;
  bool streams_ = false;
  bool closed_ = false;
  Machine machine_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Merger>> Merger::Start(const GroupSpec& spec, Ports ports,
                                                      const EngineOptions& options) {
  if (!ports.rows) return UsageError("the default port has no callback");
  WEIR_ASSIGN_OR_RETURN(Setup setup, SetUp(spec, options, Plan::Reads::kPartials));
  WEIR_ASSIGN_OR_RETURN(const WindowGrid grid, WindowGrid::Make(spec));
  return std::make_unique<MachineMerger>(std::move(setup.plan), grid, std::move(setup.options),
                                         std::move(ports));
}

}  // namespace weir
