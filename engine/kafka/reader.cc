#include "engine/kafka/reader.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <tuple>

#include "absl/time/clock.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/kafka/rdkafka.h"

namespace weir::kafka {
namespace {

constexpr size_t kBatchMessages = 1024;
// For a batch to fill. Up to a known end, the last one never does.
constexpr int kBatchWaitMs = 10;
constexpr int kBatchWaitUntilEndMs = 1;

std::string_view ViewOf(const void* bytes, size_t size) {
  return {static_cast<const char*>(bytes), size};
}

absl::Status Checked(std::string_view what, rd_kafka_resp_err_t error) {
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return absl::OkStatus();
  return absl::UnavailableError(Concat("cannot ", what, ": ", WEIR_RD(err2str)(error)));
}

// No retry would help.
bool IsRefusal(rd_kafka_resp_err_t error) {
  constexpr std::array kRefusals{RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED,
                                 RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED,
                                 RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL,
                                 RD_KAFKA_RESP_ERR_INVALID_GROUP_ID,
                                 RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT,
                                 RD_KAFKA_RESP_ERR_OFFSET_METADATA_TOO_LARGE,
                                 RD_KAFKA_RESP_ERR_INVALID_COMMIT_OFFSET_SIZE,
                                 RD_KAFKA_RESP_ERR__BAD_MSG,
                                 RD_KAFKA_RESP_ERR__BAD_COMPRESSION,
                                 RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED};
  return std::find(kRefusals.begin(), kRefusals.end(), error) != kRefusals.end();
}

}  // namespace

Record::Record(const rd_kafka_message_s& message) : offset(message.offset), message_(message) {
  if (message.payload != nullptr) value = ViewOf(message.payload, message.len);
}

std::string_view Record::key() const { return ViewOf(message_.key, message_.key_len); }

int64_t Record::timestamp_ms() const { return WEIR_RD(message_timestamp)(&message_, nullptr); }

std::vector<Header> Record::headers() const {
  std::vector<Header> found;
  rd_kafka_headers_t* headers = nullptr;
  if (WEIR_RD(message_headers)(&message_, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return found;
  const char* name = nullptr;
  const void* bytes = nullptr;
  for (size_t size = 0; WEIR_RD(header_get_all)(headers, found.size(), &name, &bytes, &size) == 0;)
    found.push_back({name, ViewOf(bytes, size)});
  return found;
}

std::string Held::name() const { return Concat("partition ", partition, " of ", topic); }

/// librdkafka's list of partitions.
class Reader::List {
 public:
  List() : list_(WEIR_RD(topic_partition_list_new)(0)) {}
  List(const List&) = delete;
  List& operator=(const List&) = delete;
  ~List() { WEIR_RD(topic_partition_list_destroy)(list_); }

  rd_kafka_topic_partition_t& Add(const std::string& topic, int32_t partition, int64_t offset) {
    auto* const added = WEIR_RD(topic_partition_list_add)(list_, topic.c_str(), partition);
    added->offset = offset;
    return *added;
  }
  const rd_kafka_topic_partition_t& Of(const Held& held) const {
    return *WEIR_RD(topic_partition_list_find)(list_, held.topic.c_str(), held.partition);
  }
  /// That of a call, or else the first that it left with a partition.
  rd_kafka_resp_err_t ErrorAfter(rd_kafka_resp_err_t error) const {
    for (int at = 0; at < list_->cnt && error == 0; ++at) error = list_->elems[at].err;
    return error;
  }
  rd_kafka_topic_partition_list_t* get() const { return list_; }

 private:
  rd_kafka_topic_partition_list_t* const list_;
};

Reader::~Reader() {
  closing_ = true;
  if (queue_ != nullptr) {
    if (change_ != Change::kNone) WEIR_RD(assign)(handle(), nullptr);
    WEIR_RD(consumer_close)(handle());
    WEIR_RD(queue_destroy)(queue_);
  }
  Disconnect();
}

absl::Status Reader::Open(const KafkaSettings& settings, ReadOptions options) {
  options_ = std::move(options);
  // librdkafka wants a group's name even to read alone. Nothing joins it or commits to it.
  const KafkaSettings own = {{"client.id", "weir"},
                             {"group.id", options_.group.empty() ? "weir" : options_.group},
                             {"enable.auto.commit", "false"},
                             {"enable.auto.offset.store", "false"},
                             {"enable.partition.eof", "true"},
                             {"auto.offset.reset", "error"},
                             {"fetch.queue.backoff.ms", "10"},
                             {"fetch.wait.max.ms", options_.until_end ? "10" : "100"},
                             {"queued.max.messages.kbytes", "16384"},
                             {"socket.nagle.disable", "true"}};
  const auto rebalance = [](rd_kafka_t* handle, rd_kafka_resp_err_t event,
                            rd_kafka_topic_partition_list_t* list, void* client) {
    Reader& self = *static_cast<Reader*>(static_cast<Client*>(client));
    if (self.closing_) return void(WEIR_RD(assign)(handle, nullptr));
    self.change_ =
        event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS ? Change::kAssign : Change::kRevoke;
    self.offered_.clear();
    for (int at = 0; at < list->cnt; ++at)
      self.offered_.push_back({list->elems[at].topic, list->elems[at].partition});
  };
  WEIR_RETURN_IF_ERROR(Connect(Role::kReader, own, settings, [&](rd_kafka_conf_t* conf) {
    WEIR_RD(conf_set_rebalance_cb)(conf, rebalance);
  }));
  WEIR_RD(poll_set_consumer)(handle());
  queue_ = WEIR_RD(queue_get_consumer)(handle());
  full_queue_ = {Property("queued.min.messages"), Property("queued.max.messages.kbytes") * 1000};

  return options_.group.empty() ? OfferAll() : Subscribe();
}

absl::Status Reader::Subscribe() {
  List topics;
  for (const std::string& topic : options_.topics) {
    topics.Add(topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_OFFSET_INVALID);
    if (!topic.starts_with('^')) WEIR_RETURN_IF_ERROR(CountPartitions(topic).status());
  }
  return Checked("join the consumer group", WEIR_RD(subscribe)(handle(), topics.get()));
}

absl::Status Reader::OfferAll() {
  offered_ = options_.places;
  change_ = Change::kAssign;
  for (const std::string& topic : options_.topics) {
    WEIR_ASSIGN_OR_RETURN(const int32_t count, CountPartitions(topic));
    OfferUpTo(topic, count);
  }
  const int64_t every_ms = Property("topic.metadata.refresh.interval.ms");
  if (every_ms > 0) look_every_ = absl::Milliseconds(every_ms);
  last_look_ = absl::Now();
  return absl::OkStatus();
}

void Reader::OfferUpTo(const std::string& topic, int32_t count) {
  for (int32_t& next = partitions_[topic]; next < count; ++next) {
    offered_.push_back({topic, next});
    change_ = Change::kAssign;
  }
}

// As often as a group's leader would. If no broker answers, the next look will do.
void Reader::LookForNewPartitions() {
  if (options_.until_end || absl::Now() < last_look_ + look_every_) return;
  for (const std::string& topic : options_.topics) {
    int32_t count = 0;
    if (AskForPartitions(topic, /*limit_ms=*/1000, count) == 0) OfferUpTo(topic, count);
  }
  last_look_ = absl::Now();
  if (change_ == Change::kNone) return;
  options_.from_end = false;
  Complain("a topic has gained partitions, which are read from their start");
}

absl::Status Reader::Poll(Listener& listener) {
  absl::Status status;
  if (change_ == Change::kNone) {
    std::array<rd_kafka_message_t*, kBatchMessages> batch;
    const ssize_t count = WEIR_RD(consume_batch_queue)(
        queue_, options_.until_end ? kBatchWaitUntilEndMs : kBatchWaitMs, batch.data(),
        batch.size());
    last_topic_ = nullptr;
    for (ssize_t at = 0; at < count && status.ok(); ++at) status = Handle(*batch[at], listener);
    for (ssize_t at = 0; at < count; ++at) {
      ++taken_.messages;
      taken_.bytes += static_cast<int64_t>(batch[at]->len);
      WEIR_RD(message_destroy)(batch[at]);
    }
    drained_ = count < static_cast<ssize_t>(batch.size());
  }
  WEIR_RETURN_IF_ERROR(status);
  KeepFetching();
  if (drained_) {
    const absl::Time trouble = last_trouble();
    for (Held& held : held_) {
      if (held.silent_since) held.silent_since = std::max(*held.silent_since, trouble);
    }
  }
  if (change_ == Change::kNone) LookForNewPartitions();
  if (change_ == Change::kNone) return absl::OkStatus();
  WEIR_RETURN_IF_ERROR(Revoke(listener));
  if (change_ == Change::kAssign) return Assign(listener);
  change_ = Change::kNone;
  return Checked("give up partitions", WEIR_RD(assign)(handle(), nullptr));
}

absl::Status Reader::Revoke(Listener& listener) {
  if (std::exchange(assigned_, false)) WEIR_RETURN_IF_ERROR(listener.Revoking());
  for (size_t slot = 0; options_.group.empty() && slot < held_.size(); ++slot) {
    // Only a commit with metadata rebuilds something. Otherwise no message may be given twice.
    if (offered_[slot].metadata.empty()) offered_[slot].offset = held_[slot].next;
  }
  holders_.clear();
  held_.clear();
  return absl::OkStatus();
}

// Before 2.2, librdkafka stops fetching for a second once its queue is full, however soon that
// empties. Any request to a broker ends the pause, and its answer need not be waited for.
void Reader::KeepFetching() {
  constexpr int kFirstWithShortPause = 0x02020000;
  if (WEIR_RD(version)() >= kFirstWithShortPause || held_.empty()) return;
  if (taken_.messages < full_queue_.messages / 2 && taken_.bytes < full_queue_.bytes / 2) return;
  taken_ = {};
  List list;
  for (const Held& held : held_) list.Add(held.topic, held.partition, RD_KAFKA_OFFSET_END);
  WEIR_RD(offsets_for_times)(handle(), list.get(), /*timeout_ms=*/0);
}

absl::Status Reader::Assign(Listener& listener) {
  const auto order = [](const Place& place) { return std::tie(place.topic, place.partition); };
  const auto precedes = [&](const Place& one, const Place& other) {
    return order(one) < order(other);
  };
  std::stable_sort(offered_.begin(), offered_.end(), precedes);
  offered_.erase(
      std::unique(offered_.begin(), offered_.end(),
                  [&](const Place& one, const Place& other) { return order(one) == order(other); }),
      offered_.end());
  List asked;
  for (const Place& place : offered_) {
    held_.push_back({place.topic, place.partition, place.metadata});
    asked.Add(place.topic, place.partition, place.offset.value_or(RD_KAFKA_OFFSET_INVALID));
  }
  if (!held_.empty()) WEIR_RETURN_IF_ERROR(FindStarts(asked));
  WEIR_RETURN_IF_ERROR(listener.Assigning());
  List starts;
  for (Held& held : held_) {
    holders_[{held.topic, held.partition}] = &held;
    starts.Add(held.topic, held.partition, held.next);
  }
  change_ = Change::kNone;
  WEIR_RETURN_IF_ERROR(Checked("take partitions", WEIR_RD(assign)(handle(), starts.get())));
  assigned_ = true;
  drained_ = false;
  return listener.Assigned();
}

absl::Status Reader::FindStarts(const List& list) {
  if (!options_.group.empty()) {
    WEIR_RETURN_IF_ERROR(Ask("read the consumer group's offsets", [&](int limit_ms) {
      return list.ErrorAfter(WEIR_RD(committed)(handle(), list.get(), limit_ms));
    }));
  }
  WEIR_ASSIGN_OR_RETURN(const std::vector<int64_t> starts, FindEdges(RD_KAFKA_OFFSET_BEGINNING));
  WEIR_ASSIGN_OR_RETURN(const std::vector<int64_t> ends, FindEdges(RD_KAFKA_OFFSET_END));
  for (size_t slot = 0; slot < held_.size(); ++slot) {
    Held& held = held_[slot];
    const rd_kafka_topic_partition_t& found = list.Of(held);
    held.end = ends[slot];
    held.next = found.offset >= 0 ? found.offset : options_.from_end ? held.end : starts[slot];
    if (found.offset >= 0 && found.metadata != nullptr)
      held.metadata = ViewOf(found.metadata, found.metadata_size);
    held.finished = options_.until_end && held.next == held.end;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int64_t>> Reader::FindEdges(int64_t edge) {
  std::vector<int64_t> offsets;
  WEIR_RETURN_IF_ERROR(Ask("find where the partitions start and end", [&](int limit_ms) {
    List list;
    for (const Held& held : held_) list.Add(held.topic, held.partition, edge);
    const auto error = list.ErrorAfter(WEIR_RD(offsets_for_times)(handle(), list.get(), limit_ms));
    offsets.clear();
    for (const Held& held : held_) offsets.push_back(list.Of(held).offset);
    // A partition without a leader is left as it was.
    const bool all_found = *std::min_element(offsets.begin(), offsets.end()) >= 0;
    return error != 0 || all_found ? error : RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
  }));
  return offsets;
}

Held* Reader::HolderOf(const rd_kafka_message_s& message) {
  if (message.rkt == nullptr) return nullptr;
  if (message.rkt == last_topic_ && message.partition == last_holder_->partition)
    return last_holder_;
  const auto found = holders_.find({WEIR_RD(topic_name)(message.rkt), message.partition});
  if (found == holders_.end()) return nullptr;
  last_topic_ = message.rkt;
  return last_holder_ = found->second;
}

absl::Status Reader::Handle(const rd_kafka_message_s& message, Listener& listener) {
  if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR) [[unlikely]] {
    return HandleError(message);
  }
  Held* const held = HolderOf(message);
  if (held == nullptr || held->finished) return absl::OkStatus();
  if (message.offset < held->next) [[unlikely]] {
    return absl::DataLossError(Concat(held->name(), " went back from offset ", held->next, " to ",
                                      message.offset, ", so it has lost messages"));
  }
  held->finished = options_.until_end && message.offset + 1 >= held->end;
  if (options_.until_end && message.offset >= held->end) return absl::OkStatus();
  held->next = message.offset + 1;
  held->silent_since.reset();
  return listener.Take(static_cast<size_t>(held - held_.data()), Record(message));
}

absl::Status Reader::HandleError(const rd_kafka_message_s& message) {
  Held* const held = HolderOf(message);
  if (message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    if (held == nullptr) return absl::OkStatus();
    if (!held->silent_since) held->silent_since = absl::Now();
    held->finished = options_.until_end;
    return absl::OkStatus();
  }
  if (message.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET && held != nullptr) {
    return absl::DataLossError(
        Concat(held->name(), " has no offset ", held->next,
               ": messages were deleted before they were read. To go on without them, set the "
               "property auto.offset.reset to earliest"));
  }
  WEIR_RETURN_IF_ERROR(CheckAlive());
  // librdkafka looks for the group's coordinator even if it reads alone, and needs no answer.
  if (message.err == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED && options_.group.empty())
    return absl::OkStatus();
  const std::string_view why = WEIR_RD(message_errstr)(&message);
  if (IsRefusal(message.err)) return absl::UnavailableError(Concat("Kafka: ", why));
  Complain(why);
  return absl::OkStatus();
}

bool Reader::finished() const {
  return assigned_ && options_.until_end &&
         std::all_of(held_.begin(), held_.end(), [](const Held& held) { return held.finished; });
}

int64_t Reader::KnownEnd(size_t slot) const {
  const Held& held = held_[slot];
  int64_t start = 0;
  int64_t end = 0;
  WEIR_RD(get_watermark_offsets)(handle(), held.topic.c_str(), held.partition, &start, &end);
  return std::max({end, held.end, held.next});
}

absl::StatusOr<bool> Reader::Store(std::span<const Commit> commits) {
  if (options_.group.empty()) {
    for (const Commit& commit : commits) {
      offered_[commit.slot].offset = commit.offset;
      offered_[commit.slot].metadata = commit.metadata;
    }
    return true;
  }
  if (commits.empty()) return true;
  if (WEIR_RD(assignment_lost)(handle()) != 0) return false;
  List list;
  for (const Commit& commit : commits) {
    const Held& held = held_[commit.slot];
    rd_kafka_topic_partition_t& entry = list.Add(held.topic, held.partition, commit.offset);
    entry.metadata_size = commit.metadata.size();
    entry.metadata = WEIR_RD(mem_malloc)(nullptr, entry.metadata_size + 1);
    std::memcpy(entry.metadata, commit.metadata.c_str(), entry.metadata_size + 1);
  }
  const auto error = list.ErrorAfter(WEIR_RD(commit)(handle(), list.get(), /*async=*/0));
  if (IsRefusal(error)) return Checked("commit offsets", error);
  WEIR_RETURN_IF_ERROR(CheckAlive());
  return error == RD_KAFKA_RESP_ERR_NO_ERROR;
}

}  // namespace weir::kafka
