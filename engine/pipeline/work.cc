#include "engine/pipeline/work.h"

#include <algorithm>
#include <new>
#include <utility>

#include "engine/bloblang/paths.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/pipeline/runtime.h"

namespace weir::pipeline {

void SerialStage::Write(Batch batch, Work& work) { work.ParcelFor(*this).batches.AddBatch(batch); }

void WarningBudget::Warn(Work& work, std::string_view what, std::string_view cause) const {
  constexpr int kShownWarnings = 10;
  if (spent_.load(std::memory_order_relaxed) >= kShownWarnings) return;
  const int number = ++spent_;
  if (number > kShownWarnings) return;
  work.log.push_back(Concat("warning: ", what, ": ", cause,
                            number == kShownWarnings ? " (no more of these are shown)" : ""));
}

void Work::Begin(std::shared_ptr<Memory> memory) {
  memory_ = std::move(memory);
  context_.lasting_arena = &memory_->arena;
  context_.parsed_cells.clear();
  context_.allocated = garbage_bytes_ = 0;
}

bool Work::End() {
  constexpr size_t kMostKeptMessages = 16384;
  const bool is_small = garbage_bytes_ <= kMostGarbageBytes &&
                        memory_->arena.bytes() <= kMostGarbageBytes &&
                        memory_->text.size() <= kMostGarbageBytes &&
                        std::max(found.capacity(), scheduled_.capacity()) <= kMostKeptMessages;
  memory_ = nullptr;
  tally = {};
  rejects.clear();
  log.clear();
  found.clear();
  scheduled_.Clear();
  scheduled_stages_.clear();
  return is_small;
}

bool Work::UseFreshArena() {
  fresh_arena_.Clear();
  context_.arena = &fresh_arena_;
  return true;
}

void Work::SetMetadata(Message& message, std::string_view name, Datum value) {
  bloblang::Context context(arena(), {});
  message.metadata = bloblang::AssignMember(context, message.metadata, name, value).Shared();
}

void Work::Open(SerialStage& stage) {
  Slot& slot = parcels_[stage.index];
  if (slot.parcel == nullptr) slot.parcel = stage.NewParcel();
  slot.filled = true;
  uncommitted_.push_back(&stage);
}

absl::Status Work::CommitParcels() {
  // The list may grow on the way.
  for (size_t at = 0; at < uncommitted_.size(); ++at) {
    SerialStage& stage = *uncommitted_[at];
    Slot taken = std::exchange(parcels_[stage.index], {});
    WEIR_RETURN_IF_ERROR(stage.Commit(*taken.parcel, *this));
    taken.parcel->Clear();
    if (!parcels_[stage.index].filled) parcels_[stage.index].parcel = std::move(taken.parcel);
  }
  uncommitted_.clear();
  return absl::OkStatus();
}

Work& Work::Sequel() {
  if (sequel_ == nullptr) {
    sequel_ = runtime.NewWork();
    sequel_->memory_->parents.push_back(memory_);
    sequel_->memory_->ShareReceipts(*memory_);
  }
  return *sequel_;
}

void Work::Defer(Stage& next, std::span<const Message> batch) { Sequel().Schedule(next, batch); }

void Work::Schedule(Stage& stage, std::span<const Message> batch) {
  if (batch.empty()) return;
  scheduled_.AddBatch(batch);
  scheduled_stages_.push_back(&stage);
}

void Work::RunScheduled() {
  for (size_t at = 0; at < scheduled_.size(); ++at)
    scheduled_stages_[at]->Write(scheduled_[at], *this);
}

void Work::CollectRetries(std::span<const Message> messages, std::string_view why,
                          std::vector<const Ticket*>& retries) {
  for (const Message& message : messages) {
    Ticket* const ticket = message.trace.ticket;
    if (ticket == nullptr) {
      Reject(message, Reason::kUndelivered, why);
    } else if (ticket->used.exchange(true)) {
      continue;
    } else if (ticket->next == nullptr) {
      CollectRetries(ticket->originals, why, retries);
    } else {
      retries.push_back(ticket);
    }
  }
}

void Work::Fail(std::span<const Message> messages, std::string_view why) {
  std::vector<const Ticket*> retries;
  CollectRetries(messages, why, retries);
  if (retries.empty()) return;
  const Datum error = Datum::String(arena().Copy(why));
  const Scratch again(*this);
  for (size_t at = 0; at < retries.size(); ++at) {
    Message message = retries[at]->originals[0];
    SetMetadata(message, "fallback_error", error);
    again->Add(message);
    if (at + 1 < retries.size() && retries[at + 1]->batch == retries[at]->batch) continue;
    retries[at]->next->Write(again->all(), *this);
    again->Clear();
  }
}

void Work::Reject(Message message, Reason reason, std::string_view why) {
  rejects.push_back({reason, std::string(why), *message.trace.source, message.trace.line,
                     std::string(message.Text(arena())),
                     runtime.PartitionOf(message.trace.source)});
}

Ticket* Work::NewTicket(std::span<const Message> originals, Stage* next, const void* batch) {
  return new (arena().Allocate<Ticket>(1)) Ticket{originals, next, batch};
}

std::span<Message> Work::Keep(std::span<const Message> messages) {
  auto* const copy = arena().Allocate<Message>(messages.size());
  std::uninitialized_copy(messages.begin(), messages.end(), copy);
  return {copy, messages.size()};
}

}  // namespace weir::pipeline
