#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "weir/aggregator.h"
#include "weir/clock.h"
#include "weir/counters.h"
#include "weir/disk.h"
#include "weir/ports.h"
#include "weir/spec.h"
#include "weir/task_arena.h"
#include "weir/value.h"

namespace weir {

enum class ShardMode : uint8_t {
  /// A block goes to the next free worker.
  kBalanced,
  /// Blocks go to each worker in turn.
  kRoundRobin,
  /// An event goes to the worker that owns its key.
  kKey,
};

/// How a job runs. With `merge`, nothing here but `output` changes its rows.
struct EngineOptions {
  /// 0 means AvailableCpus().
  int workers = 0;
  ShardMode shard = ShardMode::kBalanced;
  /// Without it, each worker reports its own rows.
  bool merge = true;
  /// Input is handed out in blocks of about this size, which should fit a core's L2 cache.
  size_t block_bytes = size_t{256} << 10;
  OutputSpec output;
  AggregatorRegistry aggregators;
  /// Null means the system's.
  std::shared_ptr<const Clock> clock;
  /// Without it the clock closes windows only in Sync(), and an engine without input never wakes.
  bool watches_clock = true;
  /// The host's oneTBB arena to run in, which outlives the engine. By default the engine has its
  /// own, with a thread for each worker up to the number of CPUs.
  SharedArena arena;

  /// Bounds the state of all workers and of the merge; the rest is spilled. 0 means half of what
  /// the process may use.
  uint64_t memory_bytes = 0;
  /// Empty means $TMPDIR, or else /var/tmp.
  std::string spill_directory;
  std::optional<uint64_t> max_spill_bytes;
  /// A stream rejects the events that do not fit, where a finite run fails with ResourceExhausted.
  /// By default, a job is a stream if its windows close before the input ends.
  std::optional<bool> stream;
  /// Null means the system's.
  std::shared_ptr<Disk> disk;
  /// The clock closes no window until the first push or Sync(), which gives a host time to make its
  /// outputs ready. A restored engine always waits so.
  bool wait_for_sync = false;
};

struct ProducerOptions {
  /// Names the producer in rejects and acknowledgements. Its extension hints at the format.
  std::string name = "input";
  /// Producers that give one name here are one source, with one watermark. A source that has a
  /// name ends when its last producer closes; the unnamed one lasts as long as the engine.
  std::string source;
  InputSpec input;
  /// False for input that is all there already, such as a regular file. That never counts as
  /// silent, and it arrives whole at the moment the engine started.
  bool live = true;

  /// Checkpoints hold the position of each producer that has one, and a restored engine gives that
  /// position to the producer with the same. No two producers of an engine may share it.
  std::string id;
  /// Its bytes are pushed again from their start after a restore, and it drops those before its
  /// position. Otherwise what is pushed follows the position.
  bool replays = false;

  /// For a source that goes on from an earlier run: what Producer::latest_time() was there.
  std::optional<absl::Time> latest_time;
  /// Without it, a block that is not full waits for Engine::Sync() or the producer's end. That and
  /// no `watches_clock` spare the engine its timer's thread, for a host that runs hundreds.
  bool prompt = true;
  /// For kLines: each line is taken as PushEvent() would take it, and that may be called between
  /// lines. So a blank line is rejected. Only the reject of an event over 64 MiB is cut short.
  bool lines_are_events = false;
};

/// Identifies a push to Ports::acknowledge. Any number will do.
using Token = std::optional<uint64_t>;

/// One ordered stream into an engine. For one thread at a time: give each thread its own.
///
/// Pushes copy what they are given, and block while the engine is full. The Try forms take all or
/// nothing, and return TryLater() in place of blocking. What is pushed reaches a worker within
/// about a millisecond, whether or not more follows. A bad event is not an error here: it leaves by
/// the error port. After the engine has stopped, every call returns the status that stopped it.
class Producer {
 public:
  class Stream;

