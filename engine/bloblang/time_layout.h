#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "engine/bloblang/context.h"
#include "engine/bloblang/datum.h"
#include "engine/bloblang/time_pieces.h"

namespace weir::bloblang {

/// A layout that has been cut into its pieces, which refer to its text.
struct TimeLayout {
  std::string_view text;
  TimeNotation notation;
  std::span<const TimePiece> pieces;
};

void AppendTime(const Timestamp& time, std::span<const TimePiece> pieces, TextBuilder& out);

/// A time without a zone is in UTC. Nothing unless all of `text` fits, and the date exists.
std::optional<Timestamp> ParseTime(std::string_view text, const TimeLayout& layout);

}  // namespace weir::bloblang
