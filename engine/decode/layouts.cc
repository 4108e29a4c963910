#include "engine/decode/layouts.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "engine/common/text.h"
#include "engine/decode/layout_state.h"

namespace weir {
namespace {

using Action = LayoutEdge::Action;
using Then = LayoutEdge::Then;
using Type = JsonToken::Type;

// The edges take 1 MiB at most, and trying those of one state costs no more than the general path.
constexpr size_t kMaxEdges = 16384;
constexpr size_t kMaxNodes = 16384;
constexpr size_t kMaxEdgesOfState = 64;
constexpr size_t kMaxVaryingObjects = 256;
constexpr size_t kMaxLiteralBytes = 1024;
constexpr size_t kMaxDepth = 64;
constexpr size_t kMaxLearnedBytes = size_t{1} << 20;

Then ThenFor(Type type) {
  switch (type) {
    case Type::kString:
      return Then::kString;
    case Type::kNumber:
      return Then::kNumber;
    case Type::kTrue:
      return Then::kTrue;
    case Type::kFalse:
      return Then::kFalse;
    default:
      return Then::kNull;
  }
}

bool Spells(const LayoutEdge& edge, std::string_view literal) {
  const std::string_view head = literal.substr(0, LayoutEdge::kHeadBytes);
  const std::string_view tail =
      edge.rest == nullptr ? ""
                           : std::string_view(edge.rest->tail).substr(0, edge.rest->tail_length);
  return head == std::string_view(edge.head.data(), edge.head_length) &&
         literal.substr(head.size()) == tail;
}

}  // namespace

// A path in the events. It is also the state after a scalar at that path.
struct Layouts::Node {
  // This path is the first `segments` of a field's.
  struct Match {
    uint32_t field;
    size_t segments;
    Route route;
  };

  size_t path_hash = 0;
  std::vector<Match> matches;
  absl::flat_hash_map<std::string, Node*> members;
  absl::flat_hash_map<size_t, Node*> elements;
  /// Elements from this position on are one path.
  size_t erased_from = 0;
  bool names_vary = false;
  /// If they do: the path of the members that no field needs, and the state after such a name.
  Node* other_member = nullptr;
  Node* after_other_name = nullptr;
  std::vector<LayoutEdge> edges;
  LayoutEdge* entry = nullptr;
};

// Cuts one event into edges.
class Layouts::Lesson {
 public:
  Lesson(Layouts& layouts, const JsonReader& reader, std::string_view text)
      : layouts_(layouts),
        reader_(reader),
        text_(text),
        shift_(static_cast<size_t>(reader.text().data() - text.data())) {}

  bool Learn(Node& root) {
    state_ = &root;
    if (!Visit(0, root, 0) || !EndStep(text_.size(), Then::kEndOfEvent, nullptr)) return false;
    // From the end, so that no edge ever leads to a state without edges.
    return std::all_of(steps_.rbegin(), steps_.rend(), [&](Step& step) { return Add(step); });
  }

  /// After a failure: the object whose names are to blame, if any are.
  const Node* overfull() const { return overfull_; }

 private:
  struct Step {
    Node* from;
    Node* to;
    std::string_view literal;
    Then then;
    uint16_t field;
    std::vector<Action> actions;
    std::vector<std::string> needed_names;
    // The object of the literal's first new name, or else of its first name.
    const Node* named;
  };

  bool IsWhole(const Node::Match& match) const {
    return match.segments == layouts_.fields_[match.field].segments.size();
  }

  bool OnRoute(const Node::Match& match) const {
    const Route dots_so_far = RouteBits(0, match.segments + 1);
    return match.route == (layouts_.routes_[match.field].value_or(0) & dots_so_far);
  }

  template <class Covered>
  Node* NewChild(const Node& parent, size_t label, Covered covered) {
    if (layouts_.nodes_.size() >= kMaxNodes) return nullptr;
    Node& child = layouts_.NewNode(absl::HashOf(parent.path_hash, label));
    for (const Node::Match& match : parent.matches) {
      const FieldPath& path = layouts_.fields_[match.field];
      const size_t count = IsWhole(match) ? 0 : covered(path, match.segments);
      if (count == 0) continue;
      const size_t segments = match.segments + count;
      child.matches.push_back(
          {match.field, segments, match.route | RouteBits(match.segments, count)});
      if (segments == path.segments.size()) continue;
      if (const std::optional<size_t> index = path.segments[segments].index()) {
        child.erased_from = std::max(child.erased_from, std::min(*index, kMaxNodes) + 1);
      }
    }
    return &child;
  }

