// The `aggregate` processor: the engine of `weir group` as a stage.

#include <algorithm>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/config/job_config.h"
#include "engine/pipeline/builder.h"
#include "engine/pipeline/handover.h"
#include "engine/pipeline/runtime.h"
#include "scheduler/resources.h"
#include "weir/config.h"
#include "weir/engine.h"

namespace weir::pipeline {
namespace {

// Each has an engine and a thread.
constexpr size_t kMostAggregates = 256;

// Keeps the receipts of events until the engine has let them go, and then for as long as any row
// that it gave before is under way. Safe from any thread.
class ReceiptRelay {
 public:
  // Gives the token for the last of those events.
  uint64_t Keep(std::vector<Receipt> receipts) {
    const std::scoped_lock lock(mutex_);
    // Blocks that share their receipts need only the last one's place.
    if (!kept_.empty() && kept_.back().receipts == receipts) kept_.pop_back();
    kept_.push_back({++last_token_, std::move(receipts)});
    return last_token_;
  }

  Receipt ForRows() {
    const std::scoped_lock lock(mutex_);
    std::erase_if(under_way_, [](const auto& bag) { return bag.expired(); });
    auto bag = std::make_shared<std::vector<Receipt>>();
    under_way_.push_back(bag);
    return bag;
  }

  void Release(uint64_t token) {
    const std::scoped_lock lock(mutex_);
    const auto end = std::ranges::upper_bound(kept_, token, {}, &Kept::token);
    const Receipt all = std::make_shared<std::vector<Kept>>(kept_.begin(), end);
    kept_.erase(kept_.begin(), end);
    for (const auto& each : under_way_) {
      if (const auto bag = each.lock()) bag->push_back(all);
    }
  }

 private:
  struct Kept {
    uint64_t token = 0;
    std::vector<Receipt> receipts;
  };

  std::mutex mutex_;
  uint64_t last_token_ = 0;
  std::deque<Kept> kept_;
  std::vector<std::weak_ptr<std::vector<Receipt>>> under_way_;
};

size_t CountAggregates(const Graph& graph);

class Aggregate final : public SerialStage {
 public:
  Aggregate(const Settings& settings, Stage* next) : next_(next) {
    Mistakes& mistakes = settings.builder.mistakes();
    const size_t earlier_mistakes = mistakes.size();
    Fields fields = settings.fields();
    for (const Setting& setting : JobSettings()) {
      const bool applies =
          setting.name == "wrap" || (setting.section != "Input" && setting.section != "Output" &&
                                     setting.section != "Partials" && setting.section != "Workers");
      const YamlNode* const node = applies ? fields.Find(setting.name) : nullptr;
      if (node == nullptr) continue;
      const absl::Status status = ReadSetting(*node, setting, config_);
      if (!status.ok()) mistakes.AddPlaced(*node, std::string(status.message()));
    }
    if (mistakes.size() == earlier_mistakes) CheckSpec(settings.node, mistakes);
  }

  absl::Status Start(Runtime& runtime) override {
    runtime_ = &runtime;
    source_ = runtime.SourceName("aggregate");
    config_.options.workers = runtime.options().workers;
    config_.options.clock = runtime.options().clock;
    config_.options.arena = runtime.options().arena;
    if (!config_.Has("memory")) {
      config_.options.memory_bytes = DefaultMemoryBytes() / CountAggregates(runtime.graph());
    }
    Ports ports{.rows = [this](const Rows& rows) { return PassRows(rows.text); },
                .rejects = [this](std::span<const Reject> rejects) { return PassRejects(rejects); },
                .warning = [this](std::string_view text) { PassWarning(text); },
                .acknowledge = [this](std::string_view, uint64_t token) { relay_.Release(token); }};
    WEIR_ASSIGN_OR_RETURN(engine_, Engine::Start(config_.spec, std::move(ports), config_.options));
    const bool live = std::ranges::any_of(runtime.graph().sources, &Source::is_live);
    WEIR_ASSIGN_OR_RETURN(Producer producer,
                          engine_->NewProducer({.name = *source_, .live = live}));
    feeder_ = std::thread([this, producer = std::move(producer)]() mutable { Feed(producer); });
    return absl::OkStatus();
  }

  absl::Status Commit(Parcel& parcel, Work& work) override {
    handover_.Add(parcel.batches.all(), work.memory());
    return absl::OkStatus();
  }

  void WaitForRoom() override { handover_.WaitForRoom(); }

  absl::Status Close() override {
    handover_.End();
    if (feeder_.joinable()) feeder_.join();
    engine_ = nullptr;
    handover_.DropTaken();
    return absl::OkStatus();
  }

 private:
  void CheckSpec(const YamlNode& node, Mistakes& mistakes) const {
    const auto engine =
        Engine::Start(config_.spec, {.rows = [](const Rows&) { return absl::OkStatus(); }},
                      {.workers = 1, .output = config_.options.output});
    if (engine.ok()) return;
    const absl::Status located = config_.Locate(engine.status());
    located.message() == engine.status().message()
        ? mistakes.Add(node, Std(located.message()))
        : mistakes.AddPlaced(node, std::string(located.message()));
  }

