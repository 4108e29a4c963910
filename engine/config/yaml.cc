#include "engine/config/yaml.h"

#include <yaml.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "aggregators/json_text.h"
#include "engine/common/advice.h"
#include "engine/common/limits.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/decode/json_reader.h"
#include "engine/decode/json_scalars.h"

namespace weir {
namespace {

std::string TextOf(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

struct Extent {
  size_t bytes = 0;
  size_t depth = 0;
};

// About the shortest text that spells `node` without aliases, and how deep that nests.
Extent Measure(const YamlNode& node) {
  Extent whole = {node.text.size() + 2, node.is_scalar() ? 0U : 1U};
  const auto add = [&whole](const YamlNode& child) {
    const Extent part = Measure(child);
    whole = {whole.bytes + part.bytes, std::max(whole.depth, part.depth + 1)};
  };
  for (const YamlNode& item : node.items) add(item);
  for (const YamlMember& member : node.members) {
    add(member.key);
    add(member.value);
  }
  return whole;
}

bool IsMergeKey(const YamlNode& key) { return key.plain && key.text == "<<"; }

// Refuses repeated keys, and replaces `<<` by those of its members that the map lacks.
absl::Status SettleKeys(YamlNode& map) {
  std::set<std::string> seen;
  for (const YamlMember& member : map.members) {
    if (!member.key.is_scalar()) return member.key.Error("a key must be text");
    if (!seen.insert(member.key.text).second) {
      return member.key.Error(Concat("the key ", Quoted(member.key.text), " is repeated"));
    }
  }
  for (YamlMember& member : std::exchange(map.members, {})) {
    if (!IsMergeKey(member.key)) {
      map.members.push_back(std::move(member));
      continue;
    }
    YamlNode& value = member.value;
    for (YamlNode& base : value.is_list() ? std::span(value.items) : std::span(&value, 1)) {
      if (!base.is_map()) return base.Error("<< takes a mapping, or a list of them");
      for (YamlMember& inherited : base.members) {
        if (seen.insert(inherited.key.text).second) map.members.push_back(std::move(inherited));
      }
    }
  }
  return absl::OkStatus();
}

// JSON spells a character past U+FFFF as two escapes, which YAML refuses.
std::string WithoutSurrogateEscapes(std::string_view text) {
  Arena arena;
  const auto at_surrogate = [&text](size_t at) {
    const std::string_view start = text.substr(at, 4);
    return (start.starts_with("\\ud") || start.starts_with("\\uD")) && start.back() >= '8';
  };
  if (text.find("\\u") == text.npos || JsonReader().Read(arena.Copy(text)) != JsonFault::kNone) {
    return std::string(text);
  }
  std::string plain;
  while (!text.empty()) {
    size_t run = 0;
    while (at_surrogate(run)) run += 6;
    const std::string_view next = text.substr(0, run > 0 ? run : (text[0] == '\\' ? 2 : 1));
    plain += run > 0 ? Unescape(arena.Copy(next), arena) : next;
    text.remove_prefix(next.size());
  }
  return plain;
}

// Builds the tree from libyaml's events, so that limits hold before memory is spent.
class TreeReader {
 public:
  TreeReader(std::string_view text, std::string_view name) : text_(text), name_(name) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(
        &parser_, reinterpret_cast<const unsigned char*>(text.empty() ? "" : text.data()),
        text.size());
  }
  TreeReader(const TreeReader&) = delete;
  TreeReader& operator=(const TreeReader&) = delete;
  ~TreeReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  absl::StatusOr<YamlNode> ReadDocument() {
    YamlNode root = {.plain = true, .origin = Origin({})};
    do {
      WEIR_RETURN_IF_ERROR(Advance());
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      WEIR_RETURN_IF_ERROR(Advance());
      WEIR_ASSIGN_OR_RETURN(YamlNode document, ReadNode(0));
      if (document.is_null()) continue;
      if (!root.is_null()) return document.Error("a second document; only one is read");
      root = std::move(document);
    } while (event_.type != YAML_STREAM_END_EVENT);
    return root;
  }

 private:
  std::string Origin(const yaml_mark_t& mark) const {
    return Concat(name_, ":", mark.line + 1, ":", mark.column + 1);
  }

  // Bytes that are not text are found ahead of the scanner, and have only an offset.
  yaml_mark_t ProblemMark() const {
    if (parser_.error != YAML_READER_ERROR) return parser_.problem_mark;
    const std::string_view before = text_.substr(0, parser_.problem_offset);
    return {.line = static_cast<size_t>(std::count(before.begin(), before.end(), '\n')),
            .column = before.size() - (before.rfind('\n') + 1)};
  }

  absl::Status Advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) return absl::OkStatus();
    const std::string_view problem = parser_.problem == nullptr ? "out of memory" : parser_.problem;
    if (problem.ends_with("cannot start any token")) {
      return UsageError(Origin(ProblemMark()), ": indent with spaces, not tabs, ",
                        "and put quotes around text that starts with %, @ or `");
    }
    const std::string context =
        parser_.context == nullptr
            ? ""
            : Concat(" ", parser_.context, " from line ", parser_.context_mark.line + 1);
    return UsageError(Origin(ProblemMark()), ": ", problem, context);
  }