  std::vector<std::string> NeededNames(const Node& object) const {
    std::vector<std::string> names;
    for (const Node::Match& match : object.matches) {
      const FieldPath& path = layouts_.fields_[match.field];
      std::string name;
      for (size_t at = match.segments; at < path.segments.size(); ++at) {
        name.append(at > match.segments ? "." : "").append(path.segments[at].name);
        if (path.Covered(match.segments, name) > 0) names.push_back(name);
      }
    }
    return names;
  }

  Node* Member(Node& object, const JsonToken& token) {
    const std::string_view name = reader_.String(token, names_);
    if (object.names_vary) {
      std::vector<std::string> needed = NeededNames(object);
      if (std::find(needed.begin(), needed.end(), name) == needed.end()) {
        return OtherMember(object, token, std::move(needed));
      }
    }
    const auto known = object.members.find(Absl(name));
    const bool is_new = known == object.members.end();
    if (!object.names_vary && (named_ == nullptr || (is_new && !has_new_name_))) {
      named_ = &object;
      has_new_name_ = is_new;
    }
    if (!is_new) return known->second;
    if (name.size() > kMaxLiteralBytes) return nullptr;
    Node* const child =
        NewChild(object, absl::HashOf(Absl(name)),
                 [&](const FieldPath& path, size_t from) { return path.Covered(from, name); });
    if (child != nullptr) object.members.emplace(name, child);
    return child;
  }

  Node* OtherMember(Node& object, const JsonToken& name, std::vector<std::string> needed) {
    for (Node** const child : {&object.after_other_name, &object.other_member}) {
      if (*child != nullptr) continue;
      *child = NewChild(object, SIZE_MAX, [](const FieldPath&, size_t) { return size_t{0}; });
      if (*child == nullptr) return nullptr;
    }
    const bool fits = PassScalar(name, *object.after_other_name, LayoutEdge::kNoField);
    steps_.back().needed_names = std::move(needed);
    return fits ? object.other_member : nullptr;
  }

  Node* Element(Node& array, size_t position) {
    position = std::min(position, array.erased_from);
    Node*& child = array.elements[position];
    if (child == nullptr) {
      child = NewChild(array, position, [&](const FieldPath& path, size_t from) -> size_t {
        return path.segments[from].index() == position ? 1 : 0;
      });
    }
    return child;
  }

  void Act(Action::Type type, uint32_t field, size_t at) {
    actions_.push_back({type, field, static_cast<uint32_t>(at + shift_ - literal_begin_)});
  }

  bool EndStep(size_t literal_end, Then then, Node* to, uint16_t field = LayoutEdge::kNoField) {
    const std::string_view literal = text_.substr(literal_begin_, literal_end - literal_begin_);
    steps_.push_back({std::exchange(state_, to),
                      to,
                      literal,
                      then,
                      field,
                      std::exchange(actions_, {}),
                      {},
                      std::exchange(named_, nullptr)});
    return literal.size() <= kMaxLiteralBytes;
  }

  bool PassScalar(const JsonToken& token, Node& to, uint16_t field) {
    const bool word = token.type != Type::kString && token.type != Type::kNumber;
    const bool fits =
        EndStep(shift_ + (word ? token.end : token.begin), ThenFor(token.type), &to, field);
    literal_begin_ = shift_ + token.end + (token.type == Type::kString ? 1 : 0);
    return fits;
  }

  bool Visit(uint32_t index, Node& node, size_t depth) {
    const JsonToken& token = reader_.tokens()[index];
    uint16_t field = LayoutEdge::kNoField;
    for (const Node::Match& match : node.matches) {
      if (!IsWhole(match)) {
        if (depth > 0 && OnRoute(match)) Act(Action::Type::kForget, match.field, token.begin);
      } else if (!OnRoute(match) || std::exchange(field, match.field) != LayoutEdge::kNoField) {
        return false;
      }
    }
    if (!token.is_container()) return PassScalar(token, node, field);
    if (field != LayoutEdge::kNoField) Act(Action::Type::kOpen, field, token.begin);
    if (depth == kMaxDepth || !VisitContents(index, node, depth + 1)) return false;
    if (field != LayoutEdge::kNoField) Act(Action::Type::kClose, field, token.end);
    // An empty container ends a literal as a word does. Else each member that can follow it would
    // be an edge of every state before it.
    const bool is_empty = token.next == index + 1 && depth > 0;
    return !is_empty || PassScalar(token, node, LayoutEdge::kNoField);
  }

