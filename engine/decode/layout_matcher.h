#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/decode/block.h"
#include "engine/decode/events.h"
#include "engine/decode/json_reader.h"

namespace weir {

/// A step through an event of a known layout: literal text, then one scalar. A state of the
/// automaton is a chain of the edges that leave it, of which at most one can match. In an object
/// whose names vary, a name that no field needs is passed as a string.
struct alignas(64) LayoutEdge {
  static constexpr size_t kHeadBytes = 32;

  enum class Then : uint8_t {
    /// The literal ends with the opening quote.
    kString,
    kNumber,
    /// The literal ends with the word. kNull without a field also stands for an empty container.
    kNull,
    kTrue,
    kFalse,
    kEndOfEvent,
    /// No step, but the way into a state of many edges: see Pick().
    kSwitch,
  };

  /// What passing a place in the literal does to a field.
  struct Action {
    enum class Type : uint8_t {
      /// A member on the field's path starts, and replaces any earlier one of its name.
      kForget,
      /// The field's value is a container, which opens or closes here.
      kOpen,
      kClose,
    };
    Type type;
    uint32_t field;
    uint32_t offset;
  };

  struct Rest {
    /// The literal after its head, followed by a head's size of padding.
    std::string tail;
    size_t tail_length = 0;
    std::vector<Action> actions;
    /// The string is a member's name, and the edge is not for these.
    std::vector<std::string> needed_names;
  };

  static constexpr uint16_t kNoField = UINT16_MAX;
  static constexpr size_t kKeyBytes = 4;

  /// A switch sorts its edges into a chain for each byte of its head, by the kKeyBytes of their
  /// literals from `head_length` on. Its `field` seeds the hash.
  size_t ChainFor(const char* literal) const {
    static_assert(kHeadBytes == 1 << 5);
    return LoadAs<uint32_t>(literal + head_length) * ((2U * field + 1) * 0x9E3779B1U) >> 27;
  }
  const LayoutEdge* Pick(const char* text) const {
    return next_state + static_cast<uint8_t>(head[ChainFor(text)]);
  }

  std::array<char, kHeadBytes> head{};
  /// A bit for each byte of the head that is in the literal.
  uint32_t head_bits = 0;
  /// Where the scalar goes.
  uint16_t field = kNoField;
  /// Of the literal, up to the size of the head.
  uint8_t head_length = 0;
  Then then = Then::kEndOfEvent;
  const LayoutEdge* next_state = nullptr;
  const LayoutEdge* alternative = nullptr;
  /// Null for a short literal without actions or needed names.
  const Rest* rest = nullptr;
};

/// Checks and cuts events by following learned edges.
class LayoutMatcher {
 public:
  explicit LayoutMatcher(Containers containers) { state_.containers = containers; }

  /// Prepares for a sealed block, which it indexes. Returns whether the text is all ASCII.
  bool Begin(std::string_view text, Syntax syntax, size_t field_count);

  /// Appends events from `position` on to `events`, until one leaves the automaton, the text ends,
  /// or there are `row_limit` rows. Returns the position after the last one. It checks everything
  /// but UTF-8 and the size of an event.
  size_t Match(const LayoutEdge& start, size_t position, size_t row_limit, Events& events);

  struct State {
    std::string_view text;
    Syntax syntax = Syntax::kJsonLines;
    /// A bit for each byte: those that end a run of plain string content, and a run of digits.
    std::vector<uint64_t> string_stops;
    std::vector<uint64_t> digit_stops;
    /// For each field, where its container opened.
    std::vector<uint32_t> openings;
    Containers containers = Containers::kCanonical;
    JsonReader reader;
  };

 private:
  State state_;
};

}  // namespace weir