  // Reads the node that starts at the current event, inside `depth` collections.
  absl::StatusOr<YamlNode> ReadNode(size_t depth) {
    YamlNode node = {.origin = Origin(event_.start_mark)};
    std::string anchor;
    if (event_.type == YAML_ALIAS_EVENT) return Expand(node, depth);
    if (event_.type == YAML_SCALAR_EVENT) {
      WEIR_RETURN_IF_ERROR(ReadScalar(node));
      anchor = TextOf(event_.data.scalar.anchor);
    } else {
      const bool map = event_.type == YAML_MAPPING_START_EVENT;
      node.type = map ? YamlNode::Type::kMap : YamlNode::Type::kList;
      anchor = TextOf(map ? event_.data.mapping_start.anchor : event_.data.sequence_start.anchor);
      WEIR_RETURN_IF_ERROR(ReadChildren(node, depth + 1));
    }
    if (!anchor.empty()) {
      WEIR_RETURN_IF_ERROR(Spend(kept_bytes_, Measure(node).bytes, node));
      anchors_[anchor] = node;
    }
    return node;
  }

  absl::Status ReadScalar(YamlNode& node) const {
    const auto& scalar = event_.data.scalar;
    const std::string tag = TextOf(scalar.tag);
    // Dropping the tag would turn the condition `!ok` into nothing.
    if (tag.starts_with('!')) return node.Error("text that starts with ! needs quotes");
    node.text.assign(reinterpret_cast<const char*>(scalar.value), scalar.length);
    node.plain = scalar.style == YAML_PLAIN_SCALAR_STYLE && tag != YAML_STR_TAG;
    return absl::OkStatus();
  }

  absl::Status ReadChildren(YamlNode& node, size_t depth) {
    WEIR_RETURN_IF_ERROR(CheckDepth(depth, node));
    while (true) {
      WEIR_RETURN_IF_ERROR(Advance());
      if (event_.type == YAML_SEQUENCE_END_EVENT) return absl::OkStatus();
      if (event_.type == YAML_MAPPING_END_EVENT) return SettleKeys(node);
      WEIR_ASSIGN_OR_RETURN(YamlNode child, ReadNode(depth));
      if (node.is_list()) {
        node.items.push_back(std::move(child));
        continue;
      }
      WEIR_RETURN_IF_ERROR(Advance());
      WEIR_ASSIGN_OR_RETURN(YamlNode value, ReadNode(depth));
      node.members.push_back({std::move(child), std::move(value)});
    }
  }

  absl::StatusOr<YamlNode> Expand(const YamlNode& alias, size_t depth) {
    const std::string anchor = TextOf(event_.data.alias.anchor);
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      return alias.Error(Concat("no anchor ", Quoted(anchor), " is complete at this point"));
    }
    const Extent extent = Measure(found->second);
    WEIR_RETURN_IF_ERROR(CheckDepth(depth + extent.depth, alias));
    WEIR_RETURN_IF_ERROR(Spend(expanded_bytes_, extent.bytes, alias));
    return found->second;
  }

  static absl::Status CheckDepth(size_t depth, const YamlNode& at) {
    if (depth <= kMaxSourceDepth) return absl::OkStatus();
    return at.Error(Concat("nested deeper than ", kMaxSourceDepth));
  }

  static absl::Status Spend(size_t& spent, size_t bytes, const YamlNode& at) {
    spent += bytes;
    if (spent <= kMaxSourceBytes) return absl::OkStatus();
    return at.Error(Concat("anchors and aliases expand to over ", kMaxSourceBytes >> 20, " MiB"));
  }

  std::string_view text_;
  std::string_view name_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, YamlNode> anchors_;
  size_t kept_bytes_ = 0;
  size_t expanded_bytes_ = 0;
};

}  // namespace

bool YamlNode::is_null() const {
  return plain &&
         (text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL");
}

const YamlNode* YamlNode::Find(std::string_view key) const {
  for (const YamlMember& member : members) {
    if (member.key.text == key) return &member.value;
  }
  return nullptr;
}

absl::Status YamlNode::Error(std::string_view message) const {
  return UsageError(origin, ": ", message);
}

absl::Status YamlNode::CheckKeys(std::span<const std::string> known) const {
  if (!is_map()) return Error("expected a mapping of keys to values");
  for (const YamlMember& member : members) {
    const std::string& key = member.key.text;
    if (std::find(known.begin(), known.end(), key) == known.end()) {
      return member.key.Error(Concat("unknown key ", Quoted(key), DidYouMean(key, known)));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> YamlNode::AsText(std::string_view what) const {
  if (is_null()) return Error(Concat(what, " has no value", text.empty() ? "" : "; use quotes"));
  if (is_scalar()) return text;
  return Error(Concat(what, " takes text, not a ", is_list() ? "list" : "mapping"));
}

absl::StatusOr<YamlNode> ParseYaml(std::string_view text, std::string_view name) {
  if (text.size() > kMaxSourceBytes) {
    return UsageError(name, ":1:1: larger than ", kMaxSourceBytes >> 20, " MiB");
  }
  return TreeReader(WithoutSurrogateEscapes(text), name).ReadDocument();
}

}  // namespace weir
