#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

#include "absl/numeric/int128.h"
#include "absl/strings/escaping.h"
#include "absl/time/clock.h"
#include "engine/bloblang/builtins.h"
#include "engine/bloblang/json.h"
#include "engine/bloblang/paths.h"
#include "engine/bloblang/timestamp.h"

namespace weir::bloblang {
namespace {

Datum Json(const Call& call) {
  WEIR_EVALUATE(document, call.context.focus->Document(*call.context.lasting_arena));
  return Calculable(OrNull(LookupText(call.context, document, call.text(0))));
}

Datum TypedMetadata(const Call& call) {
  const Datum all = call.context.focus->metadata;
  if (call.text(0).empty()) return all;
  const Datum* const value = all.Find(call.text(0));
  return value == nullptr ? Datum::Null() : *value;
}

Datum MetadataAsText(const Call& call, Datum all) {
  if (!call.text(0).empty()) {
    const Datum* const value = all.Find(call.text(0));
    const std::string_view text = value == nullptr ? "" : ToText(call.context, *value);
    return text.empty() ? Datum::Null() : Datum::String(text);
  }
  List<Member> texts(call.context, all.size());
  for (const auto& [name, value] : all.members()) {
    const std::string_view text = ToText(call.context, value);
    if (!text.empty()) texts.Add({name, Datum::String(text)});
  }
  return texts.Finish();
}

Datum Range(const Call& call) {
  const int64_t start = call.integer(0);
  const int64_t stop = call.integer(1);
  const int64_t step = call.integer(2, 1);
  if (step == 0) return call.context.Fail("range(): the step must not be 0");
  if (step > 0 ? start >= stop : start < stop) {
    return call.context.Fail("range(): the step must lead from start to stop");
  }
  const auto count = static_cast<size_t>((absl::int128(stop) - start) / step);
  const std::span<Datum> items = call.context.Allocate<Datum>(count);
  for (size_t at = 0; at < count; ++at) {
    items[at] = Datum::Int(static_cast<uint64_t>(start) + at * static_cast<uint64_t>(step));
  }
  return Datum::Array(items);
}

Datum Now(const Call& call) {
  static const absl::TimeZone local = absl::LocalTimeZone();
  TextBuilder text;
  AppendRfc3339(InZone(absl::Now(), local), text.buffer());
  return text.Finish(call.context);
}

template <int64_t kNanosEach>
Datum UnixTime(const Call& /*call*/) {
  return Datum::Int(absl::GetCurrentTimeNanos() / kNanosEach);
}

Datum Uuid(const Call& call) {
  std::array<uint8_t, 16> bytes{};
  if (getentropy(bytes.data(), bytes.size()) != 0)
    return call.context.Fail("no source of randomness");
  bytes[6] = (bytes[6] & 0x0F) | 0x40;
  bytes[8] = (bytes[8] & 0x3F) | 0x80;
  std::string text =
      absl::BytesToHexString({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  for (const size_t at : {8U, 13U, 18U, 23U}) text.insert(at, 1, '-');
  return Datum::String(call.context.Copy(text));
}

Datum Hostname(const Call& call) {
  std::array<char, 256> name{};
  if (gethostname(name.data(), name.size() - 1) != 0)
    return call.context.Fail("the host has no name");
  return Datum::String(call.context.Copy(name.data()));
}

Datum Environment(const Call& call) {
  const char* const value = std::getenv(std::string(call.text(0)).c_str());
  return value == nullptr ? Datum::Null() : Datum::String(call.context.Copy(value));
}

// `min` plus `offset`, wrapped so that it stays at or below `max`.
Datum Within(const Call& call, int64_t min, int64_t max, uint64_t offset) {
  if (min < 0 || min > max) return call.context.Fail("min must be at least 0, and at most max");
  return Datum::Int(static_cast<uint64_t>(min) + offset % (static_cast<uint64_t>(max - min) + 1));
}

// SplitMix64, whose state is the seed and the number of calls.
Datum RandomInt(const Call& call) {
  uint64_t bits = static_cast<uint64_t>(call.integer(0)) + ++call.site.calls * 0x9E3779B97F4A7C15U;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
  return Within(call, call.integer(1), call.integer(2, INT64_MAX - 1), bits ^ bits >> 31);
}

Datum Count(const Call& call) {
  static std::mutex mutex;
  static std::map<std::string, int64_t> counts;
  const std::scoped_lock lock(mutex);
  return Datum::Int(++counts[std::string(call.text(0))]);
}

constexpr uint8_t kInPipeline = Builtin::kPipelineOnly;
constexpr uint8_t kCounts = Builtin::kPipelineOnly | Builtin::kVolatile | Builtin::kStateful;
constexpr Parameter kKey = TextValue("key").Optional();

constexpr auto kFunctions = std::to_array<Builtin>({
    {"content",
     kNoReceiver,
     {},
     [](const Call& call) {
       return Datum::Bytes(call.context.focus->Text(*call.context.lasting_arena));
     },
     Builtin::kReadsContent},
    {"json", kNoReceiver, {TextValue("path").Optional()}, Json, Builtin::kReadsContent},
    {"metadata", kNoReceiver, {kKey}, TypedMetadata, kInPipeline},
    {"meta",
     kNoReceiver,
     {kKey},
     [](const Call& call) { return MetadataAsText(call, call.context.focus->metadata); },
     kInPipeline},
    {"root_meta",
     kNoReceiver,
     {kKey},
     [](const Call& call) { return MetadataAsText(call, call.context.metadata); },
     kInPipeline | Builtin::kVolatile},
    {"batch_index",
     kNoReceiver,
     {},
     [](const Call& call) { return Datum::Int(call.context.focus_index); },
     kInPipeline},
    {"batch_size",
     kNoReceiver,
     {},
     [](const Call& call) { return Datum::Int(call.context.batch.size()); },
     kInPipeline},
    {"error",
     kNoReceiver,
     {},
     [](const Call& call) { return call.context.focus->error; },
     kInPipeline},
    {"errored",
     kNoReceiver,
     {},
     [](const Call& call) { return Datum::Bool(call.context.focus->flagged()); },
     kInPipeline},
    {"deleted", kNoReceiver, {}, [](const Call&) { return Datum::Deleted(); }},
    {"nothing", kNoReceiver, {}, [](const Call&) { return Datum::Nothing(); }},
    {"throw",
     kNoReceiver,
     {TextValue("why")},
     [](const Call& call) { return call.context.Fail(call.text(0)); }},
    {"range",
     kNoReceiver,
     {IntegerValue("start"), IntegerValue("stop"), IntegerValue("step").Optional()},
     Range},
    {"now", kNoReceiver, {}, Now, Builtin::kVolatile},
    {"timestamp_unix", kNoReceiver, {}, UnixTime<kNanosPerSecond>, Builtin::kVolatile},
    {"timestamp_unix_milli", kNoReceiver, {}, UnixTime<1'000'000>, Builtin::kVolatile},
    {"timestamp_unix_micro", kNoReceiver, {}, UnixTime<1000>, Builtin::kVolatile},
    {"timestamp_unix_nano", kNoReceiver, {}, UnixTime<1>, Builtin::kVolatile},
    {"uuid_v4", kNoReceiver, {}, Uuid, Builtin::kVolatile},
    {"hostname", kNoReceiver, {}, Hostname},
    {"env", kNoReceiver, {TextValue("name"), BoolValue("no_cache").Optional()}, Environment},
    {"random_int",
     kNoReceiver,
     {IntegerValue("seed").Optional(), IntegerValue("min").Optional(),
      IntegerValue("max").Optional()},
     RandomInt,
     kCounts},
    {"count", kNoReceiver, {TextValue("name")}, Count, kCounts},
    {"counter",
     kNoReceiver,
     {IntegerValue("min").Optional(), IntegerValue("max").Optional()},
     [](const Call& call) {
       return Within(call, call.integer(0, 1), call.integer(1, INT64_MAX), call.site.calls++);
     },
     kCounts},
});

}  // namespace

std::span<const Builtin> Functions() { return kFunctions; }

}  // namespace weir::bloblang
