#include "engine/connectors/pubsub_publisher.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <random>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "aggregators/json_text.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir {
namespace {

// The back-off in Google's published service configuration for Publish.
constexpr absl::Duration kFirstPause = absl::Milliseconds(100);
constexpr absl::Duration kLongestPause = absl::Seconds(60);
constexpr double kPauseGrowth = 1.3;

// That configuration retries ABORTED, CANCELLED, INTERNAL, RESOURCE_EXHAUSTED, UNKNOWN, UNAVAILABLE
// and DEADLINE_EXCEEDED. These are their HTTP statuses, with a gateway's and a timeout's.
bool MayPass(int status) {
  return status == 0 || status == 408 || status == 409 || status == 429 || status == 499 ||
         status == 500 || (status >= 502 && status <= 504);
}

absl::Status OutcomeOf(const HttpExchange& exchange) {
  if (exchange.status == 200) return absl::OkStatus();
  if (exchange.status == 0) {
    const std::string message = "cannot reach Pub/Sub: " + exchange.answer;
    return exchange.is_hopeless ? absl::FailedPreconditionError(message)
                                : absl::UnavailableError(message);
  }
  // The answer to a refused token may repeat it.
  if (exchange.status == 401) return absl::UnauthenticatedError("Pub/Sub refused the credentials");
  constexpr size_t kShownBytes = 300;
  const std::string detail = JsonTextAt(exchange.answer, "error.message");
  const std::string message = Concat("Pub/Sub answered ", exchange.status,
                                     detail.empty() ? "" : ": ", Utf8Prefix(detail, kShownBytes));
  if (MayPass(exchange.status)) return absl::UnavailableError(message);
  if (exchange.status == 404) return absl::NotFoundError(message);
  return exchange.status == 400 || exchange.status == 413 ? absl::InvalidArgumentError(message)
                                                          : absl::PermissionDeniedError(message);
}

}  // namespace

// The messages of one topic and ordering key, which go one request after another.
struct PubSubPublisher::Lane {
  void Settle(size_t count, const absl::Status& outcome) {
    for (; count > 0; --count) {
      waiting.front()->failure = outcome;
      waiting.pop_front();
    }
    failing_since.reset();
    pause = kFirstPause;
    has_new_token = false;
  }

  std::deque<Publication*> waiting;
  HttpExchange exchange;
  // How many of them the request holds. None if it asks whether the topic exists.
  size_t sent = 0;
  // Halved to find the message that spoils a request.
  size_t most_messages = kMaxPublishMessages;
  bool has_new_token = false;
  std::optional<absl::Time> failing_since;
  absl::Duration pause = kFirstPause;
  absl::Time not_before = absl::InfinitePast();
};

std::string_view TopicNameFault(std::string_view topic) {
  const auto is_allowed = [](unsigned char byte) {
    return absl::ascii_isalnum(byte) ||
           std::string_view("-_.~+%").find(static_cast<char>(byte)) != std::string_view::npos;
  };
  if (topic.empty() || topic.size() > 255 || !absl::ascii_isalpha(static_cast<uint8_t>(topic[0])) ||
      !std::ranges::all_of(topic, is_allowed)) {
    return "a topic's name starts with a letter, and has at most 255 letters, digits and -_.~+%";
  }
  return {};
}

PubSubPublisher::PubSubPublisher(PubSubSettings settings, const StopFlag& stop,
                                 std::function<void(std::string_view)> warn)
    : settings_(std::move(settings)), stop_(stop), warn_(std::move(warn)) {}

absl::Status PubSubPublisher::Start() {
  const char* const emulator = std::getenv("PUBSUB_EMULATOR_HOST");
  if (emulator != nullptr && *emulator != '\0') {
    topics_url_ = Concat("http://", emulator);
    settings_.credentials.reset();
  } else {
    topics_url_ =
        "https://" + (settings_.endpoint.empty() ? "pubsub.googleapis.com" : settings_.endpoint);
    if (!settings_.credentials) {
      WEIR_ASSIGN_OR_RETURN(settings_.credentials, GoogleCredentials::Default());
    }
  }
  topics_url_ += Concat("/v1/projects/", PercentEncoded(settings_.project), "/topics/");
  return absl::OkStatus();
}

