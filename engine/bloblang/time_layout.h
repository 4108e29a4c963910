#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/bloblang/context.h"
#include "engine/bloblang/datum.h"

namespace weir::bloblang {

struct TimeLayout {
  enum class Notation : uint8_t {
    /// `2006-01-02 15:04:05`
    kGo,
    /// `%Y-%m-%d %H:%M:%S`
    kStrftime,
  };

  std::string_view text;
  Notation notation = Notation::kGo;
};

void AppendTime(const Timestamp& time, const TimeLayout& layout, TextBuilder& out);

/// A time without a zone is in UTC. Nothing unless all of `text` fits, and the date exists.
std::optional<Timestamp> ParseTime(std::string_view text, const TimeLayout& layout);

}  // namespace weir::bloblang
