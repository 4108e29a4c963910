#include "engine/kafka/writer.h"

#include <array>

#include "absl/time/clock.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/kafka/rdkafka.h"

namespace weir::kafka {
namespace {

constexpr absl::Duration kGraceAfterStop = absl::Seconds(5);

// A null pointer would mean no value at all.
void* BytesOf(std::string_view text) { return const_cast<char*>(text.empty() ? "" : text.data()); }

rd_kafka_resp_err_t Produce(rd_kafka_t* handle, const Outgoing& message) {
  rd_kafka_headers_t* headers = nullptr;
  if (!message.headers.empty()) headers = WEIR_RD(headers_new)(message.headers.size());
  for (const auto& [name, value] : message.headers) {
    WEIR_RD(header_add)
    (headers, static_cast<char*>(BytesOf(name)), static_cast<ssize_t>(name.size()), BytesOf(value),
     static_cast<ssize_t>(value.size()));
  }
  const std::array<rd_kafka_vu_t, 8> parts{{
      {RD_KAFKA_VTYPE_TOPIC, {.cstr = message.topic.c_str()}},
      {RD_KAFKA_VTYPE_PARTITION, {.i32 = message.partition.value_or(RD_KAFKA_PARTITION_UA)}},
      {RD_KAFKA_VTYPE_VALUE, {.mem = {BytesOf(message.value), message.value.size()}}},
      {RD_KAFKA_VTYPE_KEY,
       {.mem = {message.key ? BytesOf(*message.key) : nullptr, message.key.value_or("").size()}}},
      {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
      {RD_KAFKA_VTYPE_TIMESTAMP, {.i64 = message.timestamp_ms}},
      {RD_KAFKA_VTYPE_OPAQUE, {.ptr = message.failure}},
      {RD_KAFKA_VTYPE_HEADERS, {.headers = headers}},
  }};
  rd_kafka_error_t* const error = WEIR_RD(produceva)(handle, parts.data(), parts.size());
  if (error == nullptr) return RD_KAFKA_RESP_ERR_NO_ERROR;
  const rd_kafka_resp_err_t code = WEIR_RD(error_code)(error);
  WEIR_RD(error_destroy)(error);
  if (headers != nullptr) WEIR_RD(headers_destroy)(headers);
  return code;
}

}  // namespace

absl::Status Writer::Open(const KafkaSettings& settings) {
  const KafkaSettings own = {{"client.id", "weir"},
                             {"enable.idempotence", "true"},
                             {"message.timeout.ms", "0"},
                             {"partitioner", "murmur2_random"},
                             {"queue.buffering.max.kbytes", "65536"},
                             {"socket.nagle.disable", "true"},
                             {"topic.metadata.propagation.max.ms", "5000"}};
  const auto report = [](rd_kafka_t*, const rd_kafka_message_t* message, void* client) {
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    static_cast<Writer*>(static_cast<Client*>(client))
        ->NoteFailure(WEIR_RD(topic_name)(message->rkt), message->err,
                      static_cast<absl::Status*>(message->_private));
  };
  return Connect(Role::kWriter, own, settings, [&](rd_kafka_conf_t* conf) {
    WEIR_RD(conf_set_dr_msg_cb)(conf, report);
  });
}

void Writer::NoteFailure(std::string_view topic, int error, absl::Status* failure) {
  const bool gave_up = error == RD_KAFKA_RESP_ERR__PURGE_QUEUE ||
                       error == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT ||
                       error == RD_KAFKA_RESP_ERR__QUEUE_FULL;
  const absl::Status why(
      gave_up ? absl::StatusCode::kDeadlineExceeded : absl::StatusCode::kUnavailable,
      Concat("cannot write to the topic ", topic, ": ",
             gave_up ? "the brokers did not answer"
                     : WEIR_RD(err2str)(static_cast<rd_kafka_resp_err_t>(error))));
  const std::lock_guard lock(mutex_);
  (failure != nullptr ? *failure : status_).Update(why);
}

bool Writer::IsOutOfTime() {
  if (!stop().raised()) return false;
  const std::lock_guard lock(mutex_);
  if (!stopped_at_) stopped_at_ = absl::Now();
  return absl::Now() - *stopped_at_ > kGraceAfterStop;
}

absl::Status Writer::status() {
  const std::lock_guard lock(mutex_);
  return status_;
}

absl::Status Writer::Send(const Outgoing& message) {
  rd_kafka_resp_err_t error = Produce(handle(), message);
  for (; error == RD_KAFKA_RESP_ERR__QUEUE_FULL && !IsOutOfTime();
       error = Produce(handle(), message)) {
    WEIR_RD(poll)(handle(), 10);
  }
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return absl::OkStatus();
  WEIR_RETURN_IF_ERROR(CheckAlive());
  NoteFailure(message.topic, error, message.failure);
  return status();
}

absl::Status Writer::Flush(absl::Duration patience) {
  const absl::Time deadline = absl::Now() + patience;
  while (WEIR_RD(flush)(handle(), 100) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    if (absl::Now() >= deadline || IsOutOfTime())
      WEIR_RD(purge)(handle(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
  }
  WEIR_RETURN_IF_ERROR(CheckAlive());
  return status();
}

}  // namespace weir::kafka
