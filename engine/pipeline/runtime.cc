#include "engine/pipeline/runtime.h"

#include <algorithm>
#include <thread>
#include <tuple>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "engine/common/limits.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir::pipeline {
namespace {

class SerialJob final : public BlockJob {
 public:
  SerialJob(std::unique_ptr<Work> work, std::function<void(Work&)> step)
      : BlockJob(std::move(work)), step_(std::move(step)) {}

  absl::Status Retire() override {
    step_(*work_);
    return BlockJob::Retire();
  }

 private:
  std::function<void(Work&)> step_;
};

// The most recently used comes back first, since it is the likeliest to be in a cache.
template <class Item>
class Spares {
 public:
  std::unique_ptr<Item> Take() {
    const std::scoped_lock lock(mutex_);
    if (items_.empty()) return nullptr;
    std::unique_ptr<Item> item = std::move(items_.back());
    items_.pop_back();
    return item;
  }

  void Put(std::unique_ptr<Item> item) {
    constexpr size_t kMostKept = 128;
    const std::scoped_lock lock(mutex_);
    if (items_.size() < kMostKept) items_.push_back(std::move(item));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Item>> items_;
};

PipelineOptions Resolved(PipelineOptions options, int cpus) {
  if (options.workers == 0) options.workers = std::min(cpus, kMaxWorkers);
  return options;
}

}  // namespace

class Runtime::Pools {
 public:
  Spares<Work> works;
  Spares<Memory> memories;
};

absl::Status BlockJob::Retire() {
  Runtime& runtime = work_->runtime;
  absl::Status status = runtime.Retire(std::move(work_));
  if (!status.ok()) runtime.Abort(status);
  return status;
}

Runtime::Runtime(const Graph& graph, const PipelinePorts& ports, const PipelineOptions& options,
                 StopFlag& stop, SharedCounters& counters)
    : graph_(graph),
      ports_(ports),
      options_(Resolved(options, cpus_)),
      stop_(stop),
      counters_(counters),
      feeders_(graph.serial_stages.size()),
      decoders_(static_cast<size_t>(options_.workers)),
      pools_(std::make_shared<Pools>()),
      threads_(std::min(options_.workers, cpus_), options.arena),
      dispatcher_(threads_, {.workers = graph.counts_calls ? 1 : options_.workers,
                             .job_bytes = options.block_bytes}),
      ticker_([this] {
        SubmitSerial([this](Work& work) {
          for (SerialStage* const stage : graph_.serial_stages) stage->Tick(Now(), work);
        });
      }) {
  for (const Source* const source : graph.sources) {
    for (const SerialStage* const batcher : source->batchers) ++feeders_[batcher->index];
  }
}

Runtime::~Runtime() = default;

absl::Status Runtime::Run() {
  for (SerialStage* const stage : graph_.serial_stages) {
    if (!failed()) Abort(stage->Start(*this));
  }
  ReadAll();
  std::for_each(graph_.serial_stages.rbegin(), graph_.serial_stages.rend(),
                [&](SerialStage* stage) {
                  Flush(*stage);
                  Abort(stage->Close());
                });
  ticker_.Stop();
  Settle();
  for (Source* const source : graph_.sources) input_failure_.Update(source->Close());

  const Dispatcher::Load load = dispatcher_.load();
  const std::scoped_lock lock(counters_.mutex);
  for (const double seconds : load.busy_seconds)
    counters_.counters.workers.push_back({.busy_seconds = seconds});
  absl::Status status = failed() ? dispatcher_.status() : input_failure_;
  for (Source* const source : graph_.sources) {
    if (status.ok() && counters_.counters.rejected == 0) status = source->Acknowledge();
  }
  return status;
}

// Inputs that are all there already are read in the order of the config, so that their messages
// have one order.
void Runtime::ReadAll() {
  std::vector<std::jthread> readers;
  std::vector<Source*> finite;
  for (Source* const source : graph_.sources) {
    if (graph_.sources.size() > 1 && source->is_live()) {
      readers.emplace_back([this, source] { ReadOne(*source); });
    } else {
      finite.push_back(source);
    }
  }
  for (Source* const source : finite) ReadOne(*source);
}

void Runtime::ReadOne(Source& source) {
  absl::Status status;
  try {
    if (!should_stop()) status = source.Read(*this);
  } catch (const std::exception& error) {
    status = absl::InternalError(error.what());
  }
  std::vector<SerialStage*> unfed;
  {
    const std::scoped_lock lock(mutex_);
    // What has been read is still delivered.
    input_failure_.Update(status);
    if (!status.ok()) stop_.Raise();
    for (SerialStage* const batcher : source.batchers) {
      if (--feeders_[batcher->index] == 0) unfed.push_back(batcher);
    }
  }
  for (SerialStage* const batcher : unfed) Flush(*batcher);
  Settle();
}

void Runtime::Abort(const absl::Status& why) {
  if (why.ok()) return;
  dispatcher_.Stop(why);
  stop_.Raise();
}

absl::Time Runtime::Now() const {
  return options_.clock == nullptr ? absl::Now() : options_.clock->Now();
}

void Runtime::WakeAt(absl::Time time) {
  // A clock may jump, so none is trusted for long.
  const absl::Duration longest =
      options_.clock == nullptr ? absl::Seconds(1) : absl::Milliseconds(2);
  ticker_.TickWithin(
      absl::ToChronoMicroseconds(std::clamp(time - Now(), absl::Microseconds(100), longest)));
}

const std::string* Runtime::SourceName(std::string name, std::optional<int32_t> partition) {
  const std::scoped_lock lock(mutex_);
  const std::string* const kept = &source_names_.emplace_back(std::move(name));
  if (partition) partitions_[kept] = *partition;
  return kept;
}

std::optional<int32_t> Runtime::PartitionOf(const std::string* source) {
  const std::scoped_lock lock(mutex_);
  const auto found = partitions_.find(source);
  return found == partitions_.end() ? std::nullopt : std::optional(found->second);
}

void Runtime::Warn(std::string_view text) {
  const std::scoped_lock lock(log_mutex_);
  if (ports_.log) ports_.log(Concat("warning: ", text));
}

JsonDecoder* Runtime::decoder(int worker) {
  std::unique_ptr<JsonDecoder>& decoder = decoders_[static_cast<size_t>(worker)];
  if (decoder == nullptr && !graph_.fields.empty())
    decoder = std::make_unique<JsonDecoder>(graph_.fields, /*learn=*/true, Containers::kAsSpelled);
  return decoder.get();
}

std::unique_ptr<Work> Runtime::NewWork() {
  std::unique_ptr<Work> work = pools_->works.Take();
  if (work == nullptr) work = std::make_unique<Work>(*this, graph_.serial_stages.size());
  std::unique_ptr<Memory> memory = pools_->memories.Take();
  if (memory == nullptr) memory = std::make_unique<Memory>(graph_.fields.size());
  const size_t usual_bytes = 8 * options_.block_bytes;
  work->Begin({memory.release(), [pools = pools_, usual_bytes](Memory* released) {
                 std::unique_ptr<Memory> spare(released);
                 if (spare->text.capacity() > usual_bytes) return;
                 spare->text.Clear();
                 spare->events.Clear();
                 spare->arena.Clear();
                 spare->parents.clear();
                 spare->receipts.clear();
                 pools->memories.Put(std::move(spare));
               }});
  return work;
}

void Runtime::Submit(std::unique_ptr<Work> work) {
  const size_t bytes = std::max(options_.block_bytes, work->scheduled_messages() * sizeof(Message));
  Submit(std::make_unique<BlockJob>(std::move(work)), bytes);
}

uint64_t Runtime::SubmitSerial(std::function<void(Work&)> step) {
  return dispatcher_.Submit(std::make_unique<SerialJob>(NewWork(), std::move(step)));
}

void Runtime::WaitForRoom() {
  for (SerialStage* const stage : graph_.serial_stages) stage->WaitForRoom();
  dispatcher_.WaitForRoom();
}

// A block's sequel is submitted before the block has retired. So each wait sees what came before it
// past one more serial stage.
void Runtime::Settle() {
  for (size_t round = 0; round <= graph_.serial_stages.size(); ++round) {
    const uint64_t sequels = sequels_;
    if (!dispatcher_.WaitFor(SubmitSerial([](Work&) {})).ok() || sequels_ == sequels) return;
  }
}

void Runtime::Flush(SerialStage& stage) {
  Settle();
  SubmitSerial([&stage](Work& work) { stage.Flush(work); });
  Settle();
}

absl::Status Runtime::Retire(std::unique_ptr<Work> work) {
  // A block that fails lets go of its receipts before the run is known to have failed.
  absl::Cleanup give_up = [this] { gave_up_ = true; };
  absl::Status status = work->CommitParcels();
  status.Update(Report(*work));
  WEIR_RETURN_IF_ERROR(status);
  std::move(give_up).Cancel();
  if (std::unique_ptr<Work> sequel = work->TakeSequel()) {
    Submit(std::move(sequel));
    ++sequels_;
  }
  if (work->End()) pools_->works.Put(std::move(work));
  return absl::OkStatus();
}

absl::Status Runtime::Report(Work& work) {
  {
    const std::scoped_lock lock(counters_.mutex);
    Counters& counters = counters_.counters;
    counters.events += work.tally.events;
    counters.bytes += work.tally.bytes;
    counters.filtered += work.tally.filtered;
    counters.rows += work.tally.delivered;
    counters.rejected += work.rejects.size();
    for (const Reject& reject : work.rejects)
      ++counters.rejected_by_reason[static_cast<size_t>(reject.reason)];
    counters.grouped =
        counters.events - std::min(counters.events, counters.filtered + counters.rejected);
  }
  if (work.log.empty() && work.rejects.empty()) return absl::OkStatus();
  const std::scoped_lock lock(log_mutex_);
  if (ports_.log) std::ranges::for_each(work.log, std::cref(ports_.log));
  if (work.rejects.empty()) return absl::OkStatus();
  // An output may have given up on them only because the run is stopping.
  if (stop_.raised() && std::ranges::count(work.rejects, Reason::kUndelivered, &Reject::reason) > 0)
    gave_up_ = true;
  std::ranges::stable_sort(work.rejects, {}, [](const Reject& reject) {
    return std::tie(reject.source, reject.partition, reject.line);
  });
  if (ports_.rejects) return ports_.rejects(work.rejects);
  return absl::DataLossError(
      Concat("a message was rejected, and there is no error port: ", work.rejects[0].message));
}

}  // namespace weir::pipeline
