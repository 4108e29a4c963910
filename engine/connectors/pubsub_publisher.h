#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "engine/connectors/google_credentials.h"
#include "engine/connectors/http_client.h"
#include "weir/stop_flag.h"

namespace weir {

// The service's limits for one request.
inline constexpr size_t kMaxPublishMessages = 1000;
inline constexpr size_t kMaxPublishBytes = 10'000'000;

struct PubSubSettings {
  std::string project;
  /// `host:port`, spoken to with TLS. PUBSUB_EMULATOR_HOST overrides it.
  std::string endpoint;
  /// By default, Application Default Credentials.
  std::optional<GoogleCredentials> credentials;
  bool validates_topics = true;
  size_t most_messages = kMaxPublishMessages;
  size_t most_bytes = kMaxPublishBytes;
  size_t most_in_flight = 64;
  absl::Duration timeout = absl::Minutes(1);
};

struct Publication {
  std::string_view topic;
  std::string_view ordering_key;
  /// A PubsubMessage.
  std::string_view json;
  /// Whether it has somewhere else to go, once `timeout` has passed in vain.
  bool may_give_up = false;
  /// Set if it was not published. Unauthenticated if no message could be.
  absl::Status failure;
};

/// Nothing, or why Pub/Sub would refuse the name. No valid name can leave its place in a URL.
std::string_view TopicNameFault(std::string_view topic);

/// Publishes through the REST API. For one thread at a time.
class PubSubPublisher {
 public:
  /// HttpClient::Load() has succeeded. `warn` is told of a failure that will be retried.
  PubSubPublisher(PubSubSettings settings, const StopFlag& stop,
                  std::function<void(std::string_view)> warn);

  /// Finds the credentials. Sends nothing.
  absl::Status Start();

  /// Returns when each has been published or has failed. Those of one topic and ordering key keep
  /// their order. A failure that may pass is retried until `stop` is raised.
  void Publish(std::span<Publication> publications);

 private:
  struct Lane;

  /// Sets the lane's next request.
  absl::Status Prepare(Lane& lane);
  void Conclude(Lane& lane, const absl::Status& outcome);
  void Retry(Lane& lane, const absl::Status& why);
  void RunRound(std::span<Lane> lanes);

  PubSubSettings settings_;
  const StopFlag& stop_;
  std::function<void(std::string_view)> warn_;
  std::string topics_url_;
  std::set<std::string, std::less<>> known_topics_;
  absl::Time next_warning_ = absl::InfinitePast();
  HttpClient client_;
};

}  // namespace weir
