#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "aggregators/number.h"
#include "engine/decode/decoder.h"
#include "tools/measure/event_generator.h"

namespace weir::bench {

/// Generated events, decoded: the input of the stages after decoding.
struct GeneratedBlock {
  enum Column : uint8_t { kTime, kKey, kValue };

  static std::vector<FieldPath> Fields() {
    return {*FieldPath::Parse("time"), *FieldPath::Parse("key"), *FieldPath::Parse("value")};
  }

  GeneratedBlock(measure::EventShape shape, size_t count) : rows(count) {
    shape.width = 0;
    measure::EventGenerator generator(shape);
    std::string lines;
    for (size_t event = 0; event < count; ++event) generator.AppendLine(lines);
    text.Append(lines);
    const std::vector<FieldPath> fields = Fields();
    Decoder(fields).Decode(text, 0, Format(), events);
    std::iota(rows.begin(), rows.end(), 0);
    for (const uint32_t row : rows) {
      numbers.push_back(JsonNumber(column(kValue)[row].text(), events.arena));
    }
  }

  const Value* column(Column which) const { return events.columns()[which]; }

  ByteBuffer text;
  Events events{3};
  std::vector<uint32_t> rows;
  /// The column `value`, as aggregators get it.
  std::vector<Value> numbers;
};

}  // namespace weir::bench
