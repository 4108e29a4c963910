#pragma once

#include <cstddef>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/kafka/notes.h"
#include "engine/kafka/outputs.h"
#include "engine/kafka/reader.h"
#include "scheduler/thread_pool.h"
#include "weir/kafka.h"

namespace weir::kafka {

/// InvalidArgument if these do not make a job, whatever it computes.
absl::Status CheckJob(const KafkaOptions& kafka, const Ports& ports, const OutputSpec& output);

/// The loop of a job on topics: read, emit what is due, wait until that is delivered, and commit.
/// All state belongs to one assignment, and is rebuilt from the commits after a rebalance.
class TopicJob : public KafkaJob, protected Reader::Listener {
 public:
  absl::Status Run(const StopFlag& stop) final;
  Counters counters() const final;

 protected:
  TopicJob(KafkaOptions kafka, Ports ports, const EngineOptions& options);

  /// Starts on the partitions that the reader holds, which may be none.
  virtual absl::Status Begin() = 0;
  /// Writes what is due. True if that should be committed soon.
  virtual absl::StatusOr<bool> Advance(Millis now) = 0;
  /// What to commit, once all that Advance() wrote is delivered.
  virtual std::vector<Commit> Commits() = 0;
  virtual absl::Status Committed() { return absl::OkStatus(); }
  /// Writes what would otherwise be lost, as the run ends. True if that is to be committed.
  virtual absl::StatusOr<bool> Conclude() = 0;
  /// Of this assignment.
  virtual Counters Count() const = 0;
  /// Forgets this assignment.
  virtual void Drop() = 0;
  /// When Advance() should next be called, at the latest.
  virtual Millis NextDue(Millis /*now*/) const { return kDistantFuture; }

  /// None if the commit was not weir's, or there was none.
  static absl::StatusOr<std::optional<Bookmark>> BookmarkOf(const Held& held);
  /// For one of that many engines, which share the threads and `memory_share` of the memory.
  EngineOptions OptionsFor(size_t engines, double memory_share = 1) const;
  Millis Now() const;

  const KafkaOptions& kafka() const { return kafka_; }
  const EngineOptions& options() const { return options_; }
  Outputs& outputs() { return outputs_; }
  Reader& reader() { return *reader_; }

 private:
  absl::Status Assigned() final;
  absl::Status Revoking() final;
  absl::Status Loop(const StopFlag& stop);
  absl::Status Step(bool must_commit);
  absl::Status CommitNow();
  void Publish();
  void Retire();

  const KafkaOptions kafka_;
  EngineOptions options_;
  ThreadPool pool_;
  Outputs outputs_;
  std::optional<Reader> reader_;

  bool owes_commit_ = false;
  absl::Time next_commit_;
  Counters retired_;
  mutable std::mutex mutex_;
  Counters published_;
};

}  // namespace weir::kafka
