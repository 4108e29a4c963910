#include "tools/kafka_flags.h"

#include <cstdlib>
#include <utility>

#include "absl/strings/str_split.h"
#include "engine/common/descriptor.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir::cli {
namespace {

// A mistake does not show the text, which may hold a secret.
absl::Status AddProperty(std::string_view text, KafkaSettings& settings) {
  const size_t equals = text.find('=');
  const std::string_view name = Trimmed(text.substr(0, equals));
  if (equals == kNotFound || name.empty() || name.find_first_of(" \t:") != kNotFound)
    return UsageError("expected NAME=VALUE");
  std::string value(Trimmed(text.substr(equals + 1)));
  if (value.starts_with("${") && value.ends_with('}')) {
    const char* const variable = std::getenv(value.substr(2, value.size() - 3).c_str());
    if (variable == nullptr) return UsageError("the variable that ", name, " names is not set");
    value = variable;
  }
  settings.emplace_back(name, std::move(value));
  return absl::OkStatus();
}

absl::Status ReadProperties(std::string_view path, KafkaSettings& settings) {
  WEIR_ASSIGN_OR_RETURN(std::string text, ReadSmallFile(std::string(path)));
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  size_t number = 0;
  for (const absl::string_view each : absl::StrSplit(text, '\n')) {
    const std::string_view line = Trimmed(Std(each));
    ++number;
    if (line.empty() || line.starts_with('#')) continue;
    if (const absl::Status status = AddProperty(line, settings); !status.ok())
      return UsageError(path, ":", number, ": ", status.message());
  }
  return absl::OkStatus();
}

}  // namespace

Flags KafkaFlags(KafkaOptions& kafka) {
  KafkaSettings& settings = kafka.settings;
  const auto brokers = [&settings](std::string_view text) {
    settings.emplace_back("bootstrap.servers", text);
    return absl::OkStatus();
  };
  const auto with_topic = [&kafka](TakeValue take) -> TakeValue {
    return [&kafka, take = std::move(take)](std::string_view text) {
      return kafka.topics.empty() ? UsageError("it needs --topic") : take(text);
    };
  };
  return {
      {"Kafka", "--topic", "NAME", "Read this topic, in place of files", Into(kafka.topics), true},
      {"Kafka", "--consumer-group", "NAME",
       "Share the topic with other instances, and commit what is delivered",
       with_topic(Into(kafka.consumer_group))},
      {"Kafka", "--until-end", "", "Stop at the topic's current end",
       with_topic(Into(kafka.until_end))},
      {"Kafka", "--output-topic", "NAME", "Where rows or partials go, in place of --output",
       with_topic(Into(kafka.output_topic))},
      {"Kafka", "--errors-topic", "NAME", "Where rejects go", with_topic(Into(kafka.errors_topic))},
      {"Kafka", "--kafka-config", "FILE",
       "librdkafka's properties, such as TLS and SASL: a NAME=VALUE a line",
       with_topic([&settings](std::string_view path) { return ReadProperties(path, settings); })},
      {"Kafka", "--kafka-option", "NAME=VALUE", "One more such property",
       with_topic([&settings](std::string_view text) { return AddProperty(text, settings); }),
       true},
      {"Kafka", "--brokers", "HOST:PORT,...", "Some of the cluster's brokers", with_topic(brokers)},
  };
}

}  // namespace weir::cli
