#pragma once

#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>

#include "weir/counters.h"

// Numbers as people read them.

namespace weir::measure {

/// Three digits and a decimal prefix, for a unit to follow: `12.3 M`, `950 `.
std::string Prefixed(double amount);
/// The same for a word to follow: `12.3 M `, `9500 `.
template <class Number>
std::string Counted(Number amount) {
  const auto count = static_cast<double>(amount);
  return (count < 10'000 ? std::to_string(std::llround(count)) : Prefixed(count)) + ' ';
}
/// As a flag takes it: `128KiB`, `2MiB`, `1000`.
std::string ByteSize(size_t bytes);
/// `1.25 s`, `38.0 ms`.
std::string Seconds(double seconds);
/// `38%`, `0.4%`.
std::string Percent(double share);

/// Warns that the figures include rejects. `counters` has some.
std::string RejectsNote(const Counters& counters);

/// ASCII `text` as lines of at most 80 columns.
std::string Wrapped(std::string_view text);

/// Exactly `columns` wide, and filled from the left up to `share`, to an eighth of a column. It is
/// shaded on from there up to `shaded_share`.
std::string Bar(double share, size_t columns, double shaded_share = 0);

}  // namespace weir::measure
