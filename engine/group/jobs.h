#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/decode/block.h"
#include "engine/decode/file_range.h"
#include "engine/group/machine.h"
#include "engine/group/origin.h"
#include "scheduler/dispatcher.h"

namespace weir {

/// A job that may close windows. Every worker then gives up its tables of those, after the events
/// before and ahead of the events after, and they are merged and emitted in the job's turn.
class ClosingJob : public Job {
 public:
  void Apply(int worker) override;
  absl::Status Retire() override;

 protected:
  explicit ClosingJob(Machine& machine) : machine_(machine) {}

  /// For Admit(). Returns `otherwise` if there is nothing to close.
  Route Close(const std::optional<Release>& release, Route otherwise);

  Machine& machine_;

 private:
  std::optional<Release> release_;
  std::vector<Holdings> closed_;
};

/// Events from one producer: a block that it cut, or a range of a file.
struct Delivery {
  std::shared_ptr<Origin> origin;
  Block block;
  /// In place of the block's text. Its file outlives the job's Prepare(). The block's offset is
  /// then what turns an offset in the file into one in the text, modulo 2^64.
  std::optional<FileRange> range;
  /// The block is a single event that was pushed as such.
  bool single = false;
  /// The clock's time when it came.
  Millis now = 0;
  std::vector<Mark> marks;
  /// What the producer has taken in and spent since its last delivery.
  uint64_t input_bytes = 0;
  double seconds = 0;
};

/// Submits a job that takes a delivery through all its stages. Returns the job's number.
uint64_t SubmitDelivery(Machine& machine, Delivery delivery, Dispatcher::Haste haste);

/// Submits a job that closes what `admit`, called in its turn, says.
uint64_t SubmitClosing(Machine& machine, std::function<std::optional<Release>()> admit,
                       Dispatcher::Haste haste = Dispatcher::Haste::kAtOnce);

/// Submits a job that calls `retire` in its turn, while no worker touches its tables.
uint64_t SubmitAlone(Machine& machine, std::function<absl::Status()> retire);

}  // namespace weir
