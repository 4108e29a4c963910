#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/time/civil_time.h"
#include "absl/time/time.h"
#include "aggregators/byte_buffer.h"
#include "engine/bloblang/context.h"
#include "engine/bloblang/datum.h"

namespace weir::bloblang {

inline constexpr int64_t kNanosPerSecond = 1'000'000'000;
/// Go counts multiples of a duration from the start of year 1.
inline constexpr int64_t kSecondsBeforeEpoch = 62'135'596'800;

absl::Time ToTime(const Timestamp& time);
Timestamp InZone(absl::Time time, const absl::TimeZone& zone);
/// The instant at which clocks `offset` seconds east of UTC show `civil`.
Timestamp FromCivil(absl::CivilSecond civil, int32_t nanos, int32_t offset);
absl::CivilSecond ToCivil(const Timestamp& time);

/// The zone with that IANA name, or `Local`.
std::optional<absl::TimeZone> FindZone(std::string_view name);

/// With as many digits of a fraction as it needs.
void AppendRfc3339(const Timestamp& time, ByteBuffer& out);
std::optional<Timestamp> ParseRfc3339(std::string_view text);

/// A timestamp, Unix seconds or RFC 3339 text as a timestamp, or a failure.
Datum ToTimestamp(Context& context, Datum value);

/// Reads a Go duration, such as `1h30m` or `-1.5s`, as nanoseconds.
std::optional<int64_t> ParseGoDuration(std::string_view text);

}  // namespace weir::bloblang
