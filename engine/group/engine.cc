#include "weir/engine.h"

#include <algorithm>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/group/core.h"
#include "engine/group/jobs.h"
#include "engine/group/setup.h"

namespace weir {
namespace {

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
  WEIR_ASSIGN_OR_RETURN(Setup setup, SetUp(spec, options, Plan::Reads::kEvents));
  auto core = std::make_shared<Core>(std::move(setup.plan), setup.options, std::move(ports));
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
  return machine.dispatcher.WaitFor(
      SubmitAlone(machine, [&] { return machine.outlet.Peek(machine.Share(), look); }));
}

absl::Status Engine::Close(Ending ending) { return core_->Close(ending); }

void Engine::Cancel() {
  core_->machine().dispatcher.Stop(absl::CancelledError("the engine was cancelled"));
}

absl::Status Engine::status() const { return core_->machine().dispatcher.status(); }

bool Engine::full() const { return core_->machine().dispatcher.full(); }

Counters Engine::counters() const { return core_->machine().counters(); }

const std::vector<std::string>& Engine::fields() const { return core_->field_names(); }

const std::vector<std::string>& Engine::columns() const {
  return core_->machine().plan->rows.output_names;
}

}  // namespace weir
