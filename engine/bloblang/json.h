#pragma once

#include <optional>
#include <string_view>

#include "aggregators/byte_buffer.h"
#include "engine/bloblang/context.h"
#include "engine/bloblang/datum.h"
#include "weir/arena.h"
#include "weir/value.h"

// Values to and from text, as Go's libraries spell them.

namespace weir::bloblang {

enum class Numbers : uint8_t { kAsSpelled, kDoubles };

/// Exactly one JSON value, or a failure. `text` is padded, and the result refers to it.
Datum ParseJson(std::string_view text, Numbers numbers, Arena& arena);

/// Removes the first of several JSON values from `text`, going by its brackets and quotes alone.
std::string_view TakeJsonValue(std::string_view& text);

/// A cell of a column as a value that refers to it.
Datum FromCell(const Value& cell, Arena& arena);

struct JsonStyle {
  /// Writes `<`, `>` and `&` as escapes.
  bool escape_html = false;
  /// For each level. Without it, the text is compact.
  std::optional<std::string_view> indent;
};

/// False if the value holds a NaN or an infinity. Throws LimitReached.
bool WriteJson(Datum value, const JsonStyle& style, ByteBuffer& out);

/// What `string()` gives.
void AppendText(Datum value, ByteBuffer& out);
std::string_view ToText(Context& context, Datum value);

}  // namespace weir::bloblang