absl::Status PubSubPublisher::Prepare(Lane& lane) {
  const std::string_view topic = lane.waiting.front()->topic;
  lane.exchange = {.url = topics_url_ + PercentEncoded(topic), .timeout = settings_.timeout};
  lane.sent = 0;
  if (!settings_.validates_topics || known_topics_.contains(topic)) {
    std::string& body = lane.exchange.body = R"({"messages":[)";
    for (const Publication* const publication : lane.waiting) {
      const bool is_full = lane.sent == std::min(lane.most_messages, settings_.most_messages) ||
                           body.size() + publication->json.size() + 2 > settings_.most_bytes;
      if (lane.sent > 0 && is_full) break;
      body.append(lane.sent++ == 0 ? "" : ",").append(publication->json);
    }
    body.append("]}");
    lane.exchange.url += ":publish";
    lane.exchange.headers.emplace_back("Content-Type: application/json");
  }
  return settings_.credentials ? settings_.credentials->Authorize(lane.exchange, client_)
                               : absl::OkStatus();
}

void PubSubPublisher::Retry(Lane& lane, const absl::Status& why) {
  const absl::Time now = absl::Now();
  const absl::Duration failing_for =
      now - lane.failing_since.emplace(lane.failing_since.value_or(now));
  // Even a run that is ending gets a few more tries.
  constexpr absl::Duration kPatienceAtEnd = absl::Seconds(2);
  if ((stop_.raised() && failing_for >= kPatienceAtEnd) ||
      (lane.waiting.front()->may_give_up && failing_for >= settings_.timeout)) {
    return lane.Settle(lane.waiting.size(), why);
  }
  if (failing_for >= kPatienceAtEnd && now >= next_warning_) {
    warn_(Concat(why.message(), "; trying again"));
    next_warning_ = now + absl::Minutes(1);
  }
  thread_local std::minstd_rand random(std::random_device{}());
  lane.not_before = now + lane.pause * std::uniform_real_distribution(0.5, 1.0)(random);
  lane.pause = std::min(lane.pause * kPauseGrowth, kLongestPause);
}

void PubSubPublisher::Conclude(Lane& lane, const absl::Status& outcome) {
  const std::string_view topic = lane.waiting.front()->topic;
  if (absl::IsUnavailable(outcome)) return Retry(lane, outcome);
  if (absl::IsUnauthenticated(outcome) && settings_.credentials &&
      !std::exchange(lane.has_new_token, true)) {
    return settings_.credentials->Forget();
  }
  if (absl::IsUnauthenticated(outcome) || absl::IsFailedPrecondition(outcome)) {
    return lane.Settle(lane.waiting.size(), absl::UnauthenticatedError(outcome.message()));
  }
  if (absl::IsNotFound(outcome)) {
    return lane.Settle(lane.waiting.size(),
                       absl::NotFoundError(Concat("the topic ", Quoted(topic), " does not exist")));
  }
  if (lane.sent == 0) {
    // Someone who may publish to a topic need not be allowed to look at it.
    known_topics_.emplace(topic);
  } else if (absl::IsInvalidArgument(outcome) && lane.sent > 1) {
    lane.most_messages = lane.sent / 2;
  } else {
    lane.Settle(lane.sent, outcome);
    if (outcome.ok()) lane.most_messages = std::min(2 * lane.most_messages, kMaxPublishMessages);
  }
}

void PubSubPublisher::RunRound(std::span<Lane> lanes) {
  std::vector<Lane*> ready;
  std::vector<HttpExchange*> exchanges;
  for (Lane& lane : lanes) {
    if (ready.size() == settings_.most_in_flight) break;
    if (lane.not_before > absl::Now()) continue;
    if (const absl::Status status = Prepare(lane); !status.ok()) {
      Conclude(lane, status);
    } else {
      ready.push_back(&lane);
      exchanges.push_back(&lane.exchange);
    }
  }
  client_.Run(exchanges);
  for (Lane* const lane : ready) Conclude(*lane, OutcomeOf(lane->exchange));
}

void PubSubPublisher::Publish(std::span<Publication> publications) {
  std::vector<Lane> lanes;
  std::map<std::pair<std::string_view, std::string_view>, size_t> positions;
  for (Publication& publication : publications) {
    const auto [position, is_new] =
        positions.try_emplace({publication.topic, publication.ordering_key}, lanes.size());
    if (is_new) lanes.emplace_back();
    lanes[position->second].waiting.push_back(&publication);
  }
  while (!lanes.empty()) {
    const absl::Duration pause =
        std::ranges::min_element(lanes, {}, &Lane::not_before)->not_before - absl::Now();
    if (pause > absl::ZeroDuration() && stop_.Wait(pause)) {
      absl::SleepFor(kFirstPause);
      for (Lane& lane : lanes) lane.not_before = absl::InfinitePast();
    }
    RunRound(lanes);
    std::erase_if(lanes, [](const Lane& lane) { return lane.waiting.empty(); });
  }
}

}  // namespace weir
