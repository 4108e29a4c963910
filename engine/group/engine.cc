#include "weir/engine.h"

#include <algorithm>
#include <utility>

#include "engine/common/limits.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/decode/json_scalars.h"
#include "engine/group/blame.h"
#include "engine/group/core.h"
#include "engine/group/jobs.h"

namespace weir {
namespace {

absl::Status CheckOptions(const Plan& plan, const EngineOptions& options) {
  if (options.workers < 0 || options.workers > kMaxWorkers) {
    return Blame(UsageError("it must be from 1 to ", kMaxWorkers), "workers");
  }
  if (options.block_bytes == 0 || options.block_bytes > kMaxBlockBytes) {
    return Blame(UsageError("it must be from 1 byte to 64 MiB"), "block-size");
  }
  const std::vector<std::string>& names = plan.rows.output_names;
  if (!options.merge && std::find(names.begin(), names.end(), "worker") != names.end()) {
    return Blame(UsageError("two output fields would be named \"worker\""), "no-merge");
  }
  const OutputSpec& output = options.output;
  if (output.wrap.empty()) return absl::OkStatus();
  if (output.format == OutputFormat::kCsv || output.format == OutputFormat::kTable) {
    return Blame(UsageError("it needs the format ndjson or json"), "wrap");
  }
  if (plan.grid.windowed() && (output.wrap == "window_start" || output.wrap == "window_end")) {
    return Blame(UsageError("two output fields would be named \"", output.wrap, "\""), "wrap");
  }
  return IsUtf8(output.wrap) ? absl::OkStatus()
                             : Blame(UsageError("the name is not UTF-8"), "wrap");
}

// A block takes a cell in each column for each event, however few fields the events have.
size_t FittingBlockBytes(const Plan& plan, size_t wanted) {
  const size_t columns = plan.events.column_count;
  return columns <= 64 ? wanted : std::min(wanted, (size_t{16} << 20) / columns);
}

void WarnOfIdleFlags(const GroupSpec& spec, const OutputSpec& output, Advisor& advisor) {
  if (!spec.time.empty() && !spec.every) advisor.Warn("--time makes no windows without --every");
  if (spec.fill && !spec.by.empty() && output.wrap.empty()) {
    advisor.Warn("with --by, --fill shows an empty window only with --wrap");
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> Engine::Start(const GroupSpec& spec, Ports ports,
                                                      const EngineOptions& options) {
  if (!ports.rows) return UsageError("the default port has no callback");
  WEIR_ASSIGN_OR_RETURN(std::unique_ptr<const Plan> plan, Plan::Make(spec, options.aggregators));
  WEIR_RETURN_IF_ERROR(CheckOptions(*plan, options));
  EngineOptions settled = options;
  if (settled.workers == 0) settled.workers = std::min(AvailableCpus(), kMaxWorkers);
  settled.block_bytes = FittingBlockBytes(*plan, options.block_bytes);
  auto core = std::make_shared<Core>(std::move(plan), settled, std::move(ports));
  WarnOfIdleFlags(spec, options.output, core->machine().advisor);
  return std::unique_ptr<Engine>(new Engine(std::move(core)));
}

Engine::Engine(std::shared_ptr<Core> core) : core_(std::move(core)) {}
Engine::~Engine() { core_->Shut(); }

absl::StatusOr<Producer> Engine::NewProducer(const ProducerOptions& options) {
  WEIR_ASSIGN_OR_RETURN(std::shared_ptr<Producer::Stream> stream, core_->Open(options));
  return Producer(std::move(stream));
}

absl::Status Engine::Sync() {
  WEIR_RETURN_IF_ERROR(core_->CheckOpen());
  return core_->machine().dispatcher.WaitFor(core_->CatchUp());
}

absl::Status Engine::Flush() {
  WEIR_RETURN_IF_ERROR(core_->CheckOpen());
  core_->CatchUp();
  Machine& machine = core_->machine();
  return machine.dispatcher.WaitFor(
      SubmitClosing(machine, [] { return Release{.before = kAfterAllWindows, .early = true}; }));
}

absl::Status Engine::Peek(const std::function<absl::Status(const Rows&)>& look) {
  WEIR_RETURN_IF_ERROR(core_->CheckOpen());
  core_->CatchUp();
  Machine& machine = core_->machine();
  return machine.dispatcher.WaitFor(SubmitAlone(machine, [&] {
    Tables open;
    for (const std::unique_ptr<Worker>& worker : machine.workers) {
      const Tables own = worker->folder.Share();
      open.insert(open.end(), own.begin(), own.end());
    }
    return machine.outlet.Peek(open, look);
  }));
}

absl::Status Engine::Close(Ending ending) { return core_->Close(ending); }

void Engine::Cancel() {
  core_->machine().dispatcher.Stop(absl::CancelledError("the engine was cancelled"));
}

absl::Status Engine::status() const { return core_->machine().dispatcher.status(); }

bool Engine::full() const { return core_->machine().dispatcher.full(); }

Counters Engine::counters() const {
  Machine& machine = core_->machine();
  Counters counters = machine.outlet.counters();
  const Dispatcher::Load load = machine.dispatcher.load();
  counters.seconds.serial += load.serial_seconds;
  for (size_t index = 0; index < machine.workers.size(); ++index) {
    counters.workers[index].busy_seconds = load.busy_seconds[index];
    counters.workers[index].queued = load.queued[index];
    counters.open_groups += machine.workers[index]->folder.groups();
    counters.state_bytes += machine.workers[index]->folder.bytes();
  }
  if (const std::optional<Millis> watermark = machine.window_clock.watermark()) {
    counters.watermark = absl::FromUnixMillis(*watermark);
  }
  return counters;
}

const std::vector<std::string>& Engine::fields() const { return core_->field_names(); }

const std::vector<std::string>& Engine::columns() const {
  return core_->machine().plan->rows.output_names;
}

}  // namespace weir
