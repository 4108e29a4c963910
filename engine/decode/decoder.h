#pragma once

#include <cstddef>
#include <span>

#include "aggregators/byte_buffer.h"
#include "engine/decode/block.h"
#include "engine/decode/csv_decoder.h"
#include "engine/decode/events.h"
#include "engine/decode/field_path.h"
#include "engine/decode/json_decoder.h"

namespace weir {

/// Decodes blocks of any format. One for each worker.
class Decoder {
 public:
  /// `fields` outlives this.
  explicit Decoder(std::span<const FieldPath> fields) : fields_(fields), json_(fields) {}

  /// Appends the events of `text` from `begin` on, which are whole. A last line gets a line end if
  /// it lacks one.
  void Decode(ByteBuffer& text, size_t begin, const Format& format, Events& events);

  CsvDecoder& csv() { return csv_; }

 private:
  void DecodeValues(std::string_view text, Events& events);
  bool Normalize(Value& value, Arena& arena);

  const std::span<const FieldPath> fields_;
  JsonDecoder json_;
  CsvDecoder csv_;
  JsonReader reader_;
};

/// An event of the syntax kValues, as a JSON object.
std::string ValuesAsJson(std::string_view packed, std::span<const FieldPath> fields);

}  // namespace weir
