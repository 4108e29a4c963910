// The `aggregate` processor: the engine of `weir group` as a stage.

#include <algorithm>
#include <thread>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/config/job_config.h"
#include "engine/pipeline/builder.h"
#include "engine/pipeline/handover.h"
#include "engine/pipeline/input_jobs.h"
#include "engine/pipeline/receipt_relay.h"
#include "engine/pipeline/runtime.h"
#include "scheduler/resources.h"
#include "weir/config.h"
#include "weir/engine.h"

namespace weir::pipeline {
namespace {

// Each has an engine and a thread.
constexpr size_t kMostAggregates = 256;

size_t CountAggregates(const Graph& graph);

ProducerOptions ProducerOfLines(const std::string& name, bool live) {
  return {.name = name, .input = {InputFormat::kLines}, .live = live, .lines_are_events = true};
}

// Pushes many messages at once, as lines. `last` is the token of the last. Counts their bytes.
absl::Status PushMessages(std::span<const Message> messages, Token last, Producer& producer,
                          size_t& bytes) {
  constexpr size_t kCachedBytes = size_t{16} << 10;
  bloblang::TextBuilder builder;
  ByteBuffer& lines = builder.buffer();
  Arena unused;  // Every message has its text already.
  for (const Message& message : messages) {
    const std::string_view text = Message(message).Text(unused);
    bytes += text.size();
    const bool is_line = text.size() < kCachedBytes && text.find('\n') == kNotFound;
    if (is_line) {
      lines.Append(text);
      lines.Append('\n');
      if (lines.size() < kCachedBytes) continue;
    }
    WEIR_RETURN_IF_ERROR(producer.Push(lines.view()));
    lines.Clear();
    if (!is_line) WEIR_RETURN_IF_ERROR(producer.PushEvent(text));
  }
  return producer.Push(lines.view(), last);
}

class Aggregate final : public SerialStage, public FileTaker {
 public:
  Aggregate(const Settings& settings, Stage* next)
      : next_(next), place_(Concat(settings.node.origin, ": a message is flagged")) {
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
    WEIR_ASSIGN_OR_RETURN(Producer producer, engine_->NewProducer(ProducerOfLines(*source_, live)));
    feeder_ = std::thread([this, producer = std::move(producer)]() mutable { Feed(producer); });
    return absl::OkStatus();
  }

  absl::Status Commit(Parcel& parcel, Work& work) override {
    handover_.Add(parcel.batches.all(), work.memory());
    return absl::OkStatus();
  }

  absl::Status ReadFile(int descriptor, const std::shared_ptr<const Stream>& stream) override {
    const Counters before = engine_->counters();
    file_ = stream;
    WEIR_ASSIGN_OR_RETURN(Producer producer,
                          engine_->NewProducer(ProducerOfLines(*stream->name, /*live=*/false)));
    absl::Status status = producer.ReadFrom(descriptor, runtime_->stop().descriptor());
    status.Update(producer.Close());
    status.Update(engine_->Sync());
    const Counters after = engine_->counters();
    std::unique_ptr<Work> work = runtime_->NewWork();
    work->tally = {.events = after.events - before.events, .bytes = after.bytes - before.bytes};
    runtime_->Submit(std::move(work));
    return status;
  }

  bool is_full() override { return handover_.is_full(); }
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
    constexpr size_t kMostHeldBlocks = 16;
    constexpr size_t kMostHeldBytes = size_t{16} << 20;
    absl::Status status;
    size_t blocks = 0;
    size_t bytes = 0;
    bool has_receipts = false;
    while (const Handover::Block* const block = handover_.Take()) {
      const std::vector<Receipt>& receipts = block->memory->receipts;
      const Token last = receipts.empty() ? Token() : relay_.Keep(receipts);
      if (status.ok()) status = PushMessages(block->messages, last, producer, bytes);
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

  // The stages that this writes to come before it.
  bool MustWait() const {
    const auto later = std::span(runtime_->graph().serial_stages).first(index);
    return !runtime_->failed() &&
           (runtime_->full() || std::ranges::any_of(later, &SerialStage::is_full));
  }

  // The message that a rejected line of the file would have been.
  Message LineOfFile(const Reject& reject, Work& work) const {
    Message message(bloblang::CopyText(reject.event, work.arena()));
    message.metadata = file_->metadata;
    message.trace = {file_->name, reject.line};
    return message;
  }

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
    work->memory()->parents.push_back(file_);
    for (const Reject& reject : rejects) {
      Message message =
          file_ != nullptr ? LineOfFile(reject, *work) : handover_.Recall(reject.line, *work);
      if (file_ != nullptr && reject.reason == Reason::kLimit &&
          reject.event.size() <= kShownOfOversizeBytes) {
        work->Reject(message, Reason::kLimit, kOversizeMessage);
        continue;
      }
      work->Flag(message, reject.message);
      warnings_.Warn(*work, place_, reject.message);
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
  const std::string place_;
  WarningBudget warnings_;
  JobConfig config_;
  Runtime* runtime_ = nullptr;
  const std::string* source_ = nullptr;
  // The file that the engine is reading, if it gets no messages.
  std::shared_ptr<const Stream> file_;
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

  FileTaker* file_taker() const override { return stage_; }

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
