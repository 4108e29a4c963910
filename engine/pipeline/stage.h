#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "engine/pipeline/batches.h"

// A pipeline is a graph of stages. A worker pushes each batch of a block through it as far as the
// serial stages, which put what they get aside, as a parcel. The parcels of one block after another
// are then committed in the order of the input. What a serial stage passes on becomes a new block.

namespace weir::pipeline {

class Runtime;
class Work;
struct Stream;

/// Anything that a config makes. The graph owns them all.
class Component {
 public:
  Component() = default;
  Component(const Component&) = delete;
  Component& operator=(const Component&) = delete;
  virtual ~Component() = default;
};

/// Has no use for single messages, and reads the lines of a regular file faster by itself.
class FileTaker {
 public:
  virtual ~FileTaker() = default;
  /// Reads to the end, or until the runtime says to stop. Only for a graph's sole source, and then
  /// for all of its files.
  virtual absl::Status ReadFile(int descriptor, const std::shared_ptr<const Stream>& stream) = 0;
};

class Processor : public Component {
 public:
  /// If not null, it can stand in for Process(), which would pass none of those messages on.
  virtual FileTaker* file_taker() const { return nullptr; }
  /// Adds whole batches to `out`, and may spoil `batch`. From many threads at once.
  virtual void Process(Batch batch, Work& work, Batches& out) const = 0;
};

using Processors = std::vector<const Processor*>;

/// Each processor runs on each batch that the one before it made.
void RunProcessors(const Processors& processors, Batch batch, Work& work, Batches& out);

class Stage : public Component {
 public:
  /// Takes a batch that is not empty, and may spoil it. From many threads at once.
  virtual void Write(Batch batch, Work& work) = 0;
  /// If not null, it can stand in for Write().
  virtual FileTaker* file_taker() const { return nullptr; }
};

/// What a serial stage puts aside from one block. Parcels are reused.
struct Parcel {
  virtual ~Parcel() = default;
  virtual void Clear() { batches.Clear(); }

  Batches batches;
};

class SerialStage : public Stage {
 public:
  /// By default, keeps the batch in the block's parcel.
  void Write(Batch batch, Work& work) override;
  virtual std::unique_ptr<Parcel> NewParcel() const { return std::make_unique<Parcel>(); }

  // These run one at a time across all stages, and must not wait for a worker.

  virtual absl::Status Commit(Parcel& parcel, Work& work) = 0;
  /// Some time after Runtime::WakeAt(), by this stage or another.
  virtual void Tick(absl::Time /*now*/, Work& /*work*/) {}
  /// Passes on all that it holds.
  virtual void Flush(Work& /*work*/) {}

  /// Whether WaitForRoom() would wait. From any thread.
  virtual bool is_full() { return false; }

  // These run on the threads that read, and may wait.

  virtual absl::Status Start(Runtime& /*runtime*/) { return absl::OkStatus(); }
  virtual void WaitForRoom() {}
  /// Nothing more will be committed. Called even after a failure.
  virtual absl::Status Close() { return absl::OkStatus(); }

  /// Its place among the graph's serial stages.
  size_t index = 0;
};

class Source : public Component {
 public:
  /// Hands blocks to the runtime until the input ends, or the runtime says to stop.
  virtual absl::Status Read(Runtime& runtime) = 0;
  virtual bool is_live() const = 0;
  /// Every message that it read has been delivered.
  virtual absl::Status Acknowledge() { return absl::OkStatus(); }
  /// The run is over, however it went.
  virtual absl::Status Close() { return absl::OkStatus(); }

  /// The batching policies that it feeds before the pipeline's processors, nearest first.
  std::vector<SerialStage*> batchers;
};

}  // namespace weir::pipeline
