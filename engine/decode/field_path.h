#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace weir {

/// The way from an event to one of its values. Without segments, it is the whole event.
struct FieldPath {
  struct Segment {
    std::string name;
    /// A quoted segment is one member's whole name. Unquoted neighbours may also be, with the dots
    /// between them, the name of a single member.
    bool quoted = false;

    /// The array position that the segment spells, if it does.
    std::optional<size_t> index() const;
    friend bool operator==(const Segment&, const Segment&) = default;
  };

  std::vector<Segment> segments;

  /// Reads `a.b.0` or `zones."a.example".hits`.
  static absl::StatusOr<FieldPath> Parse(std::string_view text);

  /// The segments with dots between them and no quotes: the name of a CSV column.
  std::string Joined() const;
  /// What Parse() reads back.
  std::string ToString() const;

  /// How many segments, starting at `from`, a member called `name` stands for. 0 if it is not on
  /// the path.
  size_t Covered(size_t from, std::string_view name) const;

  friend bool operator==(const FieldPath&, const FieldPath&) = default;
};

}  // namespace weir
