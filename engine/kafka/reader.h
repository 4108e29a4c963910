#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/kafka/client.h"

struct rd_kafka_message_s;
struct rd_kafka_queue_s;
struct rd_kafka_topic_s;

namespace weir::kafka {

/// A message that has been read. It lives only for the call that it is given to.
class Record {
 public:
  explicit Record(const rd_kafka_message_s& message);

  /// None for a tombstone.
  std::optional<std::string_view> value;
  int64_t offset;

  std::string_view key() const;
  int64_t timestamp_ms() const;
  std::vector<Header> headers() const;

 private:
  const rd_kafka_message_s& message_;
};

struct Place {
  std::string topic;
  int32_t partition = 0;
  /// Where to begin. By default, as for a partition without a commit.
  std::optional<int64_t> offset;
  /// What goes with the offset, as in a commit.
  std::string metadata;
};

struct ReadOptions {
  /// Read whole, or shared with the group. There, one that starts with `^` is a pattern.
  std::vector<std::string> topics;
  /// Only without a group.
  std::vector<Place> places;
  std::string group;
  bool from_end = false;
  /// Gives nothing past the end that a partition had when it was assigned.
  bool until_end = false;
};

/// A partition that a Reader holds.
struct Held {
  std::string topic;
  int32_t partition = 0;
  /// What was committed with the offset that reading began at.
  std::string metadata;
  /// The offset after the last message that was given, or else where reading begins.
  int64_t next = 0;
  /// Its end when it was assigned.
  int64_t end = 0;
  /// Since when it has been read to its current end, and connected.
  std::optional<absl::Time> silent_since;
  /// With `until_end`: nothing more will be given.
  bool finished = false;

  /// For messages.
  std::string name() const;
};

struct Commit {
  /// A position in Reader::held().
  size_t slot = 0;
  int64_t offset = 0;
  std::string metadata;
};

/// Reads topics, alone or in a consumer group, and commits only when told. A rebalance takes every
/// partition away before it assigns any. Alone, it keeps the commits itself, and rebalances when a
/// topic gains partitions. For one thread at a time.
class Reader final : public Client {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    /// Partitions are about to come. Ask the brokers now: later an answer waits behind a fetch.
    virtual absl::Status Assigning() { return absl::OkStatus(); }
    /// held() has its partitions, which may be none.
    virtual absl::Status Assigned() = 0;
    /// They are about to go. A last commit may still succeed.
    virtual absl::Status Revoking() = 0;
    /// The next message of held()[slot].
    virtual absl::Status Take(size_t slot, const Record& record) = 0;
  };

  Reader(const StopFlag& stop, Warn warn) : Client(stop, std::move(warn)) {}
  /// Leaves the group.
  ~Reader();

  absl::Status Open(const KafkaSettings& settings, ReadOptions options);

  /// Passes on what has come, or comes within a few milliseconds. DataLoss if messages were deleted
  /// before they were read.
  absl::Status Poll(Listener& listener);

  std::span<const Held> held() const { return held_; }
  /// The last poll left nothing waiting, so Held::silent_since is true now.
  bool drained() const { return drained_; }
  /// With `until_end`: it has its partitions, and all are finished.
  bool finished() const;
  /// The offset after the last message that the broker is known to have.
  int64_t KnownEnd(size_t slot) const;

  /// Stores all or none. False if the group would not take it now, as during a rebalance, or did
  /// not answer: then it may have been stored or not.
  absl::StatusOr<bool> Store(std::span<const Commit> commits);

 private:
  class List;
  enum class Change : uint8_t { kNone, kAssign, kRevoke };
  struct Amount {
    int64_t messages = 0;
    int64_t bytes = 0;
  };

  absl::Status Subscribe();
  absl::Status OfferAll();
  void OfferUpTo(const std::string& topic, int32_t count);
  void LookForNewPartitions();
  absl::Status Revoke(Listener& listener);
  absl::Status Assign(Listener& listener);
  void KeepFetching();
  absl::Status FindStarts(const List& list);
  absl::StatusOr<std::vector<int64_t>> FindEdges(int64_t edge);
  absl::Status Handle(const rd_kafka_message_s& message, Listener& listener);
  absl::Status HandleError(const rd_kafka_message_s& message);
  Held* HolderOf(const rd_kafka_message_s& message);

  ReadOptions options_;
  rd_kafka_queue_s* queue_ = nullptr;
  /// Made between two batches, so that no batch holds messages of two assignments.
  Change change_ = Change::kNone;
  /// Without a group, it lasts, and has the commit of each of `held_`.
  std::vector<Place> offered_;
  /// Without a group: how many partitions of each whole topic have been offered.
  std::map<std::string, int32_t> partitions_;
  absl::Duration look_every_ = absl::InfiniteDuration();
  absl::Time last_look_;
  bool closing_ = false;

  bool assigned_ = false;
  bool drained_ = false;
  Amount full_queue_;
  /// Since KeepFetching() last acted.
  Amount taken_;
  std::vector<Held> held_;
  std::map<std::pair<std::string_view, int32_t>, Held*> holders_;
  /// Of the last message, within one batch.
  const rd_kafka_topic_s* last_topic_ = nullptr;
  Held* last_holder_ = nullptr;
};

}  // namespace weir::kafka
