#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "aggregators/byte_buffer.h"
#include "engine/bloblang/context.h"
#include "engine/decode/events.h"
#include "engine/pipeline/batches.h"
#include "engine/pipeline/stage.h"
#include "weir/ports.h"

namespace weir::pipeline {

/// An input puts one with a block, and keeps a weak pointer. When that expires, all that was made
/// from the block has been delivered, unless Runtime::receipts_hold() says otherwise.
using Receipt = std::shared_ptr<const void>;

/// What messages refer to. Whoever keeps a message keeps this.
struct Memory {
  explicit Memory(size_t columns) : events(columns) {}

  ByteBuffer text;
  Events events;
  Arena arena;
  /// The memory of the blocks that its messages came from.
  std::vector<std::shared_ptr<const void>> parents;
  /// Those of the blocks that its messages came from, even if they were copied.
  std::vector<Receipt> receipts;

  void ShareReceipts(const Memory& other) {
    receipts.insert(receipts.end(), other.receipts.begin(), other.receipts.end());
  }
};

/// The way back from a message that an output could not deliver.
struct Ticket {
  /// What it was made from.
  std::span<const Message> originals;
  /// Where they go instead. If null, they fail in their turn.
  Stage* next = nullptr;
  /// The same for tickets whose originals were one batch.
  const void* batch = nullptr;
  std::atomic<bool> used = false;
};

/// Lets only the first few warnings of one kind through.
class WarningBudget {
 public:
  void Warn(Work& work, std::string_view what, std::string_view cause) const;

 private:
  mutable std::atomic<int> spent_ = 0;
};

/// One block on its way through the stages. For one thread at a time; reused.
class Work {
 public:
  /// A list to work in, for as long as this lives.
  class Scratch {
   public:
    explicit Scratch(Work& work) : work_(work) {
      if (work.scratch_used_ == work.scratch_.size())
        work.scratch_.push_back(std::make_unique<Batches>());
      batches_ = work.scratch_[work.scratch_used_++].get();
      batches_->Clear();
    }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch() { --work_.scratch_used_; }

    Batches& operator*() const { return *batches_; }
    Batches* operator->() const { return batches_; }

   private:
    Work& work_;
    Batches* batches_;
  };

  struct Tally {
    uint64_t events = 0;
    uint64_t bytes = 0;
    uint64_t filtered = 0;
    uint64_t delivered = 0;
  };

  Work(Runtime& owner, size_t serial_stages) : runtime(owner), parcels_(serial_stages) {}

  /// Starts on a new block.
  void Begin(std::shared_ptr<Memory> memory);
  /// Lets go of the block. False if this has grown too large to be worth keeping.
  bool End();

  const std::shared_ptr<Memory>& memory() const { return memory_; }
  Arena& arena() { return memory_->arena; }

  /// The one context, set to `batch`. It serves until the next call.
  bloblang::Context& ContextFor(Batch batch) {
    context_.batch = batch;
    context_.batch_results.clear();
    context_.arena = &memory_->arena;
    return context_;
  }

  /// Call it before each evaluation of a mapping. Once the block's mappings have left much garbage,
  /// it gives each a fresh arena and returns true: a result must then be copied to arena().
  bool Tidy() {
    constexpr size_t kNegligibleBytes = 4096;
    if (context_.allocated > kNegligibleBytes) garbage_bytes_ += context_.allocated;
    return garbage_bytes_ > kMostGarbageBytes && UseFreshArena();
  }

  void SetMetadata(Message& message, std::string_view name, Datum value);
  void Flag(Message& message, std::string_view why) {
    message.error = Datum::String(arena().Copy(why));
  }

  /// `Kind` is what the stage's NewParcel() makes.
  template <class Kind = Parcel>
  Kind& ParcelFor(SerialStage& stage) {
    Slot& slot = parcels_[stage.index];
    if (!slot.filled) Open(stage);
    return static_cast<Kind&>(*slot.parcel);
  }
  /// Commits every parcel, with those that failures fill in the meantime.
  absl::Status CommitParcels();

  /// For a serial stage: passes a batch on in a later block, which keeps this one's memory.
  void Defer(Stage& next, std::span<const Message> batch);
  /// That later block, which is made if there is none.
  Work& Sequel();
  std::unique_ptr<Work> TakeSequel() { return std::move(sequel_); }
  /// Gives this block a batch to start with.
  void Schedule(Stage& stage, std::span<const Message> batch);
  void RunScheduled();
  size_t scheduled_messages() { return scheduled_.all().size(); }

  /// For an output that cannot deliver these: they go to a fallback, or else to the error port.
  void Fail(std::span<const Message> messages, std::string_view why);
  /// Straight to the error port.
  void Reject(Message message, Reason reason, std::string_view why);
  Ticket* NewTicket(std::span<const Message> originals, Stage* next, const void* batch);
  std::span<Message> Keep(std::span<const Message> messages);

  Runtime& runtime;
  Tally tally;
  std::vector<weir::Reject> rejects;
  std::vector<std::string> log;
  /// The messages that a scanner found in the block.
  std::vector<Message> found;

 private:
  static constexpr size_t kMostGarbageBytes = size_t{16} << 20;

  struct Slot {
    std::unique_ptr<Parcel> parcel;
    bool filled = false;
  };

  void Open(SerialStage& stage);
  bool UseFreshArena();
  void CollectRetries(std::span<const Message> messages, std::string_view why,
                      std::vector<const Ticket*>& retries);

  std::shared_ptr<Memory> memory_;
  Arena fresh_arena_;
  bloblang::Context context_{fresh_arena_, {}};
  size_t garbage_bytes_ = 0;
  std::vector<std::unique_ptr<Batches>> scratch_;
  size_t scratch_used_ = 0;
  std::vector<Slot> parcels_;
  std::vector<SerialStage*> uncommitted_;
  Batches scheduled_;
  std::vector<Stage*> scheduled_stages_;
  std::unique_ptr<Work> sequel_;
};

}  // namespace weir::pipeline
