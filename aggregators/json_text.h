#pragma once

#include <string>
#include <string_view>

#include "aggregators/byte_buffer.h"
#include "aggregators/utf8.h"
#include "weir/value.h"

namespace weir {

/// Appends UTF-8 `text` in quotes, escaping only what JSON requires.
void AppendJsonString(std::string_view text, ByteBuffer& out);

/// Appends compact JSON. Doubles get the fewest digits that read back exactly.
void AppendJson(const Value& value, ByteBuffer& out);

/// The value as JSON, cut short if it is long: for messages.
std::string Quoted(const Value& value, size_t shown_bytes = 80);
inline std::string Quoted(std::string_view text) { return Quoted(Value::String(text)); }

}  // namespace weir
