#include "engine/pipeline/kafka_settings.h"

#include <array>
#include <vector>

#include "absl/strings/str_join.h"
#include "engine/common/text.h"
#include "engine/kafka/client.h"
#include "weir/config.h"

namespace weir::pipeline {

size_t SizeOf(Fields& fields, std::string_view key, std::string_view otherwise) {
  const absl::StatusOr<uint64_t> size = ParseSize(fields.Text(key, otherwise));
  if (!size.ok()) fields.Refuse(key, Std(size.status().message()));
  return size.value_or(0);
}

KafkaFields::KafkaFields(Fields& fields, Mistakes& mistakes)
    : fields_(fields), mistakes_(mistakes), earlier_mistakes_(mistakes.size()) {
  std::vector<std::string> brokers;
  for (const YamlNode& broker : ItemsOf(fields.Required("seed_brokers"), mistakes))
    brokers.push_back(TextOf(broker, mistakes));
  Set("bootstrap.servers", absl::StrJoin(brokers, ","));
  if (mistakes.size() == earlier_mistakes_ && Trimmed(settings_[0].second).empty())
    fields.Refuse("seed_brokers", "it needs an address");
  Set("client.id", fields.Text("client_id", "redpanda-connect"));
  Milliseconds("metadata_max_age", "topic.metadata.refresh.interval.ms");
  fields.Accept({"request_timeout_overhead", "conn_idle_timeout"});
  const bool tls = ReadTls();
  const bool sasl = ReadSasl();
  Set("security.protocol", Concat(sasl ? "sasl_" : "", tls ? "ssl" : "plaintext"));
}

void KafkaFields::Text(Fields& fields, std::string_view key, std::string_view property) {
  if (std::string text = fields.Text(key); !text.empty()) Set(property, std::move(text));
}

void KafkaFields::Milliseconds(std::string_view key, std::string_view property) {
  if (fields_.Find(key) != nullptr)
    Set(property, Concat(absl::ToInt64Milliseconds(fields_.Duration(key))));
}

void KafkaFields::Bytes(std::string_view key, std::string_view property) {
  if (fields_.Find(key) != nullptr) Set(property, Concat(SizeOf(fields_, key, "")));
}

bool KafkaFields::ReadTls() {
  Fields tls(fields_["tls"], "tls", mistakes_);
  tls.Accept({"enable_renegotiation"});
  const bool verifies = !tls.Flag("skip_cert_verify");
  Set("enable.ssl.certificate.verification", verifies ? "true" : "false");
  Set("ssl.endpoint.identification.algorithm", verifies ? "https" : "none");
  Text(tls, "root_cas", "ssl.ca.pem");
  Text(tls, "root_cas_file", "ssl.ca.location");
  const std::span<const YamlNode> certificates = ItemsOf(tls["client_certs"], mistakes_);
  if (certificates.size() > 1) tls.Refuse("client_certs", "weir takes one certificate");
  for (const YamlNode& node : certificates) {
    Fields certificate(node, "client_certs", mistakes_);
    Text(certificate, "cert", "ssl.certificate.pem");
    Text(certificate, "key", "ssl.key.pem");
    Text(certificate, "cert_file", "ssl.certificate.location");
    Text(certificate, "key_file", "ssl.key.location");
    Text(certificate, "password", "ssl.key.password");
  }
  return tls.Flag("enabled");
}

bool KafkaFields::ReadSasl() {
  constexpr auto kMechanisms =
      std::to_array<std::string_view>({"none", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"});
  const std::span<const YamlNode> list = ItemsOf(fields_["sasl"], mistakes_);
  if (list.size() > 1) fields_.Refuse("sasl", "weir takes one mechanism");
  if (list.empty()) return false;
  Fields sasl(list[0], "sasl", mistakes_);
  const size_t mechanism = sasl.Choice("mechanism", kMechanisms);
  if (mechanism != 0) Set("sasl.mechanism", std::string(kMechanisms[mechanism]));
  Text(sasl, "username", "sasl.username");
  Text(sasl, "password", "sasl.password");
  return mechanism != 0;
}

KafkaSettings KafkaFields::Finish() {
  const YamlNode& properties = fields_["properties"];
  if (!properties.is_null() && !properties.is_map()) fields_.Refuse("properties", "expected a map");
  for (const auto& [name, value] : properties.members) Set(name.text, TextOf(value, mistakes_));
  if (mistakes_.size() == earlier_mistakes_) {
    const absl::Status status = kafka::CheckSettings(settings_);
    if (absl::IsInvalidArgument(status)) mistakes_.Add(fields_.node(), Std(status.message()));
  }
  return std::move(settings_);
}

}  // namespace weir::pipeline
