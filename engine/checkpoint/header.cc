#include "engine/checkpoint/header.h"

#include "engine/common/status_macros.h"
#include "engine/group/spec_bytes.h"
#include "weir/saved_state.h"

namespace weir {
namespace {

// Thirty thousand years: further than any stamp, plus or less any window.
constexpr Millis kFurthestSavedTime = Millis{1} << 50;

bool IsRealTime(Millis time) { return time > -kFurthestSavedTime && time < kFurthestSavedTime; }

Millis TakeTimeOrNone(StateReader& in) {
  const Millis time = in.Int();
  return in.Check(time == kDistantPast || IsRealTime(time)) ? time : kDistantPast;
}

void PutTime(const WindowClock::Saved& time, StateWriter& out) {
  out.Int(time.seen.earliest);
  out.Int(time.seen.latest);
  out.Int(IsRealTime(time.watermark) ? time.watermark : kDistantPast);
  out.Count(time.has_closed && IsRealTime(time.watermark));
  out.Int(time.watermarks.latest);
  out.Count(time.watermarks.sources.size());
  for (const auto& [name, latest] : time.watermarks.sources) {
    out.Text(name);
    out.Int(latest);
  }
}

WindowClock::Saved TakeTime(StateReader& in) {
  WindowClock::Saved time{{in.Int(), in.Int()}, TakeTimeOrNone(in), in.Count() != 0};
  in.Check(time.seen.empty() || (IsRealTime(time.seen.earliest) && IsRealTime(time.seen.latest)));
  in.Check(!time.has_closed || IsRealTime(time.watermark));
  time.watermarks.latest = TakeTimeOrNone(in);
  for (size_t left = in.Size(); left > 0; --left) {
    const std::string name(in.Text());
    time.watermarks.sources[name] = TakeTimeOrNone(in);
  }
  return time;
}

void PutCounters(const Counters& counters, StateWriter& out) {
  for (const uint64_t count :
       {counters.grouped, counters.filtered, counters.rows, counters.bytes, counters.input_bytes}) {
    out.Count(count);
  }
  out.Count(kReasonCount);
  for (const uint64_t count : counters.rejected_by_reason) out.Count(count);
  out.Int(counters.last_window_end ? absl::ToUnixMillis(*counters.last_window_end) : kDistantPast);
}

Counters TakeCounters(StateReader& in) {
  Counters counters;
  for (uint64_t* count : {&counters.grouped, &counters.filtered, &counters.rows, &counters.bytes,
                          &counters.input_bytes}) {
    *count = in.Count();
  }
  const size_t reasons = in.Size();
  for (size_t reason = 0; reason < reasons && in.Check(reason < kReasonCount); ++reason) {
    counters.rejected += counters.rejected_by_reason[reason] = in.Count();
  }
  counters.resumed = counters.events = counters.grouped + counters.filtered + counters.rejected;
  if (const Millis end = TakeTimeOrNone(in); end != kDistantPast) {
    counters.last_window_end = absl::FromUnixMillis(end);
  }
  return counters;
}

void PutProgress(const Progress& progress, StateWriter& out) {
  const Position& position = progress.position;
  out.Count(position.offset);
  out.Count(position.lines);
  out.Count(position.token.has_value());
  if (position.token) out.Count(*position.token);
  out.Count(position.ended);
  out.Count(progress.next_is_rejected);
}

Progress TakeProgress(StateReader& in) {
  return {{in.Count(), in.Count(), in.Count() != 0 ? Token(in.Count()) : Token(), in.Count() != 0},
          in.Count() != 0};
}

}  // namespace

std::string CheckpointHeader::Bytes() const {
  StateWriter out;
  out.Text(SpecBytes(spec));
  out.Count(finished);
  out.Int(start);
  out.Count(next_place);
  PutTime(time, out);
  PutCounters(counters, out);
  out.Text(output_shape);
  out.Count(may_be_partial);
  out.Count(progress.size());
  for (const auto& [id, each] : progress) {
    out.Text(id);
    PutProgress(each, out);
  }
  out.Text(host);
  return std::string(out.view());
}

absl::StatusOr<CheckpointHeader> CheckpointHeader::Parse(std::string_view bytes) {
  StateReader in(bytes);
  CheckpointHeader header;
  WEIR_ASSIGN_OR_RETURN(header.spec, ReadSpecBytes(in.Text()));
  header.finished = in.Count() != 0;
  header.start = in.Int();
  header.next_place = in.Count();
  in.Check(IsRealTime(header.start) && header.next_place > 0 && header.next_place >> 62 == 0);
  header.time = TakeTime(in);
  header.counters = TakeCounters(in);
  header.output_shape = in.Text();
  header.may_be_partial = in.Count() != 0;
  for (size_t left = in.Size(); left > 0; --left) {
    const std::string id(in.Text());
    header.progress[id] = TakeProgress(in);
  }
  header.host = in.Text();
  if (!in.Check(in.rest().empty())) return absl::DataLossError("its header makes no sense");
  return header;
}

}  // namespace weir
