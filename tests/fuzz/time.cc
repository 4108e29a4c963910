#include <array>

#include "engine/common/text.h"
#include "engine/decode/time_reader.h"
#include "tests/fuzz/targets.h"
#include "weir/arena.h"

// An input is the choice of a zone, then `FORMAT~STAMP~STAMP...`.

namespace weir::fuzz {
namespace {

absl::TimeZone Zone(const char* name) {
  absl::TimeZone zone;
  absl::LoadTimeZone(name, &zone);
  return zone;
}

Millis ReadStamp(TimeReader& reader, std::string_view text, Arena& arena) {
  const Value stamp = Value::String(arena.Copy(text));
  Millis time = 0;
  reader.Read(&stamp, 1, &time);
  return time;
}

// Abseil takes more than RFC 3339 allows, so it judges only stamps that it would write so itself.
std::string CompareWithAbseil(std::string_view text, Millis got) {
  constexpr const char* kPattern = "%E4Y-%m-%dT%H:%M:%E*SZ";
  absl::Time time;
  if (text.starts_with('-') || text.starts_with("infinite") ||
      !absl::ParseTime(kPattern, Absl(text), &time, nullptr) ||
      absl::FormatTime(kPattern, time, absl::UTCTimeZone()) != text) {
    return "";
  }
  return Disagreement(text, Concat(got), Concat(absl::ToUnixMillis(time)));
}

std::string CheckTimes(std::string_view input) {
  static const std::array zones = {Zone("UTC"), Zone("America/Sao_Paulo"), Zone("Pacific/Apia")};
  const absl::TimeZone zone = zones[TakeChoice(input, zones.size())];
  const std::string format(TakePart(input));
  const absl::StatusOr<TimeReader> unused = TimeReader::Make(format, zone);
  if (!unused.ok()) return "";
  TimeReader remembering = *unused;
  Arena arena;
  std::string failure;
  while (!input.empty() && failure.empty()) {
    const std::string_view text = TakePart(input);
    const Millis time = ReadStamp(remembering, text, arena);
    // A space in front keeps a stamp off every short cut.
    TimeReader fresh = *unused;
    failure = Disagreement(text, Concat(time), Concat(ReadStamp(fresh, Concat(" ", text), arena)));
    if (format.empty()) failure += CompareWithAbseil(text, time);
  }
  return failure;
}

}  // namespace

Target TimeTarget() {
  return {"time",
          CheckTimes,
          {
              "0~2025-01-09T08:00:07Z~2025-01-09T08:00:08.123Z~2025-01-09T08:00:60+05:30",
              "1~2018-11-04 00:30~2018-11-04 00:30:01~2025/1/9 8:00~2025-01-09",
              "2~09/Jan/2025:08:00:00 +0000~1736409600~1736409600123.5~-1.25~1.7e9~20250109",
              "1~2018-11-04 00:30:01\r\n~2018-11-04 00:30  ",
              "0%t~x~ ~x",
              "0~2025-01-09T08:00:07Z~2025/1/9~\377025-01-09T08:00:07Z~infinite-future",
              "0us~1736409600123456~-5.5",
              "1%d/%m/%Y %H:%M:%S.%f %z~09/01/2025 08:00:00.5 +0100",
          }};
}

}  // namespace weir::fuzz
