#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "weir/kafka.h"
#include "weir/stop_flag.h"

struct rd_kafka_s;
struct rd_kafka_conf_s;

namespace weir::kafka {

/// Called from any thread, one call at a time for each client.
using Warn = std::function<void(std::string_view)>;

struct Header {
  std::string_view name;
  std::string_view value;
};

/// Why Kafka would not take `name` for a topic; or empty.
std::string_view TopicFault(std::string_view name);

/// InvalidArgument unless librdkafka knows each property and takes its value, no property is one
/// that weir must decide, and there are brokers. No message shows a value.
absl::Status CheckSettings(const KafkaSettings& settings);

/// What a Reader and a Writer share: a connection to a cluster, and its troubles. librdkafka
/// retries for ever, so those are warnings, until a call that needs an answer gives up.
class Client {
 public:
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  /// Fails if there is no such topic, or no broker answers. Cancelled if `stop` is raised first.
  absl::StatusOr<int32_t> CountPartitions(const std::string& topic);

 protected:
  enum class Role : uint8_t { kReader, kWriter };

  /// `stop` outlives it.
  Client(const StopFlag& stop, Warn warn) : stop_(stop), warn_(std::move(warn)) {}
  ~Client() = default;

  /// `own` are weir's choices, which `settings` may replace. `prepare` sets callbacks, whose opaque
  /// pointer is this Client.
  absl::Status Connect(Role role, const KafkaSettings& own, const KafkaSettings& settings,
                       const std::function<void(rd_kafka_conf_s*)>& prepare);
  /// For the destructor of the class that the callbacks use.
  void Disconnect();

  /// Repeats `attempt`, which gets a time limit in milliseconds and gives librdkafka's code, for as
  /// long as that is one that may pass. `what` follows "cannot".
  absl::Status Ask(std::string_view what, const std::function<int(int)>& attempt);
  /// One attempt of CountPartitions().
  int AskForPartitions(const std::string& topic, int limit_ms, int32_t& count);
  /// The value of one that is a number.
  int64_t Property(const char* name) const;
  /// Shows each warning at most once a minute.
  void Complain(std::string_view text);
  /// OK unless the client can do no more.
  absl::Status CheckAlive() const;
  /// When a connection last failed.
  absl::Time last_trouble();

  rd_kafka_s* handle() const { return handle_; }
  const StopFlag& stop() const { return stop_; }

 private:
  void Log(int level, std::string_view facility, std::string_view text);

  const StopFlag& stop_;
  const Warn warn_;
  rd_kafka_s* handle_ = nullptr;

  std::mutex mutex_;
  std::map<std::string, absl::Time, std::less<>> shown_;
  std::string trouble_;
  absl::Time last_trouble_ = absl::InfinitePast();
};

}  // namespace weir::kafka
