#include "engine/kafka/client.h"

#include <syslog.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "aggregators/json_text.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/kafka/rdkafka.h"

namespace weir::kafka {
namespace {

constexpr absl::Duration kAnswerWithin = absl::Seconds(30);

// What is promised about delivery rests on these.
constexpr auto kReserved = std::to_array<std::string_view>(
    {"group.id", "group.protocol", "enable.auto.commit", "auto.commit.enable",
     "enable.auto.offset.store", "enable.partition.eof", "transactional.id",
     "delivery.report.only.error"});

struct ConfDeleter {
  void operator()(rd_kafka_conf_t* conf) const { WEIR_RD(conf_destroy)(conf); }
};
using Conf = std::unique_ptr<rd_kafka_conf_t, ConfDeleter>;

// librdkafka's own message would quote the value, which may be a secret.
absl::Status SetProperty(const Conf& conf, const std::string& name, const std::string& value) {
  std::array<char, 8> unused{};
  switch (
      WEIR_RD(conf_set)(conf.get(), name.c_str(), value.c_str(), unused.data(), unused.size())) {
    case RD_KAFKA_CONF_OK:
      return absl::OkStatus();
    case RD_KAFKA_CONF_UNKNOWN:
      return UsageError("librdkafka has no property ", Quoted(name));
    default:
      return UsageError("librdkafka does not take that value for ", name);
  }
}

bool MayPass(rd_kafka_resp_err_t error) {
  constexpr std::array kPassing{RD_KAFKA_RESP_ERR__TIMED_OUT,
                                RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE,
                                RD_KAFKA_RESP_ERR__TRANSPORT,
                                RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN,
                                RD_KAFKA_RESP_ERR__WAIT_COORD,
                                RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT,
                                RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE,
                                RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION,
                                RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS,
                                RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE,
                                RD_KAFKA_RESP_ERR_NOT_COORDINATOR,
                                RD_KAFKA_RESP_ERR_UNSTABLE_OFFSET_COMMIT};
  return std::find(kPassing.begin(), kPassing.end(), error) != kPassing.end();
}

}  // namespace

const SharedLibrary& Library() {
  static const SharedLibrary library("librdkafka.so.1");
  return library;
}

std::string_view TopicFault(std::string_view name) {
  const bool is_plain = std::all_of(name.begin(), name.end(), [](char each) {
    return absl::ascii_isalnum(each) || each == '.' || each == '_' || each == '-';
  });
  return is_plain && !name.empty() && name.size() <= 249 && name != "." && name != ".."
             ? ""
             : "a topic's name has 1 to 249 letters, digits, points, hyphens and underscores";
}

absl::Status CheckSettings(const KafkaSettings& settings) {
  WEIR_RETURN_IF_ERROR(Library().status());
  const Conf conf(WEIR_RD(conf_new)());
  bool has_brokers = false;
  for (const auto& [name, value] : settings) {
    if (std::find(kReserved.begin(), kReserved.end(), name) != kReserved.end())
      return UsageError("weir sets the property ", name, " itself");
    if (name == "partition.assignment.strategy" && value.find("cooperative") != kNotFound)
      return UsageError("weir needs range or roundrobin for ", name);
    if (name == "bootstrap.servers" || name == "metadata.broker.list")
      has_brokers = !Trimmed(value).empty();
    WEIR_RETURN_IF_ERROR(SetProperty(conf, name, value));
  }
  return has_brokers ? absl::OkStatus() : UsageError("Kafka needs --brokers HOST:PORT");
}

absl::Status Client::Connect(Role role, const KafkaSettings& own, const KafkaSettings& settings,
                             const std::function<void(rd_kafka_conf_s*)>& prepare) {
  WEIR_RETURN_IF_ERROR(CheckSettings(settings));
  Conf conf(WEIR_RD(conf_new)());
  // Some of these are only in later releases of librdkafka.
  for (const auto& [name, value] : own) SetProperty(conf, name, value).IgnoreError();
  for (const auto& [name, value] : settings) WEIR_RETURN_IF_ERROR(SetProperty(conf, name, value));
  WEIR_RD(conf_set_opaque)(conf.get(), this);
  const auto log = [](const rd_kafka_t* handle, int level, const char* facility, const char* text) {
    if (handle != nullptr)
      static_cast<Client*>(WEIR_RD(opaque)(handle))->Log(level, facility, text);
  };
  WEIR_RD(conf_set_log_cb)(conf.get(), log);
  // The log has had each of these already.
  WEIR_RD(conf_set_error_cb)(conf.get(), [](rd_kafka_t*, int, const char*, void*) {});
  prepare(conf.get());
  std::array<char, 512> why{};
  handle_ = WEIR_RD(new)(role == Role::kReader ? RD_KAFKA_CONSUMER : RD_KAFKA_PRODUCER, conf.get(),
                         why.data(), why.size());
  if (handle_ == nullptr) return UsageError("Kafka: ", why.data());
  std::ignore = conf.release();
  return absl::OkStatus();
}

void Client::Disconnect() {
  if (handle_ != nullptr) WEIR_RD(destroy)(std::exchange(handle_, nullptr));
}

void Client::Log(int level, std::string_view facility, std::string_view text) {
  // One set of properties serves readers and writers, and each would object to the other's.
  if (facility == "CONFWARN" || level == LOG_INFO || level == LOG_NOTICE) return;
  if (text.starts_with("[thrd:")) text.remove_prefix(std::min(text.find("]: ") + 3, text.size()));
  if (level == LOG_DEBUG) {
    const std::lock_guard lock(mutex_);
    if (warn_) warn_(Concat("Kafka: ", text));
    return;
  }
  // Without the times and counts at its end, a repeated failure has the same text.
  text = text.substr(0, text.rfind(" (after "));
  Complain(text);
  const std::lock_guard lock(mutex_);
  trouble_ = text;
  last_trouble_ = absl::Now();
}

void Client::Complain(std::string_view text) {
  const absl::Time now = absl::Now();
  const std::lock_guard lock(mutex_);
  std::erase_if(shown_, [now](const auto& shown) { return now - shown.second > absl::Minutes(1); });
  if (shown_.emplace(text, now).second && warn_) warn_(Concat("Kafka: ", text));
}

absl::Time Client::last_trouble() {
  const std::lock_guard lock(mutex_);
  return last_trouble_;
}

absl::Status Client::CheckAlive() const {
  std::array<char, 512> why{};
  if (WEIR_RD(fatal_error)(handle_, why.data(), why.size()) == 0) return absl::OkStatus();
  return absl::UnavailableError(Concat("Kafka: ", why.data()));
}

absl::Status Client::Ask(std::string_view what, const std::function<int(int)>& attempt) {
  const absl::Time deadline = absl::Now() + kAnswerWithin;
  // Short at first, so that a stop is seen; then longer, for a cluster that is slow.
  for (int limit_ms = 1000;; limit_ms += 500) {
    const auto error = static_cast<rd_kafka_resp_err_t>(attempt(limit_ms));
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return absl::OkStatus();
    if (!MayPass(error) || absl::Now() >= deadline) {
      const std::lock_guard lock(mutex_);
      const bool has_cause = MayPass(error) && !trouble_.empty();
      return absl::UnavailableError(
          Concat("cannot ", what, ": ", has_cause ? trouble_ : WEIR_RD(err2str)(error)));
    }
    if (stop_.Wait(absl::Milliseconds(100)))
      return absl::CancelledError(Concat("stopped before it could ", what));
  }
}

int Client::AskForPartitions(const std::string& topic, int limit_ms, int32_t& count) {
  rd_kafka_topic_t* const named = WEIR_RD(topic_new)(handle_, topic.c_str(), nullptr);
  if (named == nullptr) return WEIR_RD(last_error)();
  const struct rd_kafka_metadata* metadata = nullptr;
  rd_kafka_resp_err_t error = WEIR_RD(metadata)(handle_, 0, named, &metadata, limit_ms);
  WEIR_RD(topic_destroy)(named);
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return error;
  if (metadata->topic_cnt == 1) {
    error = metadata->topics[0].err;
    count = metadata->topics[0].partition_cnt;
  }
  WEIR_RD(metadata_destroy)(metadata);
  return error == 0 && count == 0 ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE : error;
}

absl::StatusOr<int32_t> Client::CountPartitions(const std::string& topic) {
  int32_t count = 0;
  WEIR_RETURN_IF_ERROR(Ask(Concat("find the topic ", topic),
                           [&](int limit_ms) { return AskForPartitions(topic, limit_ms, count); }));
  return count;
}

int64_t Client::Property(const char* name) const {
  std::array<char, 32> text{};
  size_t size = text.size();
  WEIR_RD(conf_get)(WEIR_RD(conf)(handle_), name, text.data(), &size);
  int64_t number = 0;
  return absl::SimpleAtoi(text.data(), &number) ? number : 0;
}

}  // namespace weir::kafka
