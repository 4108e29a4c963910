#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/kafka/client.h"

namespace weir::kafka {

struct Outgoing {
  const std::string& topic;
  std::string_view value;
  std::optional<std::string_view> key;
  /// By default the key decides.
  std::optional<int32_t> partition;
  /// 0 means now.
  int64_t timestamp_ms = 0;
  std::span<const Header> headers;
  /// Receives this message's failure, which is then not the Writer's. It must last until Flush().
  absl::Status* failure = nullptr;
};

/// Writes to topics, in order within each partition, and retries until it is stopped.
class Writer final : public Client {
 public:
  Writer(const StopFlag& stop, Warn warn) : Client(stop, std::move(warn)) {}
  ~Writer() { Disconnect(); }

  absl::Status Open(const KafkaSettings& settings);

  /// Copies the message, and waits while too many are under way. Safe from any thread.
  absl::Status Send(const Outgoing& message);

  /// Waits until the brokers have all that was sent. It gives up after `patience`, or soon after a
  /// stop, and those messages fail with DeadlineExceeded. Gives the Writer's first failure.
  absl::Status Flush(absl::Duration patience = absl::InfiniteDuration());

 private:
  void NoteFailure(std::string_view topic, int error, absl::Status* failure);
  bool IsOutOfTime();
  absl::Status status();

  std::mutex mutex_;
  absl::Status status_;
  std::optional<absl::Time> stopped_at_;
};

}  // namespace weir::kafka
