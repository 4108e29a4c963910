#include "engine/decode/layout_matcher.h"

#include <bit>

#include "engine/decode/json_scalars.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/decode/layout_matcher.cc"
#include <hwy/foreach_target.h>

#include "engine/decode/byte_masks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weir::HWY_NAMESPACE {

using Then = LayoutEdge::Then;
constexpr size_t kHeadBytes = LayoutEdge::kHeadBytes;

// Finding a value's end in a bitmap takes half as long as finding it in the text, and each value
// has to wait for the end of the one before.
bool IndexStops(LayoutMatcher::State& state) {
  const size_t words = state.text.size() / 64 + 1;
  uint64_t* const string_stops = state.string_stops.data();
  uint64_t* const digit_stops = state.digit_stops.data();
  const hn::CappedTag<uint8_t, 64> wide;
  auto all = hn::Zero(wide);
  const char* text = state.text.data();
  for (size_t word = 0; word < words; ++word, text += 64) {
    const uint64_t strings = BitsWhere([&](auto tag, size_t at) HWY_ATTR {
      const auto bytes = LoadText(tag, text + at);
      all = hn::Or(all, bytes);
      // Flipping this bit makes the quote the first character after the control characters.
      return hn::Or(AtMost(tag, hn::Xor(bytes, hn::Set(tag, 2)), '"' ^ 2),
                    hn::Eq(bytes, hn::Set(tag, '\\')));
    });
    const uint64_t digits = BitsWhere([&](auto tag, size_t at) HWY_ATTR {
      return AtMost(tag, hn::Sub(LoadText(tag, text + at), hn::Set(tag, '0')), 9);
    });
    string_stops[word] = strings;
    digit_stops[word] = ~digits;
  }
  return hn::AllTrue(wide, AtMost(wide, all, 0x7F));
}

// Gives a bitmap's stops from a position on, one after another. The zeros after the text are stops
// of both kinds.
class Stops {
 public:
  HWY_INLINE Stops(const uint64_t* bitmap, size_t from)
      : bytes_(reinterpret_cast<const char*>(bitmap)), base_(from), bits_(Load()) {}

  inline size_t operator()() {
    while (bits_ == 0) [[unlikely]] {
        base_ = (base_ & ~size_t{7}) + 64;
        bits_ = Load();
      }
    const size_t stop = base_ + static_cast<size_t>(std::countr_zero(bits_));
    bits_ &= bits_ - 1;
    return stop;
  }

 private:
  HWY_INLINE uint64_t Load() const { return LoadAs<uint64_t>(bytes_ + base_ / 8) >> (base_ % 8); }

  const char* bytes_;
  size_t base_;
  uint64_t bits_;
};

HWY_INLINE uint32_t DifferingBits(const char* text, const char* literal) {
  return ~static_cast<uint32_t>(BitsWhere<kHeadBytes>([&](auto tag, size_t at) HWY_ATTR {
    return hn::Eq(LoadText(tag, text + at), LoadText(tag, literal + at));
  }));
}

HWY_INLINE bool TailMatches(const LayoutEdge::Rest& rest, const char* text) {
  for (size_t at = 0; at < rest.tail_length; at += kHeadBytes) {
    if ((DifferingBits(text + at, rest.tail.data() + at) & FirstBits(rest.tail_length - at)) != 0) {
      return false;
    }
  }
  return true;
}

HWY_NOINLINE Value Container(LayoutMatcher::State& state, size_t begin, size_t end, Arena& arena) {
  const std::string_view text = state.text.substr(begin, end - begin);
  if (state.containers == Containers::kAsSpelled) return Value::Text(Kind::kJson, text);
  // A fault can only be bad UTF-8, for which the caller drops the row.
  if (state.reader.Read(text) != JsonFault::kNone) return {};
  return state.reader.Cell(0, arena);
}

class Cursor {
 public:
  HWY_INLINE Cursor(LayoutMatcher::State& state, Events& events)
      : state_(state),
        arena_(events.arena),
        text_(state.text.data()),
        string_stops_(state.string_stops.data()),
        digit_stops_(state.digit_stops.data()),
        columns_(events.columns()) {}

  // Returns the end of the event at `at`, or 0.
  HWY_INLINE size_t Event(const LayoutEdge* edge, size_t at, size_t row) {
    while (true) {
      while ((DifferingBits(text_ + at, edge->head.data()) & edge->head_bits) != 0) {
        edge = edge->alternative;
        if (edge == nullptr) return 0;
      }
      size_t begin = at + edge->head_length;
      if (edge->rest != nullptr && !PassRest(*edge, at, begin, row)) {
        edge = edge->alternative;
        if (edge == nullptr) return 0;
        continue;
      }
      if (edge->then == Then::kString) {
        size_t end = Stops(string_stops_, begin)();
        if (text_[end] == '"') [[likely]] {
          Store(*edge, row, Value::String({text_ + begin, end - begin}));
        } else {
          end = EscapedStringEnd(end);
          if (end == 0) return 0;
          if (edge->field != LayoutEdge::kNoField) {
            Store(*edge, row, Value::String(Unescape({text_ + begin, end - begin}, arena_)));
          }
        }
        at = end + 1;
      } else if (edge->then == Then::kNumber) {
        const size_t end = NumberEnd(text_, begin, Stops(digit_stops_, begin));
        if (end == 0) [[unlikely]] {
          edge = edge->alternative;
          if (edge == nullptr) return 0;
          continue;
        }
        Store(*edge, row, Value::Text(Kind::kNumberText, {text_ + begin, end - begin}));
        at = end;
      } else if (edge->then == Then::kSwitch) {
        edge = edge->Pick(text_ + at);
        continue;
      } else if (edge->then == Then::kEndOfEvent) {
        return begin;
      } else {
        Store(*edge, row,
              edge->then == Then::kNull ? Value::Null() : Value::Bool(edge->then == Then::kTrue));
        at = begin;
      }
      edge = edge->next_state;
    }
  }