  // Pushing may wait for the engine's workers, which a worker of the pipeline must not do.
  void Feed(Producer& producer) {
    constexpr size_t kMostHeldBlocks = 32;
    constexpr size_t kMostHeldBytes = size_t{16} << 20;
    absl::Status status;
    size_t blocks = 0;
    size_t bytes = 0;
    bool has_receipts = false;
    Arena unused;  // Every message has its text already.
    while (const Handover::Block* const block = handover_.Take()) {
      const std::vector<Receipt>& receipts = block->memory->receipts;
      const Token last = receipts.empty() ? Token() : relay_.Keep(receipts);
      for (size_t at = 0; at < block->messages.size() && status.ok(); ++at) {
        const std::string_view text = Message(block->messages[at]).Text(unused);
        status = producer.PushEvent(text, at + 1 == block->messages.size() ? last : Token());
        bytes += text.size();
      }
      // A block that is held also holds its receipts back, so none is held through a pause.
      has_receipts = has_receipts || last;
      const bool pauses = has_receipts && !handover_.has_waiting();
      if (++blocks == kMostHeldBlocks || bytes > kMostHeldBytes || pauses) {
        // After this, none of them can come back as a reject.
        if (status.ok()) status = engine_->Sync();
        if (status.ok()) handover_.DropTaken();
        blocks = bytes = 0;
      }
      runtime_->Abort(status);
    }
    if (runtime_->failed()) engine_->Cancel();
    runtime_->Abort(engine_->Close(runtime_->stop().raised() ? Engine::Ending::kInterrupted
                                                             : Engine::Ending::kComplete));
  }

  bool MustWait() const { return runtime_->full() && !runtime_->failed(); }

  // Each line is a batch. A piece of the output may end inside a line.
  absl::Status PassRows(std::string_view text) {
    if (MustWait()) return TryLater();
    const size_t whole = text.rfind('\n') + 1;
    if (whole > 0) {
      std::unique_ptr<Work> work = runtime_->NewWork();
      work->memory()->receipts.push_back(relay_.ForRows());
      ByteBuffer& lines = work->memory()->text;
      lines.Append(std::exchange(unfinished_line_, {}));
      lines.Append(text.substr(0, whole));
      lines.Seal();
      for (std::string_view rest = lines.view(); !rest.empty();) {
        const size_t end = rest.find('\n');
        Message row(rest.substr(0, end));
        row.trace = {source_, ++rows_};
        work->Schedule(*next_, {&row, 1});
        rest.remove_prefix(end + 1);
      }
      runtime_->Submit(std::move(work));
    }
    unfinished_line_.append(text.substr(whole));
    return absl::OkStatus();
  }

  absl::Status PassRejects(std::span<const Reject> rejects) {
    if (MustWait()) return TryLater();
    std::unique_ptr<Work> work = runtime_->NewWork();
    work->memory()->receipts.push_back(relay_.ForRows());
    for (const Reject& reject : rejects) {
      Message message = handover_.Recall(reject.line, *work);
      work->Flag(message, reject.message);
      work->SetMetadata(message, "reject_reason",
                        Datum::String(work->arena().Copy(ReasonName(reject.reason))));
      work->Schedule(*next_, {&message, 1});
    }
    runtime_->Submit(std::move(work));
    return absl::OkStatus();
  }

  void PassWarning(std::string_view text) {
    std::unique_ptr<Work> work = runtime_->NewWork();
    work->log.push_back(Concat("warning: aggregate: ", text));
    runtime_->Submit(std::move(work));
  }

  Stage* const next_;
  JobConfig config_;
  Runtime* runtime_ = nullptr;
  const std::string* source_ = nullptr;
  // These two belong to the engine's callbacks.
  std::string unfinished_line_;
  uint64_t rows_ = 0;
  Handover handover_;
  ReceiptRelay relay_;
  std::unique_ptr<Engine> engine_;
  std::thread feeder_;
};

// Takes messages out of their batches, and into the stage.
class Intake final : public Processor {
 public:
  explicit Intake(Aggregate* stage) : stage_(stage) {}

  // A message that an earlier step failed on would spoil the sums, so it goes past.
  void Process(Batch batch, Work& work, Batches& out) const override {
    for (Message& message : batch) {
      message.Text(work.arena());
      (message.flagged() ? out : work.ParcelFor(*stage_).batches).Add(message);
    }
    out.EndBatch();
  }

 private:
  Aggregate* const stage_;
};

size_t CountAggregates(const Graph& graph) {
  return static_cast<size_t>(std::ranges::count_if(graph.serial_stages, [](SerialStage* stage) {
    return dynamic_cast<Aggregate*>(stage) != nullptr;
  }));
}

}  // namespace

const Processor* AddAggregate(const Settings& settings) {
  Builder& builder = settings.builder;
  if (!settings.onward) {
    builder.mistakes().Add(settings.node,
                           "aggregate passes its rows on later, so it cannot stand inside try, "
                           "catch, a batching policy, or a case with fallthrough or continue");
    return nullptr;
  }
  if (CountAggregates(builder.graph()) == kMostAggregates) {
    builder.mistakes().Add(settings.node,
                           Concat("there are over ", kMostAggregates, " aggregates"));
    return nullptr;
  }
  return builder.Add<Intake>(builder.Add<Aggregate>(settings, settings.onward()));
}

}  // namespace weir::pipeline
