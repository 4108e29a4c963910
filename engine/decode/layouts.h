#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/decode/field_finder.h"
#include "engine/decode/field_path.h"
#include "engine/decode/json_reader.h"
#include "engine/decode/layout_matcher.h"

namespace weir {

/// The automaton that LayoutMatcher follows, and how it is learned from valid events.
///
/// A state is the path of the last scalar, with the array positions that no field names erased. It
/// fixes the stack of open containers, so any edge that once left it in valid JSON is valid after
/// it again: whatever the automaton accepts is JSON, however its edges are combined.
///
/// An object whose names are ids, or come in too many orders, would need no end of edges. Once it
/// has overfilled a state, the names in it that no field needs are erased too.
class Layouts {
 public:
  /// `fields` outlives this.
  explicit Layouts(std::span<const FieldPath> fields);
  ~Layouts();

  /// Null until something is learned. Events on lines include their line end.
  const LayoutEdge* start(bool on_lines) const;

  /// Tells which members a field was found by. The automaton reads each field by one route: the
  /// first that it is told of. Events that have the field by another are left to the general path.
  void NoteRoute(size_t field, Route route);

  /// Adds the edges of the event that `reader` holds, which `text` spells with whatever surrounds
  /// it. False if the event cannot be learned, or the automaton is at one of its size limits.
  bool Learn(const JsonReader& reader, std::string_view text, bool on_lines);

  void Clear();

 private:
  struct Node;
  class Lesson;

  Node& NewNode(size_t path_hash);
  void ForgetEdges();

  const std::span<const FieldPath> fields_;
  std::vector<std::optional<Route>> routes_;
  std::vector<std::unique_ptr<Node>> nodes_;
  /// Where each state is entered.
  std::deque<LayoutEdge> entries_;
  size_t edge_count_ = 0;
  std::deque<LayoutEdge::Rest> rests_;
  /// Each is both the document and the state before it. Indexed by `on_lines`.
  std::array<Node*, 2> roots_{};
  /// The path hashes of the objects whose names vary. A collision costs only speed.
  std::vector<size_t> varying_;
};

}  // namespace weir
