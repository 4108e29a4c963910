#include "engine/decode/json_decoder.h"

#include <algorithm>

#include "engine/common/limits.h"
#include "engine/common/text.h"
#include "engine/decode/field_finder.h"
#include "engine/decode/json_scalars.h"
#include "engine/decode/scan.h"

namespace weir {
namespace {

// The end of the value at `begin`, judged by its brackets and quotes alone. 0 if there is none.
size_t ValueEnd(std::string_view text, size_t begin) {
  if (begin == text.size()) return 0;
  if (text[begin] == '{' || text[begin] == '[') {
    BracketScan scan;
    ScanBrackets(text.substr(begin), /*first_only=*/true, scan);
    return scan.value_end == 0 ? 0 : begin + scan.value_end;
  }
  if (text[begin] == '"') {
    for (size_t at = begin + 1; at < text.size(); at += text[at] == '\\' ? 2U : 1U) {
      if (text[at] == '"') return at + 1;
    }
    return 0;
  }
  const size_t end = std::min(text.find_first_of(",:\"[]{} \t\r\n", begin), text.size());
  return end == begin ? 0 : end;
}

Fault FaultFor(JsonFault fault, std::string_view message, size_t offset, std::string_view event) {
  if (fault == JsonFault::kTooDeep) return LimitFault(offset, event, message);
  // Zero bytes between the characters are UTF-16 or UTF-32 without a byte order mark.
  if (fault == JsonFault::kNotUtf8 || (event.size() > 3 && (event[1] == 0) != (event[2] == 0))) {
    return EncodingFault(offset, event);
  }
  return {offset, Reason::kSyntax, Concat("not valid JSON: ", message), std::string(event)};
}

}  // namespace

bool JsonDecoder::Patience::NoteEvents(uint64_t count) {
  if (paused()) {
    pause_ -= std::min(pause_, count);
    return false;
  }
  events_ += count;
  if (events_ < stretch_) return false;
  const uint64_t events = std::exchange(events_, 0);
  const uint64_t unlearned = std::exchange(unlearned_, 0);
  if (unlearned < events / 8) return false;
  // Longer each time, so that starting again costs an ever smaller share.
  constexpr uint64_t kLongestStretch = uint64_t{1} << 17;
  stretch_ = std::min(2 * stretch_, kLongestStretch);
  if (unlearned > events / 4 * 3) pause_ = 8 * stretch_;
  return true;
}

JsonDecoder::JsonDecoder(std::span<const FieldPath> fields, bool learn, Containers containers)
    : fields_(fields),
      containers_(containers),
      layouts_(fields),
      matcher_(containers),
      patience_(learn) {}

void JsonDecoder::Decode(std::string_view text, size_t begin, Syntax syntax, Events& events) {
  if (syntax == Syntax::kJsonEvent) {
    events.lines += 1;
    return DecodeEvent(text, {static_cast<uint32_t>(begin), static_cast<uint32_t>(text.size())},
                       syntax, events);
  }
  const bool on_lines = syntax == Syntax::kJsonLines;
  if (!on_lines) events.lines += CountLineEnds(text.substr(begin));
  const bool fast = !patience_.paused();
  const bool check_each =
      fast && ((!matcher_.Begin(text, syntax, fields_.size()) && !IsUtf8(text.substr(begin))) ||
               text.size() > kMaxEventBytes);
  const size_t rows_before = events.size();
  for (size_t position = begin; position < text.size() && !events.breakage;) {
    if (fast) position = Match(text, position, on_lines, check_each, events);
    if (position == text.size()) break;
    position =
        on_lines ? DecodeLine(text, position, events) : DecodeValue(text, position, syntax, events);
  }
  if (patience_.NoteEvents(events.size() - rows_before)) layouts_.Clear();
}

size_t JsonDecoder::Match(std::string_view text, size_t position, bool on_lines, bool check_each,
                          Events& events) {
  const LayoutEdge* const start = layouts_.start(on_lines);
  if (start == nullptr) return position;
  const size_t rows_before = events.size();
  for (size_t limit = events.size(); events.size() == limit;) {
    events.Reserve(1);
    limit = check_each ? events.size() + 1 : events.capacity();
    const size_t end = matcher_.Match(*start, position, limit, events);
    if (check_each && end != position &&
        (end - position > kMaxEventBytes || !IsUtf8(text.substr(position, end - position)))) {
      events.set_size(limit - 1);
    } else {
      position = end;
    }
  }
  matched_ += events.size() - rows_before;
  if (on_lines) events.lines += events.size() - rows_before;
  return position;
}

size_t JsonDecoder::DecodeLine(std::string_view text, size_t position, Events& events) {
  const size_t end = std::min(text.find('\n', position), text.size() - 1) + 1;
  ++events.lines;
  if (SkipJsonSpace(text.substr(0, end), position) < end) {
    DecodeEvent(text, {static_cast<uint32_t>(position), static_cast<uint32_t>(end)},
                Syntax::kJsonLines, events);
  }
  return end;
}

size_t JsonDecoder::DecodeValue(std::string_view text, size_t position, Syntax syntax,
                                Events& events) {
  size_t begin = SkipJsonSpace(text, position);
  if (begin == text.size()) return begin;
  if (syntax == Syntax::kJsonElements) {
    if (text[begin] != ',') {
      events.breakage = {begin, "expected a comma or the end of the array"};
      return begin;
    }
    begin = SkipJsonSpace(text, begin + 1);
  }
  const size_t end = ValueEnd(text, begin);
  if (end == 0) {
    events.breakage = {begin, "expected a whole value"};
    return begin;
  }
  DecodeEvent(text, {static_cast<uint32_t>(begin), static_cast<uint32_t>(end)}, syntax, events);
  return end;
}

void JsonDecoder::DecodeEvent(std::string_view text, Extent extent, Syntax syntax, Events& events) {
  const std::string_view event = EventText(text, extent);
  if (event.size() > kMaxEventBytes)
    return events.faults.push_back(OversizeFault(extent.begin, event));
  if (const JsonFault fault = reader_.Read(event); fault != JsonFault::kNone) {
    if (fault == JsonFault::kStructure && syntax != Syntax::kJsonLines &&
        syntax != Syntax::kJsonEvent) {
      events.breakage = {extent.begin,
                         Concat("in the event that starts here, ", reader_.message())};
    } else {
      events.faults.push_back(FaultFor(fault, reader_.message(), extent.begin, event));
    }
    return;
  }
  if (reader_.tokens()[0].type != JsonToken::Type::kObject) {
    events.faults.push_back(
        {extent.begin, Reason::kSyntax, "the event is not a JSON object", std::string(event)});
    return;
  }

  events.Reserve(1);
  const size_t row = events.size();
  events.set_size(row + 1);
  events.extents()[row] = extent;
  for (size_t field = 0; field < fields_.size(); ++field) {
    const std::optional<FoundField> found = FindField(reader_, fields_[field], events.arena);
    events.columns()[field][row] =
        found ? reader_.Cell(found->token, events.arena, containers_) : Value();
    if (found) layouts_.NoteRoute(field, found->route);
  }

  if (patience_.paused() || syntax == Syntax::kJsonEvent) return;
  const std::string_view spelled = text.substr(extent.begin, extent.end - extent.begin);
  if (!patience_.may_learn() || !layouts_.Learn(reader_, spelled, syntax == Syntax::kJsonLines)) {
    patience_.NoteUnlearned();
  }
}

}  // namespace weir
