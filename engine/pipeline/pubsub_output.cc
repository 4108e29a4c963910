#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "aggregators/json_text.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/connectors/pubsub_publisher.h"
#include "engine/decode/json_scalars.h"
#include "engine/pipeline/builder.h"
#include "engine/pipeline/runtime.h"

namespace weir::pipeline {
namespace {

// The service's limits for one message.
constexpr size_t kMostAttributes = 100;
constexpr size_t kLongestAttributeName = 256;
constexpr size_t kLongestAttributeValue = 1024;

struct PublicationParcel final : Parcel {
  void Clear() override {
    Parcel::Clear();
    publications.clear();
  }

  // One for each message.
  std::vector<Publication> publications;
};

class PubSubOutput final : public SerialStage {
 public:
  PubSubOutput(Builder& builder, Fields& fields)
      : topic_(builder.InterpolationOf(fields.Required("topic"))),
        ordering_key_(builder.InterpolationOf(fields["ordering_key"])) {
    Mistakes& mistakes = builder.mistakes();
    if (topic_.is_constant() && fields.Find("topic") != nullptr) {
      const std::string_view fault = TopicNameFault(topic_.pieces()[0].text);
      if (!fault.empty()) fields.Refuse("topic", fault);
    }
    Fields metadata(fields["metadata"], "metadata", mistakes);
    for (const YamlNode& prefix : ItemsOf(metadata["exclude_prefixes"], mistakes))
      excluded_.push_back(TextOf(prefix, mistakes));
    // Requests are sent as the input is read, and hold it back while they are under way.
    Fields(fields["flow_control"], "flow_control", mistakes)
        .Accept({"max_outstanding_bytes", "max_outstanding_messages", "limit_exceeded_behavior"});
    fields.Duration("delay_threshold");
    ReadConnection(fields, mistakes);
  }

  std::unique_ptr<Parcel> NewParcel() const override {
    return std::make_unique<PublicationParcel>();
  }

  absl::Status Start(Runtime& runtime) override {
    WEIR_RETURN_IF_ERROR(HttpClient::Load());
    const auto warn = [&runtime](std::string_view text) {
      runtime.Warn(Concat("gcp_pubsub: ", text));
    };
    return publisher_.emplace(std::move(settings_), runtime.stop(), warn).Start();
  }

  void Write(Batch batch, Work& work) override {
    for (size_t at = 0; at < batch.size(); ++at) {
      Publication publication{.may_give_up = batch[at].trace.ticket != nullptr};
      if (const Datum fault = Describe(work.ContextFor(batch), at, publication); fault.failed()) {
        work.Fail(batch.subspan(at, 1), Concat("gcp_pubsub: ", fault.text()));
      } else {
        auto& parcel = work.ParcelFor<PublicationParcel>(*this);
        parcel.batches.Add(batch[at]);
        parcel.publications.push_back(std::move(publication));
      }
    }
  }

  absl::Status Commit(Parcel& parcel, Work& work) override {
    std::vector<Publication>& publications = static_cast<PublicationParcel&>(parcel).publications;
    if (publisher_) publisher_->Publish(publications);
    absl::Status fatal;
    for (size_t begin = 0, end = 0; begin < publications.size(); begin = end) {
      const absl::Status& failure = publications[begin].failure;
      while (end < publications.size() && publications[end].failure == failure) ++end;
      const std::string why = Concat("gcp_pubsub: ", failure.message());
      if (absl::IsUnauthenticated(failure) && !publications[begin].may_give_up)
        fatal = absl::UnauthenticatedError(why);
      failure.ok() ? void(work.tally.delivered += end - begin)
                   : work.Fail(parcel.batches.all().subspan(begin, end - begin), why);
    }
    return fatal;
  }

