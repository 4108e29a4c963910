#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "aggregators/json_text.h"
#include "engine/bloblang/regex.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/kafka/writer.h"
#include "engine/pipeline/builder.h"
#include "engine/pipeline/kafka_settings.h"
#include "engine/pipeline/runtime.h"

namespace weir::pipeline {
namespace {

// A message as Kafka gets it. Its text is in the block's memory.
struct Envelope {
  std::string topic;
  std::string_view value;
  std::optional<std::string_view> key;
  std::optional<int32_t> partition;
  int64_t timestamp_ms = 0;
  std::vector<kafka::Header> headers;
  absl::Status failure;
};

struct EnvelopeParcel final : Parcel {
  void Clear() override {
    Parcel::Clear();
    envelopes.clear();
  }

  // One for each message.
  std::vector<Envelope> envelopes;
};

class KafkaOutput final : public SerialStage {
 public:
  KafkaOutput(const Settings& settings, Fields& fields)
      : name_(settings.name),
        topic_(settings.builder.InterpolationOf(fields.Required("topic"))),
        key_(settings.builder.InterpolationOf(fields["key"])),
        partition_(settings.builder.InterpolationOf(fields["partition"])),
        timestamp_(settings.builder.InterpolationOf(fields["timestamp_ms"])),
        timeout_(fields.Duration("timeout", "10s")) {
    if (topic_.is_constant() && fields.Find("topic") != nullptr) {
      const std::string_view fault = kafka::TopicFault(topic_.pieces()[0].text);
      if (!fault.empty()) fields.Refuse("topic", fault);
    }
    ReadHeaderRules(fields, settings.builder.mistakes());
    ReadProperties(fields, settings.builder.mistakes());
  }

  std::unique_ptr<Parcel> NewParcel() const override { return std::make_unique<EnvelopeParcel>(); }

  absl::Status Start(Runtime& runtime) override {
    const auto warn = [&runtime](std::string_view text) { runtime.Warn(text); };
    return writer_.emplace(runtime.stop(), warn).Open(settings_);
  }

  void Write(Batch batch, Work& work) override {
    for (size_t at = 0; at < batch.size(); ++at) {
      Envelope envelope;
      if (const Datum fault = Address(work.ContextFor(batch), at, envelope); fault.failed()) {
        work.Fail(batch.subspan(at, 1), Concat(name_, ": ", fault.text()));
      } else {
        auto& parcel = work.ParcelFor<EnvelopeParcel>(*this);
        parcel.batches.Add(batch[at]);
        parcel.envelopes.push_back(std::move(envelope));
      }
    }
  }

  absl::Status Commit(Parcel& parcel, Work& work) override {
    std::vector<Envelope>& envelopes = static_cast<EnvelopeParcel&>(parcel).envelopes;
    const Batch messages = parcel.batches.all();
    const auto has_fallback = [](const Message& message) {
      return message.trace.ticket != nullptr;
    };
    absl::Status status;
    for (Envelope& each : envelopes) {
      status.Update(writer_->Send({each.topic, each.value, each.key, each.partition,
                                   each.timestamp_ms, each.headers, &each.failure}));
    }
    const bool may_give_up = std::ranges::all_of(messages, has_fallback);
    status.Update(writer_->Flush(may_give_up ? timeout_ : absl::InfiniteDuration()));
    WEIR_RETURN_IF_ERROR(status);
    for (size_t begin = 0, end = 0; begin < envelopes.size(); begin = end) {
      const absl::Status& failure = envelopes[begin].failure;
      while (end < envelopes.size() && envelopes[end].failure == failure) ++end;
      failure.ok()
          ? void(work.tally.delivered += end - begin)
          : work.Fail(messages.subspan(begin, end - begin), Concat(name_, ": ", failure.message()));
    }
    return absl::OkStatus();
  }

  absl::Status Close() override {
    writer_.reset();
    return absl::OkStatus();
  }

 private:
  void ReadHeaderRules(Fields& fields, Mistakes& mistakes) {
    Fields metadata(fields["metadata"], "metadata", mistakes);
    for (const YamlNode& prefix : ItemsOf(metadata["include_prefixes"], mistakes))
      prefixes_.push_back(TextOf(prefix, mistakes));
    for (const YamlNode& pattern : ItemsOf(metadata["include_patterns"], mistakes)) {
      patterns_.push_back(TextOf(pattern, mistakes));
      const re2::RE2& regex = bloblang::ThreadRegex(patterns_.back());
      if (!regex.ok()) mistakes.Add(pattern, regex.error());
    }
  }

