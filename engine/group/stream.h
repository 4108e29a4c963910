#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "engine/decode/splitter.h"
#include "engine/decode/unpacker.h"
#include "engine/group/core.h"
#include "engine/group/jobs.h"
#include "engine/group/origin.h"
#include "scheduler/stopwatch.h"
#include "weir/engine.h"

namespace weir {

absl::Status CheckInput(const InputSpec& input);

/// Gathers a producer's pushes into blocks, and submits them. Its lock is contended only by the
/// engine's timer and by Close(), and is not held while a push waits for room.
class Producer::Stream : public std::enable_shared_from_this<Stream> {
 public:
  enum class Patience : uint8_t { kWait, kTry };

  /// `progress` is where a checkpoint left it.
  Stream(std::shared_ptr<Engine::Core> core, const ProducerOptions& options,
         const Progress& progress);

  const std::shared_ptr<Origin>& origin() const { return origin_; }

  absl::Status PushBytes(std::string_view bytes, Token token, Patience patience);
  absl::Status PushEvent(std::string_view json, Token token, Patience patience);
  absl::Status PushValues(std::span<const Value> values, Token token, Patience patience);
  absl::Status ReadFrom(int descriptor, int stop_descriptor);
  uint64_t Skip();
  std::optional<absl::Time> latest_time();

  /// Submits the whole events that it holds.
  void HandOn(bool lingered);
  /// Ends the input. If it was `interrupted`, being cut short is no error.
  absl::Status End(bool interrupted);

 private:
  enum class Takes : uint8_t { kAnything, kBytes, kEvents, kValues };
  using Lock = std::unique_lock<std::mutex>;

  absl::Status Begin(Takes takes, Patience patience, Lock& lock);
  absl::Status Choose(Takes takes);
  absl::Status MakeRoom(Patience patience, Lock& lock);
  absl::Status Finish(Token token);
  absl::Status AddText(std::string_view text, Patience patience, Lock& lock);
  absl::Status Cut(Splitter::Urgency urgency);
  absl::Status SubmitSingle(Block block, Token token);
  void Submit(Delivery delivery);
  absl::Status Fail(const absl::Status& status);
  void SubmitEnd();
  absl::Status ReadRanges(int descriptor, uint64_t size, int stop_descriptor);

  const std::shared_ptr<Engine::Core> core_;
  Machine& machine_;
  const std::shared_ptr<Origin> origin_;
  const InputSpec input_;
  const bool prompt_;

  std::mutex mutex_;
  Takes takes_ = Takes::kAnything;
  std::optional<Unpacker> unpacker_;
  Splitter splitter_;
  std::vector<Mark> marks_;
  Millis now_;
  /// By the time of arrival, a block must not span the end of this pane.
  Millis pane_end_ = kDistantPast;
  uint64_t input_bytes_ = 0;
  Stopwatch stopwatch_;
  double seconds_ = 0;
  uint64_t last_job_ = 0;
  /// After ranges were abandoned: how much is framed here before they are tried again, and up to
  /// where.
  uint64_t unsplit_bytes_ = 0;
  uint64_t unsplit_until_ = 0;
  Dispatcher::Haste haste_ = Dispatcher::Haste::kAtOnce;
  /// The bytes so far end inside a line.
  bool in_line_ = false;
  bool lingering_ = false;
  /// A push of bytes is under way, though it may have let go of the lock.
  bool pushing_ = false;
  bool broken_ = false;
  bool interrupted_ = false;
  bool ended_ = false;
};

}  // namespace weir