 private:
  void ReadConnection(Fields& fields, Mistakes& mistakes) {
    const auto at_most = [&](std::string_view key, size_t limit) {
      return std::min(limit,
                      static_cast<size_t>(fields.Integer(key, static_cast<int64_t>(limit), 1)));
    };
    settings_.project = TextOf(fields.Required("project"), mistakes);
    settings_.endpoint = fields.Text("endpoint");
    if (settings_.endpoint.find('/') != std::string::npos)
      fields.Refuse("endpoint", "expected host:port");
    settings_.validates_topics = fields.Flag("validate_topic", true);
    settings_.most_messages = at_most("count_threshold", kMaxPublishMessages);
    settings_.most_bytes = at_most("byte_threshold", kMaxPublishBytes);
    settings_.most_in_flight = at_most("max_in_flight", settings_.most_in_flight);
    settings_.timeout = fields.Duration("publish_timeout", "1m");
    if (settings_.timeout <= absl::ZeroDuration())
      fields.Refuse("publish_timeout", "it must be above zero");
    if (const std::string json = fields.Text("credentials_json"); !json.empty()) {
      absl::StatusOr<GoogleCredentials> credentials = GoogleCredentials::FromJson(json);
      if (!credentials.ok())
        return fields.Refuse("credentials_json", Std(credentials.status().message()));
      settings_.credentials = *std::move(credentials);
    }
  }

  // The number of attributes, or a failure.
  Datum AppendAttributes(bloblang::Context& context, Datum metadata, ByteBuffer& json) const {
    size_t count = 0;
    for (const bloblang::Member& member : metadata.members()) {
      const std::string_view name = member.name;
      if (std::ranges::any_of(excluded_,
                              [&](const std::string& prefix) { return name.starts_with(prefix); }))
        continue;
      const std::string_view value = bloblang::TextWithinLimits(context, member.value);
      if (name.empty() || name.size() > kLongestAttributeName || name.starts_with("goog") ||
          value.size() > kLongestAttributeValue || !IsUtf8(name) || !IsUtf8(value)) {
        return context.Fail(
            "the metadata ", Quoted(name),
            " cannot be an attribute: a name has 1 to 256 bytes and ",
            "does not start with goog, a value has at most 1,024, and both are UTF-8");
      }
      if (++count > kMostAttributes)
        return context.Fail("a message can have at most 100 attributes");
      json.Append(count == 1 ? R"(,"attributes":{)" : ",");
      AppendJsonString(name, json);
      json.Append(':');
      AppendJsonString(value, json);
    }
    if (count > 0) json.Append('}');
    return Datum::Int(count);
  }

  // Nothing, or why the service would refuse the message.
  Datum Describe(bloblang::Context& context, size_t at, Publication& publication) const {
    WEIR_EVALUATE(data, context.batch[at].TextOrFailure(*context.arena));
    WEIR_EVALUATE(topic, topic_.Evaluate(context, at));
    WEIR_EVALUATE(key, ordering_key_.Evaluate(context, at));
    context.allocated = 0;
    if (const std::string_view fault = TopicNameFault(topic.text()); !fault.empty()) {
      return context.Fail(Quoted(topic.text()), " is no topic: ", fault);
    }
    if (key.size() > kLongestAttributeValue || !IsUtf8(key.text())) {
      return context.Fail("an ordering key is UTF-8, of at most 1,024 bytes");
    }
    if (data.size() > kMaxPublishBytes) return context.Fail("the message is larger than 10 MB");
    bloblang::TextBuilder text;
    ByteBuffer& json = text.buffer();
    json.Append(R"({"data":")");
    json.Append(absl::Base64Escape(Absl(data.text())));
    json.Append('"');
    WEIR_EVALUATE(attributes, AppendAttributes(context, context.batch[at].metadata, json));
    if (data.size() == 0 && attributes.as_int() == 0)
      return context.Fail("a message needs data or an attribute");
    if (key.size() > 0) {
      json.Append(R"(,"orderingKey":)");
      AppendJsonString(key.text(), json);
    }
    json.Append('}');
    publication.topic = topic.text();
    publication.ordering_key = key.text();
    publication.json = context.arena->Copy(json.view());
    return Datum::Nothing();
  }

  const bloblang::Interpolation topic_;
  const bloblang::Interpolation ordering_key_;
  std::vector<std::string> excluded_;
  PubSubSettings settings_;
  std::optional<PubSubPublisher> publisher_;
};

}  // namespace

Stage* AddPubSubOutput(const Settings& settings) {
  Fields fields = settings.fields();
  return WithBatching(settings.builder, fields["batching"],
                      settings.builder.Add<PubSubOutput>(settings.builder, fields));
}

}  // namespace weir::pipeline
