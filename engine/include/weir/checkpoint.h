#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "weir/counters.h"
#include "weir/disk.h"
#include "weir/engine.h"

// Saving an engine, and going on from there in another process. See docs/restarts.md.

namespace weir {

/// How much of one producer's input a cut holds. It never ends inside an event.
struct Position {
  /// Bytes of text, once unpacked.
  uint64_t offset = 0;
  /// Single events and values count as a line each.
  uint64_t lines = 0;
  /// Of the last push that it holds whole. It may hold events of later pushes too.
  Token token;
  /// The producer was closed, and the cut holds all of its input.
  bool ended = false;
};

/// One moment of a run. Each event before it is in the saved groups or has left by a port, and
/// nothing has been done with any event after it.
struct Cut {
  /// By ProducerOptions::id.
  std::map<std::string, Position> positions;
  /// The host's own, such as how long its outputs are.
  std::string host;
  /// The engine had been closed, so all its rows have left.
  bool finished = false;
};

struct SaveOptions {
  /// Runs at the cut, under the rules of Ports, to set `host`. It may erase the positions of
  /// producers that have ended or were not opened again: the engine then forgets them. Its failure
  /// fails the save, and not the engine. Optional.
  std::function<absl::Status(Cut&)> at_cut;
  /// Stops the engine at the cut, with its open windows saved and not emitted. All that follows is
  /// what ends the output, such as a closing bracket, which a host that continues it must drop.
  bool suspend = false;
};

/// What the default port of a restored engine writes to.
enum class RestoredOutput : uint8_t {
  /// The output as it was at the cut, so a header or an opening bracket is not written again.
  kContinued,
  kNew,
};

/// A saved engine. It is streamed to and from its file, so it may be larger than memory.
class Checkpoint {
 public:
  /// InvalidArgument without the merge stage, or if an aggregator cannot be saved.
  static absl::Status Supports(const Engine& engine);

  /// Saves `engine` to the empty `file`, and does not sync that. The cut holds every whole event
  /// that was pushed before the call. Folding pauses meanwhile. Not for a callback.
  static absl::Status Write(Engine& engine, File& file, const SaveOptions& options = {});

  /// Checks the whole file. DataLoss if it is damaged, or of a later format version. Messages call
  /// it `name`.
  static absl::StatusOr<Checkpoint> Read(std::shared_ptr<File> file, std::string name);

  const GroupSpec& spec() const;
  const Cut& cut() const;
  const Counters& counters() const;

  /// As Engine::Start(), with any number of workers. InvalidArgument if `spec` is another job, or
  /// if an output that has begun would go on in another format. No port is called before the first
  /// push or Engine::Sync(), so open the producers, and then call that. After a finished cut, the
  /// engine is closed.
  absl::StatusOr<std::unique_ptr<Engine>> Restore(
      const GroupSpec& spec, Ports ports, const EngineOptions& options = {},
      RestoredOutput output = RestoredOutput::kContinued) const;

 private:
  struct Contents;

  explicit Checkpoint(std::shared_ptr<const Contents> contents);

  std::shared_ptr<const Contents> contents_;
};

/// Holds a job's latest checkpoint through any crash, for one process at a time, and for its owner
/// only. For one thread at a time.
class CheckpointDirectory {
 public:
  /// Makes the directory if it is missing. FailedPrecondition if it is in use. A null `disk` means
  /// the system's.
  static absl::StatusOr<CheckpointDirectory> Open(std::string path,
                                                  std::shared_ptr<Disk> disk = nullptr);

  /// Nothing if none has been saved. It changes nothing.
  absl::StatusOr<std::optional<Checkpoint>> Load() const;

  /// Replaces the checkpoint, atomically and durably. `sync_outputs` runs after the cut, while the
  /// engine goes on, and must make what left before the cut durable. After a failure, Load() gives
  /// either the old checkpoint or the new.
  absl::Status Save(Engine& engine, const SaveOptions& options = {},
                    const std::function<absl::Status()>& sync_outputs = {});

  const std::string& path() const { return path_; }

 private:
  CheckpointDirectory(std::string path, std::shared_ptr<Disk> disk, Disk::Lock lock);

  std::string path_;
  std::shared_ptr<Disk> disk_;
  Disk::Lock lock_;
};

}  // namespace weir
