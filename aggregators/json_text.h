#pragma once

#include <string>
#include <string_view>

#include "aggregators/byte_buffer.h"
#include "weir/value.h"

namespace weir {

/// Appends UTF-8 `text` in quotes, escaping only what JSON requires.
void AppendJsonString(std::string_view text, ByteBuffer& out);

/// Appends compact JSON. Doubles get the fewest digits that read back exactly.
void AppendJson(const Value& value, ByteBuffer& out);

/// The value as JSON, cut short if it is long: for messages.
std::string Quoted(const Value& value);
inline std::string Quoted(std::string_view text) { return Quoted(Value::String(text)); }

/// At most `bytes` of UTF-8 `text`, cut between characters.
std::string_view Utf8Prefix(std::string_view text, size_t bytes);

}  // namespace weir