  void ReadProperties(Fields& fields, Mistakes& mistakes) {
    constexpr auto kPartitioners =
        std::to_array<std::string_view>({"murmur2_hash", "round_robin", "least_backup", "manual"});
    constexpr auto kCodecs =
        std::to_array<std::string_view>({"snappy", "lz4", "gzip", "zstd", "none"});
    constexpr auto kAcks = std::to_array<std::string_view>({"all", "none", "leader"});
    KafkaFields properties(fields, mistakes);
    const std::string_view partitioner =
        kPartitioners[fields.Choice("partitioner", kPartitioners, 0)];
    is_manual_ = partitioner == "manual";
    if (is_manual_ != (fields.Find("partition") != nullptr && !fields.Text("partition").empty()))
      fields.Refuse("partition", "it goes with the partitioner manual, which needs it");
    if (!is_manual_ && partitioner != "murmur2_hash") properties.Set("partitioner", "random");
    properties.Set("compression.type",
                   std::string(kCodecs[fields.Choice("compression", kCodecs, 0)]));
    const bool is_idempotent = fields.Flag("idempotent_write", true);
    const size_t acks = fields.Choice("acks", kAcks, 0);
    if (is_idempotent && acks != 0) fields.Refuse("acks", "idempotent_write needs all");
    properties.Set("enable.idempotence", is_idempotent ? "true" : "false");
    // Otherwise a retry could change the order.
    if (!is_idempotent) properties.Set("max.in.flight", "1");
    properties.Set("acks", Concat(static_cast<int>(acks) - 1));
    properties.Set("message.max.bytes", Concat(SizeOf(fields, "max_message_bytes", "1MiB")));
    properties.Set("allow.auto.create.topics",
                   fields.Flag("allow_auto_topic_creation", true) ? "true" : "false");
    fields.Accept({"max_in_flight", "broker_write_max_bytes"});
    settings_ = properties.Finish();
  }

  bool IsHeader(std::string_view name) const {
    return std::ranges::any_of(
               prefixes_, [name](const std::string& each) { return name.starts_with(each); }) ||
           std::ranges::any_of(patterns_, [name](const std::string& each) {
             return bloblang::MatchesAnywhere(bloblang::ThreadRegex(each), name);
           });
  }

  // Nothing, or why it cannot be sent.
  Datum Address(bloblang::Context& context, size_t at, Envelope& envelope) const {
    WEIR_EVALUATE(value, context.batch[at].TextOrFailure(*context.arena));
    WEIR_EVALUATE(topic, topic_.Evaluate(context, at));
    WEIR_EVALUATE(key, key_.Evaluate(context, at));
    WEIR_EVALUATE(partition, partition_.Evaluate(context, at));
    WEIR_EVALUATE(timestamp, timestamp_.Evaluate(context, at));
    context.allocated = 0;
    if (const std::string_view fault = kafka::TopicFault(topic.text()); !fault.empty())
      return context.Fail(Quoted(topic.text()), " is no topic: ", fault);
    if (is_manual_ && (!absl::SimpleAtoi(Absl(partition.text()), &envelope.partition.emplace()) ||
                       *envelope.partition < 0)) {
      return context.Fail(Quoted(partition.text()), " is no partition");
    }
    if (timestamp.size() > 0 && !absl::SimpleAtoi(Absl(timestamp.text()), &envelope.timestamp_ms))
      return context.Fail(Quoted(timestamp.text()), " is no time in milliseconds");
    envelope.topic = topic.text();
    envelope.value = value.text();
    if (key.size() > 0) envelope.key = key.text();
    for (const auto& [name, datum] : context.batch[at].metadata.members()) {
      if (IsHeader(name))
        envelope.headers.push_back({name, bloblang::TextWithinLimits(context, datum)});
    }
    return Datum::Nothing();
  }

  const std::string name_;
  const bloblang::Interpolation topic_;
  const bloblang::Interpolation key_;
  const bloblang::Interpolation partition_;
  const bloblang::Interpolation timestamp_;
  const absl::Duration timeout_;
  bool is_manual_ = false;
  std::vector<std::string> prefixes_;
  std::vector<std::string> patterns_;
  KafkaSettings settings_;
  std::optional<kafka::Writer> writer_;
};

}  // namespace

Stage* AddKafkaOutput(const Settings& settings) {
  Fields fields = settings.fields();
  return WithBatching(settings.builder, fields["batching"],
                      settings.builder.Add<KafkaOutput>(settings, fields));
}

}  // namespace weir::pipeline
