#pragma once

#include <span>
#include <string_view>

#include "engine/bloblang/context.h"
#include "engine/bloblang/datum.h"

namespace weir::bloblang {

/// Go's Sprintf. A verb that does not suit its value prints a marker, as it does there.
void AppendFormatted(std::string_view format, std::span<const Datum> values, TextBuilder& out);

/// `text` as a Go string literal.
void AppendGoQuoted(std::string_view text, TextBuilder& out);

}  // namespace weir::bloblang