 private:
  HWY_INLINE void Store(const LayoutEdge& edge, size_t row, Value value) {
    if (edge.field != LayoutEdge::kNoField) columns_[edge.field][row] = value;
  }

  // Matches the rest of the literal, moves `end` past it, and does its actions.
  HWY_INLINE bool PassRest(const LayoutEdge& edge, size_t at, size_t& end, size_t row) {
    if (!TailMatches(*edge.rest, text_ + end)) return false;
    end += edge.rest->tail_length;
    if (edge.then == Then::kNumber && !IsDigit(text_[end]) && text_[end] != '-') return false;
    if (!edge.rest->needed_names.empty() && !IsOtherName(*edge.rest, end)) return false;
    for (const LayoutEdge::Action& action : edge.rest->actions) {
      if (action.type == LayoutEdge::Action::Type::kForget) {
        columns_[action.field][row] = Value();
      } else if (action.type == LayoutEdge::Action::Type::kOpen) {
        state_.openings[action.field] = static_cast<uint32_t>(at + action.offset);
      } else {
        columns_[action.field][row] =
            Container(state_, state_.openings[action.field], at + action.offset, arena_);
      }
    }
    return true;
  }

  HWY_INLINE bool IsOtherName(const LayoutEdge::Rest& rest, size_t begin) const {
    const size_t stop = Stops(string_stops_, begin)();
    const size_t end = text_[stop] == '"' ? stop : EscapedStringEnd(stop);
    if (end == 0) return false;
    std::string_view name(text_ + begin, end - begin);
    if (end != stop) name = Unescape(name, arena_);
    for (const std::string& needed : rest.needed_names) {
      if (needed.size() == name.size() &&
          (name.empty() || (needed[0] == name[0] && needed == name))) {
        return false;
      }
    }
    return true;
  }

  // Goes on from a stop that is not the closing quote. Returns where that is, or 0.
  HWY_INLINE size_t EscapedStringEnd(size_t end) const {
    do {
      const size_t length = text_[end] == '\\' ? EscapeLength(text_ + end) : 0;
      if (length == 0) return 0;
      end = Stops(string_stops_, end + length)();
    } while (text_[end] != '"');
    return end;
  }

  LayoutMatcher::State& state_;
  Arena& arena_;
  const char* const text_;
  const uint64_t* const string_stops_;
  const uint64_t* const digit_stops_;
  Value* const* const columns_;
};

size_t MatchEvents(LayoutMatcher::State& state, const LayoutEdge& start, size_t position,
                   size_t row_limit, Events& events) {
  Cursor cursor(state, events);
  const std::span<Value* const> columns(events.columns(), state.openings.size());
  Extent* const extents = events.extents();
  const Syntax syntax = state.syntax;
  size_t row = events.size();
  for (; row < row_limit; ++row) {
    size_t begin = position;
    if (syntax != Syntax::kJsonLines) {
      const char* const text = state.text.data();
      while (IsJsonSpace(text[begin])) ++begin;
      if (syntax == Syntax::kJsonElements && text[begin++] != ',') break;
      while (IsJsonSpace(text[begin])) ++begin;
    }
    for (Value* const column : columns) column[row] = Value();
    const size_t end = cursor.Event(&start, begin, row);
    if (end == 0) break;
    extents[row] = {static_cast<uint32_t>(begin), static_cast<uint32_t>(end)};
    position = end;
  }
  events.set_size(row);
  return position;
}

}  // namespace weir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weir {

HWY_EXPORT(IndexStops);
HWY_EXPORT(MatchEvents);

bool LayoutMatcher::Begin(std::string_view text, Syntax syntax, size_t field_count) {
  state_.text = text;
  state_.syntax = syntax;
  state_.openings.resize(field_count);
  const size_t words = std::max(state_.string_stops.size(), text.size() / 64 + 2);
  state_.string_stops.resize(words);
  state_.digit_stops.resize(words);
  return HWY_DYNAMIC_DISPATCH(IndexStops)(state_);
}

size_t LayoutMatcher::Match(const LayoutEdge& start, size_t position, size_t row_limit,
                            Events& events) {
  return HWY_DYNAMIC_DISPATCH(MatchEvents)(state_, start, position, row_limit, events);
}

}  // namespace weir
#endif