  bool VisitContents(uint32_t container, Node& node, size_t depth) {
    const std::span<const JsonToken> tokens = reader_.tokens();
    size_t position = 0;
    for (uint32_t at = container + 1; at < tokens[container].next; at = tokens[at].next) {
      Node* const child = tokens[container].type == Type::kArray ? Element(node, position++)
                                                                 : Member(node, tokens[at++]);
      if (child == nullptr || !Visit(at, *child, depth)) return false;
    }
    return true;
  }

  bool Add(Step& step) {
    std::vector<LayoutEdge>& siblings = step.from->edges;
    if (std::any_of(siblings.begin(), siblings.end(), [&](const LayoutEdge& edge) {
          return edge.then == step.then && Spells(edge, step.literal);
        })) {
      return true;
    }
    if (siblings.size() == kMaxEdgesOfState || layouts_.edge_count_ == kMaxEdges) {
      overfull_ = step.named;
      return false;
    }
    ++layouts_.edge_count_;
    siblings.push_back(EdgeFor(step));
    if (step.from->entry == nullptr) step.from->entry = &layouts_.entries_.emplace_back();
    *step.from->entry = LinkState(siblings);
    return true;
  }

  LayoutEdge EdgeFor(Step& step) {
    LayoutEdge edge;
    const size_t head_length = step.literal.copy(edge.head.data(), edge.head.size());
    edge.head_length = static_cast<uint8_t>(head_length);
    edge.head_bits = static_cast<uint32_t>((uint64_t{1} << head_length) - 1);
    edge.field = step.field;
    edge.then = step.then;
    if (step.to != nullptr) edge.next_state = step.to->entry;
    if (const std::string_view tail = step.literal.substr(head_length);
        !tail.empty() || !step.actions.empty() || !step.needed_names.empty()) {
      edge.rest = &layouts_.rests_.emplace_back(
          LayoutEdge::Rest{std::string(tail).append(LayoutEdge::kHeadBytes, '\0'), tail.size(),
                           std::move(step.actions), std::move(step.needed_names)});
    }
    return edge;
  }

  Layouts& layouts_;
  const JsonReader& reader_;
  const std::string_view text_;
  const size_t shift_;  // from the reader's positions to those of text_
  Arena names_;
  std::vector<Step> steps_;
  const Node* overfull_ = nullptr;
  // The step under way.
  Node* state_ = nullptr;
  size_t literal_begin_ = 0;
  std::vector<Action> actions_;
  const Node* named_ = nullptr;
  bool has_new_name_ = false;
};

Layouts::Layouts(std::span<const FieldPath> fields) : fields_(fields), routes_(fields.size()) {}
Layouts::~Layouts() = default;

Layouts::Node& Layouts::NewNode(size_t path_hash) {
  Node& node = *nodes_.emplace_back(std::make_unique<Node>());
  node.path_hash = path_hash;
  node.names_vary = std::find(varying_.begin(), varying_.end(), path_hash) != varying_.end();
  return node;
}

const LayoutEdge* Layouts::start(bool on_lines) const {
  const Node* const root = roots_[on_lines ? 1 : 0];
  return root == nullptr ? nullptr : root->entry;
}

void Layouts::NoteRoute(size_t field, Route route) {
  if (routes_[field]) return;
  // The edges so far were learned for the route without dotted names.
  if (route != 0) ForgetEdges();
  routes_[field] = route;
}

bool Layouts::Learn(const JsonReader& reader, std::string_view text, bool on_lines) {
  if (text.size() > kMaxLearnedBytes || fields_.size() >= LayoutEdge::kNoField) return false;
  Node*& root = roots_[on_lines ? 1 : 0];
  if (root == nullptr) {
    const auto too_long = [](const FieldPath& path) {
      return path.segments.size() >= kLongestRoute;
    };
    if (std::any_of(fields_.begin(), fields_.end(), too_long)) return false;
    root = &NewNode(0);
    for (uint32_t field = 0; field < fields_.size(); ++field)
      root->matches.push_back({field, 0, 0});
  }
  Lesson lesson(*this, reader, text);
  if (lesson.Learn(*root)) return true;
  if (lesson.overfull() != nullptr && varying_.size() < kMaxVaryingObjects) {
    varying_.push_back(lesson.overfull()->path_hash);
    ForgetEdges();
  }
  return false;
}

void Layouts::Clear() {
  ForgetEdges();
  varying_.clear();
}

void Layouts::ForgetEdges() {
  nodes_.clear();
  entries_.clear();
  edge_count_ = 0;
  rests_.clear();
  roots_ = {};
}

}  // namespace weir
