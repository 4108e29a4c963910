#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "engine/decode/block.h"
#include "engine/decode/events.h"
#include "engine/decode/field_path.h"
#include "engine/decode/json_reader.h"
#include "engine/decode/layout_matcher.h"
#include "engine/decode/layouts.h"

namespace weir {

/// Validates JSON events and cuts out their fields. Events of a layout that it has seen take the
/// fast path; the others go to simdjson, and teach it theirs. For one thread at a time.
class JsonDecoder {
 public:
  /// `fields` outlives this. Without `learn`, everything takes the general path.
  explicit JsonDecoder(std::span<const FieldPath> fields, bool learn = true,
                       Containers containers = Containers::kCanonical);

  /// Appends the events of a sealed block, from `begin` on. Lines all have their line end.
  void Decode(std::string_view text, size_t begin, Syntax syntax, Events& events);

  /// How many events the fast path has decoded.
  uint64_t matched() const { return matched_; }

 private:
  /// Decides when learning is not worth its cost, from how each stretch of events went.
  class Patience {
   public:
    explicit Patience(bool learn) : pause_(learn ? 0 : UINT64_MAX) {}

    bool paused() const { return pause_ > 0; }
    bool may_learn() const { return !paused() && unlearned_ < kMostFailedLessons; }
    void NoteUnlearned() { ++unlearned_; }
    /// Returns whether the layouts have stopped fitting, and should be forgotten.
    bool NoteEvents(uint64_t count);

   private:
    static constexpr uint64_t kMostFailedLessons = 32;
    static constexpr uint64_t kShortestStretch = 1024;

    uint64_t pause_;
    uint64_t stretch_ = kShortestStretch;
    uint64_t events_ = 0;
    uint64_t unlearned_ = 0;
  };

  size_t Match(std::string_view text, size_t position, bool on_lines, bool check_each,
               Events& events);
  size_t DecodeLine(std::string_view text, size_t position, Events& events);
  size_t DecodeValue(std::string_view text, size_t position, Syntax syntax, Events& events);
  void DecodeEvent(std::string_view text, Extent extent, Syntax syntax, Events& events);

  const std::span<const FieldPath> fields_;
  const Containers containers_;
  JsonReader reader_;
  Layouts layouts_;
  LayoutMatcher matcher_;
  Patience patience_;
  uint64_t matched_ = 0;
};

}  // namespace weir
