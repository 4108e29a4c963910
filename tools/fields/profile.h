#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "aggregators/number.h"
#include "aggregators/sketches.h"
#include "engine/decode/events.h"
#include "engine/decode/json_reader.h"
#include "engine/decode/time_reader.h"

namespace weir::fields {

/// Inputs that use ids as names have no end of fields.
inline constexpr size_t kMostFields = 2000;

enum class Type : uint8_t { kInteger, kNumber, kText, kTime, kBoolean, kArray, kObject };
inline constexpr std::array kTypeNames{"integer", "number", "text",  "time",
                                       "boolean", "array",  "object"};

struct Field {
  /// As --by takes it.
  std::string path;
  /// The path's last segment.
  std::string name;
  size_t depth = 0;
  /// Indexed by Type.
  std::array<uint64_t, kTypeNames.size()> counts{};
  /// The events in which it is not null.
  uint64_t filled = 0;
  /// An estimate from 2,048 on.
  uint64_t distinct = 0;
  /// JSON, which may be cut short.
  std::string example;
  /// Of the values that are times.
  Millis earliest = INT64_MAX;
  Millis latest = INT64_MIN;

  uint64_t count(Type type) const { return counts[static_cast<size_t>(type)]; }
  /// The commonest first: `text, integer`. Whole numbers among others are numbers too.
  std::string TypeNames() const;
};

/// Gathers what the fields of an input hold. Of an array it looks into the first element.
class Profile {
 public:
  explicit Profile(size_t most_fields = kMostFields);

  /// The event is the object at `token`.
  void AddJson(const JsonDocument& document, uint32_t token);
  /// The events have every column of the format's header.
  void AddCsv(const Format& format, const Events& events);
  /// Adds the profile of the events that follow.
  void Merge(const Profile& later);

  uint64_t events() const { return events_; }
  /// Whether there were more than the most fields.
  bool overflowed() const { return overflowed_; }
  /// By first appearance, each after its parent. An object with members is listed only by those.
  std::vector<Field> Fields() const;

 private:
  struct Node {
    Field field;
    const Node* parent = nullptr;
    bool named_like_time = false;
    ApproxDistinct::State values{};
    uint32_t token = 0;
    absl::flat_hash_map<std::string, Node*> by_name;
    std::vector<Node*> children;
    /// The members that last came first in it, and next after it: mostly they do again.
    Node* usual_first = nullptr;
    Node* usual_next = nullptr;
  };

  Node* Child(Node& parent, std::string_view name);
  void AddMembers(Node& node, const JsonDocument& document, uint32_t object);
  void AddToken(Node& node, const JsonDocument& document, uint32_t token);
  void AddValue(Node& node, const Value& value, Type type);
  void MergeNode(Node& into, const Node& from);
  bool NoteTime(Field& field, const Value& value, bool epoch);
  void List(const Node& parent, const std::string& prefix, std::vector<Field>& fields) const;

  const size_t most_fields_;
  /// The first is the event itself.
  std::deque<Node> nodes_{1};
  TimeReader times_;
  Arena sketches_;
  mutable Arena scratch_;
  uint64_t events_ = 0;
  bool overflowed_ = false;
};

/// A member's name as one segment of a path in a flag.
std::string PathSegment(std::string_view name, bool quote_dots = false);

}  // namespace weir::fields
