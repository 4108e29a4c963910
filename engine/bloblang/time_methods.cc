#include <algorithm>
#include <array>

#include "absl/numeric/int128.h"
#include "aggregators/json_text.h"
#include "engine/bloblang/builtins.h"
#include "engine/bloblang/json.h"
#include "engine/bloblang/time_layout.h"
#include "engine/bloblang/timestamp.h"

namespace weir::bloblang {
namespace {

absl::int128 UnixNanos(const Timestamp& time) {
  return absl::int128(time.seconds) * kNanosPerSecond + time.nanos;
}

Datum ExpectZone(Context& context, Datum value) {
  WEIR_EVALUATE(name, ExpectText(context, value));
  return FindZone(name.text()) ? name : context.Fail("unknown time zone ", Quoted(name.text()));
}

template <TimeNotation kNotation>
Datum ExpectLayout(Context& context, Datum value) {
  WEIR_EVALUATE(text, ExpectText(context, value));
  // The text may come from a message.
  context.Charge(text.size() * sizeof(TimePiece));
  const TimePieces cut = CutLayout(text.text(), kNotation);
  List<TimePiece> pieces(context, cut.size());
  pieces.AddAll(cut);
  return Prepared(context, TimeLayout{text.text(), kNotation, pieces.entries()});
}

// The receiver in the zone that argument `index` names, if it is given.
Datum InGivenZone(const Call& call, size_t index) {
  WEIR_EVALUATE(time, ToTimestamp(call.context, call.self));
  if (!call.given(index)) return time;
  return call.context.NewTime(
      InZone(ToTime(time.time()), FindZone(call.text(index)).value_or(absl::UTCTimeZone())));
}

Datum FormatTime(const Call& call) {
  WEIR_EVALUATE(time, InGivenZone(call, 1));
  if (!call.given(0)) return Datum::String(ToText(call.context, time));
  TextBuilder text;
  AppendTime(time.time(), call.prepared<TimeLayout>(0).pieces, text);
  return text.Finish(call.context);
}

Datum ReadTime(const Call& call) {
  const auto& layout = call.prepared<TimeLayout>(0);
  const std::optional<Timestamp> time = ParseTime(call.self.text(), layout);
  if (time) return call.context.NewTime(*time);
  return call.context.Fail(Quoted(call.self.text()), " is not a time of the form ",
                           Quoted(layout.text));
}

Datum ReadTimeAsText(const Call& call) {
  WEIR_EVALUATE(time, ReadTime(call));
  return Datum::String(ToText(call.context, time));
}

template <int64_t kNanosEach>
Datum SinceEpoch(const Call& call) {
  WEIR_EVALUATE(time, ToTimestamp(call.context, call.self));
  return Datum::Int(static_cast<uint64_t>(time.time().seconds) * (kNanosPerSecond / kNanosEach) +
                    static_cast<uint64_t>(time.time().nanos / kNanosEach));
}

Datum Difference(const Call& call) {
  WEIR_EVALUATE(time, ToTimestamp(call.context, call.self));
  const absl::int128 nanos = UnixNanos(time.time()) - UnixNanos(call[0].time());
  return Datum::Int(static_cast<int64_t>(std::clamp<absl::int128>(nanos, INT64_MIN, INT64_MAX)));
}

Datum RoundTime(const Call& call) {
  WEIR_EVALUATE(time, ToTimestamp(call.context, call.self));
  const int64_t step = call.integer(0);
  if (step <= 0) return time;
  const absl::int128 since_year_one =
      UnixNanos(time.time()) + absl::int128(kSecondsBeforeEpoch) * kNanosPerSecond;
  const auto past = static_cast<int64_t>((since_year_one % step + step) % step);
  const absl::Time nearest =
      ToTime(time.time()) + absl::Nanoseconds(past < step - past ? -past : step - past);
  Timestamp rounded = InZone(nearest, absl::UTCTimeZone());
  rounded.offset = time.time().offset;
  rounded.zone = time.time().zone;
  return call.context.NewTime(rounded);
}

Datum ReadDuration(const Call& call) {
  const std::optional<int64_t> nanos = ParseGoDuration(call.self.text());
  return nanos ? Datum::Int(*nanos)
               : call.context.Fail(Quoted(call.self.text()), " is not a duration");
}

constexpr Types kTimes = kTimestamps | kNumbers | kTexts;
constexpr Parameter kGoFormat{"format", ExpectLayout<TimeNotation::kGo>};
constexpr Parameter kStrftimeFormat{"format", ExpectLayout<TimeNotation::kStrftime>};
constexpr Parameter kZone{"tz", ExpectZone};

constexpr auto kTimeMethods = std::to_array<Builtin>({
    {"timestamp",
     kTimes,
     {},
     [](const Call& call) { return ToTimestamp(call.context, call.self); }},
    {"ts_parse", kTexts, {kGoFormat}, ReadTime},
    {"ts_strptime", kTexts, {kStrftimeFormat}, ReadTime},
    {"ts_format", kTimes, {kGoFormat.Optional(), kZone.Optional()}, FormatTime},
    {"ts_strftime", kTimes, {kStrftimeFormat, kZone.Optional()}, FormatTime},
    {"ts_tz", kTimes, {kZone}, [](const Call& call) { return InGivenZone(call, 0); }},
    {"ts_unix", kTimes, {}, SinceEpoch<kNanosPerSecond>},
    {"ts_unix_milli", kTimes, {}, SinceEpoch<1'000'000>},
    {"ts_unix_micro", kTimes, {}, SinceEpoch<1000>},
    {"ts_unix_nano", kTimes, {}, SinceEpoch<1>},
    {"ts_sub", kTimes, {Parameter{"t2", ToTimestamp}}, Difference},
    {"ts_round", kTimes, {IntegerValue("duration")}, RoundTime},
    {"parse_duration", kTexts, {}, ReadDuration},
    {"parse_timestamp", kTexts, {kGoFormat}, ReadTimeAsText},
    {"parse_timestamp_strptime", kTexts, {kStrftimeFormat}, ReadTimeAsText},
    {"format_timestamp", kTimes, {kGoFormat.Optional(), kZone.Optional()}, FormatTime},
    {"format_timestamp_strftime", kTimes, {kStrftimeFormat, kZone.Optional()}, FormatTime},
    {"format_timestamp_unix", kTimes, {}, SinceEpoch<kNanosPerSecond>},
    {"format_timestamp_unix_milli", kTimes, {}, SinceEpoch<1'000'000>},
    {"format_timestamp_unix_micro", kTimes, {}, SinceEpoch<1000>},
    {"format_timestamp_unix_nano", kTimes, {}, SinceEpoch<1>},
});

}  // namespace

std::span<const Builtin> TimeMethods() { return kTimeMethods; }

}  // namespace weir::bloblang
