#pragma once

#include <string>
#include <string_view>

#include "engine/config/fields.h"
#include "weir/kafka.h"

namespace weir::pipeline {

/// Turns the fields of `kafka_franz` and `redpanda` into librdkafka's properties.
class KafkaFields {
 public:
  /// Reads the fields that inputs and outputs share.
  KafkaFields(Fields& fields, Mistakes& mistakes);

  void Set(std::string_view property, std::string value) {
    settings_.emplace_back(property, std::move(value));
  }
  // Each of these sets the property if the field is there.
  void Text(std::string_view key, std::string_view property) { Text(fields_, key, property); }
  void Milliseconds(std::string_view key, std::string_view property);
  void Bytes(std::string_view key, std::string_view property);

  /// With `properties`, which come last.
  KafkaSettings Finish();

 private:
  void Text(Fields& fields, std::string_view key, std::string_view property);
  bool ReadTls();
  bool ReadSasl();

  Fields& fields_;
  Mistakes& mistakes_;
  const size_t earlier_mistakes_;
  KafkaSettings settings_;
};

/// A field such as `32KB`.
size_t SizeOf(Fields& fields, std::string_view key, std::string_view otherwise);

}  // namespace weir::pipeline
