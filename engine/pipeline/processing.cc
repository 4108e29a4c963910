// Running a list of processors.

#include <algorithm>
#include <utility>

#include "engine/pipeline/builder.h"
#include "engine/pipeline/work.h"

namespace weir::pipeline {
namespace {

class Processing final : public Stage {
 public:
  Processing(Processors processors, Stage* next, bool merges)
      : processors_(std::move(processors)), next_(next), merges_(merges) {}

  void Write(Batch batch, Work& work) override {
    // Processors may mix messages, so if one result fails, the whole batch goes to the fallback.
    if (std::ranges::any_of(
            batch, [](const Message& message) { return message.trace.ticket != nullptr; })) {
      Ticket* const ticket = work.NewTicket(work.Keep(batch), nullptr, nullptr);
      for (Message& message : batch) message.trace.ticket = ticket;
    }
    const Work::Scratch results(work);
    RunProcessors(processors_, batch, work, *results);
    if (merges_ && results->size() > 0) return next_->Write(results->all(), work);
    for (size_t at = 0; at < results->size(); ++at) next_->Write((*results)[at], work);
  }

  FileTaker* file_taker() const override { return processors_[0]->file_taker(); }

 private:
  const Processors processors_;
  Stage* const next_;
  const bool merges_;
};

}  // namespace

void RunProcessors(const Processors& processors, Batch batch, Work& work, Batches& out) {
  if (batch.empty()) return;
  if (processors.empty()) return out.AddBatch(batch);
  if (processors.size() == 1) return processors[0]->Process(batch, work, out);
  const Work::Scratch first(work);
  const Work::Scratch second(work);
  Batches* from = &*first;
  Batches* spare = &*second;
  processors[0]->Process(batch, work, *from);
  for (size_t step = 1; step < processors.size(); ++step) {
    spare->Clear();
    Batches& to = step + 1 == processors.size() ? out : *spare;
    for (size_t at = 0; at < from->size(); ++at) processors[step]->Process((*from)[at], work, to);
    std::swap(from, spare);
  }
}

Stage* AddProcessing(Builder& builder, Processors processors, Stage* next, bool merges) {
  return processors.empty() ? next : builder.Add<Processing>(std::move(processors), next, merges);
}

}  // namespace weir::pipeline
