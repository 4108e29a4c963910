// Batching policies.

#include <algorithm>
#include <map>
#include <utility>

#include "engine/pipeline/builder.h"
#include "engine/pipeline/holding.h"
#include "engine/pipeline/runtime.h"

namespace weir::pipeline {
namespace {

struct BatchPolicy {
  bool has_trigger() const {
    return count > 0 || bytes > 0 || period > absl::ZeroDuration() || !check.empty();
  }

  size_t count = 0;
  size_t bytes = 0;
  absl::Duration period;
  Check check;
  bool by_source = false;
};

class Batcher final : public SerialStage {
 public:
  Batcher(BatchPolicy policy, Stage* next) : policy_(std::move(policy)), next_(next) {}

  absl::Status Start(Runtime& runtime) override {
    start_ = runtime.Now();
    return absl::OkStatus();
  }

  void Write(Batch batch, Work& work) override {
    // Writing the text out here keeps that off the serial path.
    if (policy_.bytes > 0) {
      for (Message& message : batch) message.Text(work.arena());
    }
    SerialStage::Write(batch, work);
  }

  absl::Status Commit(Parcel& parcel, Work& work) override {
    Tick(work.runtime.Now(), work);
    Pending* pending = nullptr;
    for (size_t at = 0; at < parcel.batches.size(); ++at) {
      const Batch batch = parcel.batches[at];
      if (pending == nullptr || policy_.by_source) pending = &PendingFor(batch[0], work);
      bool is_due = false;
      for (const Message& message : batch) is_due = Add(message, *pending, work) || is_due;
      if (is_due) Flush(*pending, work);
    }
    for (auto& [source, each] : pending_) {
      each.held.Secure(work);
      if (has_period() && !each.held.messages().empty())
        work.runtime.WakeAt(each.last_flush + policy_.period);
    }
    return absl::OkStatus();
  }

  void Tick(absl::Time now, Work& work) override {
    if (!has_period()) return;
    for (auto& [source, each] : pending_) {
      if (each.held.messages().empty()) {
        each.last_flush += absl::Floor(now - each.last_flush, policy_.period);
      } else if (now >= each.last_flush + policy_.period) {
        Flush(each, work);
      } else {
        work.runtime.WakeAt(each.last_flush + policy_.period);
      }
    }
  }

  void Flush(Work& work) override {
    for (auto& [source, each] : pending_) Flush(each, work);
  }

 private:
  struct Pending {
    Holding held;
    size_t bytes = 0;
    absl::Time last_flush;
  };

  bool has_period() const { return policy_.period > absl::ZeroDuration(); }

  Pending& PendingFor(const Message& message, Work& work) {
    const auto [found, is_new] =
        pending_.try_emplace(policy_.by_source ? message.trace.source : nullptr);
    if (is_new && has_period())
      found->second.last_flush = start_ + absl::Floor(work.runtime.Now() - start_, policy_.period);
    return found->second;
  }

  void Flush(Pending& pending, Work& work) {
    pending.held.Release(*next_, work);
    pending.bytes = 0;
    if (has_period()) pending.last_flush = work.runtime.Now();
  }

  // Whether a flush is due.
  bool Add(const Message& message, Pending& pending, Work& work) {
    pending.held.Add(message);
    const Batch batch = pending.held.messages();
    if (policy_.count > 0 && batch.size() >= policy_.count) return true;
    if (policy_.bytes > 0 &&
        (pending.bytes += batch.back().Text(work.arena()).size()) >= policy_.bytes)
      return true;
    if (policy_.check.empty()) return false;
    // The check may parse an older message, which outlives this block.
    bloblang::Context context(pending.held.arena(), batch);
    context.arena = &scratch_;
    const bool holds = policy_.check.Holds(work, context, batch.size() - 1);
    scratch_.Clear();
    return holds;
  }

  const BatchPolicy policy_;
  Stage* const next_;
  absl::Time start_;
  std::map<const std::string*, Pending> pending_;
  Arena scratch_;
};

}  // namespace

SerialStage* AddBatcher(Builder& builder, const YamlNode& policy, Stage* next, bool by_source) {
  Fields fields(policy, "a batching policy", builder.mistakes());
  BatchPolicy read{static_cast<size_t>(fields.Integer("count", 0)),
                   static_cast<size_t>(fields.Integer("byte_size", 0)), fields.Duration("period"),
                   builder.CheckOf(fields["check"]), by_source};
  Processors processors = builder.ProcessorsOf(fields["processors"]);
  // Processors without a trigger run on each batch as it comes.
  if (!read.has_trigger() && !processors.empty()) read.count = 1;
  if (!read.has_trigger()) return nullptr;
  return builder.Add<Batcher>(std::move(read),
                              AddProcessing(builder, std::move(processors), next, true));
}

SerialStage* AddCountBatcher(Builder& builder, size_t count, Stage* next) {
  return builder.Add<Batcher>(BatchPolicy{.count = count}, next);
}

Stage* WithBatching(Builder& builder, const YamlNode& policy, Stage* next) {
  Stage* const batcher = AddBatcher(builder, policy, next);
  return batcher == nullptr ? next : batcher;
}

}  // namespace weir::pipeline
