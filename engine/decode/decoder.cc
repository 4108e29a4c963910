#include "engine/decode/decoder.h"

#include "aggregators/json_text.h"
#include "aggregators/key.h"
#include "aggregators/utf8.h"
#include "engine/common/limits.h"
#include "engine/decode/json_scalars.h"

namespace weir {
void Decoder::Decode(ByteBuffer& text, size_t begin, const Format& format, Events& events) {
  const bool on_lines = format.syntax == Syntax::kJsonLines || format.syntax == Syntax::kCsv;
  if (on_lines && text.size() > begin && !text.view().ends_with('\n')) text.Append('\n');
  text.Seal();
  if (format.syntax == Syntax::kCsv) {
    csv_.Decode(text.view(), begin, text.size(), /*last=*/true, format, events);
  } else if (format.syntax == Syntax::kValues) {
    DecodeValues(text.view(), events);
  } else {
    json_.Decode(text.view(), begin, format.syntax, events);
  }
}

// Pushed text is held to what a decoder would have given.
bool Decoder::Normalize(Value& value, Arena& arena) {
  if (value.kind() == Kind::kString) return IsUtf8(value.text());
  if (reader_.Read(value.text()) != JsonFault::kNone) return false;
  value = reader_.Cell(0, arena);
  return true;
}

void Decoder::DecodeValues(std::string_view text, Events& events) {
  const auto offset = [&](const char* at) { return static_cast<uint32_t>(at - text.data()); };
  // Each event ends with one byte, so that it has a size even without fields.
  for (const char* at = text.data(); offset(at) < text.size(); ++events.lines) {
    events.Reserve(1);
    const size_t row = events.size();
    const char* const begin = at;
    bool valid = true;
    for (size_t field = 0; field < fields_.size(); ++field) {
      const Value value = UnpackValue(at);
      Value& cell = events.columns()[field][row];
      cell = value.kind() == Kind::kDouble ? Value::Number(value.as_double()) : value;
      if (value.has_text() && (value.kind() != Kind::kString || !IsAscii(value.text()))) {
        valid = Normalize(cell, events.arena) && valid;
      }
    }
    const std::string_view packed(begin, ++at);
    if (packed.size() > kMaxEventBytes) {
      events.faults.push_back(OversizeFault(offset(begin), ValuesAsJson(packed, fields_)));
    } else if (!valid) {
      events.faults.push_back({offset(begin), Reason::kSyntax,
                               "a value is not UTF-8, or not valid JSON",
                               ValuesAsJson(packed, fields_)});
    } else {
      events.extents()[row] = {offset(begin), offset(at)};
      events.set_size(row + 1);
    }
  }
}

std::string ValuesAsJson(std::string_view packed, std::span<const FieldPath> fields) {
  ByteBuffer object;
  object.Append('{');
  const char* at = packed.data();
  for (const FieldPath& field : fields) {
    if (object.size() > 1) object.Append(',');
    AppendJsonString(field.Joined(), object);
    object.Append(':');
    AppendJson(UnpackValue(at), object);
  }
  object.Append('}');
  return std::string(object.view());
}

}  // namespace weir
