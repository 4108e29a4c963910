#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/group/machine.h"
#include "scheduler/ticker.h"
#include "weir/engine.h"

namespace weir {

/// A machine, with the producers that feed it and the timer that keeps both moving.
class Engine::Core : public std::enable_shared_from_this<Core> {
 public:
  using Stream = Producer::Stream;

  Core(std::unique_ptr<const Plan> plan, const EngineOptions& options, Ports ports);

  Machine& machine() { return machine_; }
  const std::vector<std::string>& field_names() const { return field_names_; }

  absl::StatusOr<std::shared_ptr<Stream>> Open(const ProducerOptions& options);
  void Forget(const std::shared_ptr<Stream>& stream);
  /// Has the stream hand on what it holds soon, in case nothing more is pushed.
  void Linger(std::shared_ptr<Stream> stream);

  /// Submits what producers hold, and what the clock closes. Returns the last job's number.
  uint64_t CatchUp();
  /// OK while it takes input.
  absl::Status CheckOpen() const;
  absl::Status Close(Ending ending);
  /// Ends all activity, so that any thread may destroy it.
  void Shut();

  // For checkpoints.

  /// Calls `save` while no job is under way, and says whether the engine has finished. Its failure
  /// does not stop the engine. With `suspend`, the output then ends and the engine stops.
  absl::Status Pause(bool suspend, const std::function<absl::Status(bool finished)>& save);
  /// Of the producers that have an id. Inside Pause().
  std::map<std::string, Progress> progress();
  /// Unless that producer is open. Inside Pause().
  void ForgetProgress(const std::string& id);
  /// Before any producer is opened.
  void Restore(std::map<std::string, Progress> progress, bool finished);

 private:
  void StartClock();
  void Tick();
  std::vector<std::shared_ptr<Stream>> streams();

  Machine machine_;
  std::vector<std::string> field_names_;

  std::mutex closing_;
  std::optional<absl::Status> result_;
  std::atomic<bool> closed_ = false;
  /// A tick waits for its turn, so no other is needed.
  std::atomic<bool> ticking_ = false;
  std::atomic<bool> clock_started_ = false;

  std::mutex mutex_;
  std::set<std::shared_ptr<Stream>> streams_;
  std::vector<std::shared_ptr<Stream>> lingering_;
  /// By id: the producers of this run, and those of a checkpoint that have not been opened again.
  std::map<std::string, std::shared_ptr<Origin>> origins_;
  std::map<std::string, Progress> restored_;
  Ticker ticker_;
};

}  // namespace weir