  explicit Producer(std::shared_ptr<Stream> stream);
  Producer(Producer&&) noexcept;
  Producer& operator=(Producer&&) noexcept;
  /// Closes it.
  ~Producer();

  /// The next bytes of the input, cut anywhere.
  absl::Status Push(std::string_view bytes, Token token = {});
  absl::Status TryPush(std::string_view bytes, Token token = {});

  /// One JSON object. A producer takes bytes, events or values, but only one of the three.
  absl::Status PushEvent(std::string_view json, Token token = {});
  absl::Status TryPushEvent(std::string_view json, Token token = {});

  /// One event, already parsed: a value for each of Engine::fields().
  absl::Status PushValues(std::span<const Value> values, Token token = {});
  absl::Status TryPushValues(std::span<const Value> values, Token token = {});

  /// Pushes everything that `descriptor` has, up to its end. Workers read a regular file
  /// themselves, in parallel. The caller keeps the descriptor, and may close it afterwards.
  /// Reading also ends, without an error, once `stop_descriptor` is readable.
  absl::Status ReadFrom(int descriptor, int stop_descriptor = -1);

  /// For a producer that replays: how many of the next bytes the caller must now leave out. Asking
  /// after each push saves reading plain JSON lines or CSV up to the position. ReadFrom() asks.
  uint64_t Skip();

  /// The latest time that its source had delivered by the last Engine::Sync(), or since. Only with
  /// `lateness`, and while the producer is open.
  std::optional<absl::Time> latest_time() const;

  /// Ends the input, so that a last line needs no line end. Fails if the input was cut short.
  absl::Status Close();
  /// Closes it, though its input has not ended: its source goes on holding windows open, and an
  /// event that was cut short is rejected.
  absl::Status Interrupt();

 private:
  std::shared_ptr<Stream> stream_;
};

/// Runs one job. All methods are safe from any thread. The engine never prints, exits or handles a
/// signal. The first failure stops it for good: InvalidArgument if the spec does not fit the input
/// (a CSV column that the header lacks), DataLoss if an input cannot be read to its end, or
/// whatever a callback returned.
class Engine {
 public:
  class Core;

  /// InvalidArgument if the spec or the options are wrong; see BlamedPart().
  static absl::StatusOr<std::unique_ptr<Engine>> Start(const GroupSpec& spec, Ports ports,
                                                       const EngineOptions& options = {});

  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  /// Closes the engine as interrupted, unless it has stopped. So the callbacks, and what they
  /// refer to, must outlive it.
  ~Engine();

  /// A producer may outlive its engine. Open every source before pushing to any, or windows may
  /// close without waiting for it.
  absl::StatusOr<Producer> NewProducer(const ProducerOptions& options = {});

  /// Waits until every whole event pushed so far is folded, and every window that those events or
  /// the clock have closed has left.
  absl::Status Sync();

  /// Emits every open window now and forgets it. Those rows are marked partial, and so are later
  /// rows of the same windows.
  absl::Status Flush();

  /// Shows the rows that Flush() would emit to `look`, under the rules of Ports. Changes nothing.
  absl::Status Peek(const std::function<absl::Status(const Rows&)>& look);

  enum class Ending : uint8_t {
    kComplete,
    /// More input might have come: the rows of open windows are marked partial.
    kInterrupted,
  };

  /// Closes every producer, emits what is open, and returns after the last callback.
  absl::Status Close(Ending ending = Ending::kComplete);

  /// Stops without emitting what is open, and without waiting. Calls return Cancelled from now on.
  void Cancel();

  /// OK, or the failure that stopped the engine.
  absl::Status status() const;
  /// Whether a push would have to wait now.
  bool full() const;
  Counters counters() const;

  /// The paths that the job reads from each event: the order of PushValues().
  const std::vector<std::string>& fields() const;
  /// The names of Row::values: keys, aggregations, then `calc`s.
  const std::vector<std::string>& columns() const;

 private:
  friend class Checkpoint;

  explicit Engine(std::shared_ptr<Core> core);

  std::shared_ptr<Core> core_;
};

}  // namespace weir
