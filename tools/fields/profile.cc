#include "tools/fields/profile.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "aggregators/json_text.h"
#include "engine/common/text.h"
#include "engine/decode/field_path.h"
#include "engine/decode/json_scalars.h"

namespace weir::fields {
namespace {

using TokenType = JsonToken::Type;

constexpr size_t kExampleBytes = 36;
// A number is taken for a time only between the years 2000 and 2100.
constexpr Millis kEarliestEpoch = 946'684'800'000;
constexpr Millis kLatestEpoch = 4'102'444'800'000;

bool NamedLikeTime(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(Absl(name));
  const auto has = [&](const char* word) { return absl::StrContains(lower, word); };
  return has("time") || has("date") || has("stamp") || has("epoch") || lower == "t" ||
         lower == "ts" || lower.ends_with("_ts") || lower.ends_with("_at") || name.ends_with("At");
}

Type NumberType(const Value& number) {
  return number.kind() == Kind::kDouble ? Type::kNumber : Type::kInteger;
}

bool SaysLittle(std::string_view example) {
  return example.empty() || example == R"("")" || example == "[]";
}

}  // namespace

std::string PathSegment(std::string_view name, bool quote_dots) {
  const bool plain =
      !name.empty() && Trimmed(name) == name && !name.starts_with('-') &&
      name.find_first_of(quote_dots ? "\",()=." : "\",()=") == std::string_view::npos;
  return FieldPath{{{std::string(name), !plain}}}.ToString();
}

std::string Field::TypeNames() const {
  auto shown = counts;
  if (count(Type::kNumber) > 0) {
    shown[static_cast<size_t>(Type::kNumber)] +=
        std::exchange(shown[static_cast<size_t>(Type::kInteger)], 0);
  }
  std::vector<const char*> names;
  while (true) {
    const auto commonest = std::max_element(shown.begin(), shown.end());
    if (std::exchange(*commonest, 0) == 0) break;
    names.push_back(kTypeNames[static_cast<size_t>(commonest - shown.begin())]);
  }
  return names.empty() ? "null" : absl::StrJoin(names, ", ");
}

Profile::Profile(size_t most_fields)
    : most_fields_(most_fields), times_(*TimeReader::Make("", absl::UTCTimeZone())) {}

Profile::Node* Profile::Child(Node& parent, std::string_view name) {
  if (const auto known = parent.by_name.find(Absl(name)); known != parent.by_name.end()) {
    return known->second;
  }
  if (nodes_.size() > most_fields_) {
    overflowed_ = true;
    return nullptr;
  }
  Node& child = nodes_.emplace_back();
  child.parent = &parent;
  child.field.name = name;
  child.field.depth = parent.field.depth + 1;
  child.named_like_time = NamedLikeTime(name);
  parent.children.push_back(&child);
  return parent.by_name[Absl(name)] = &child;
}

bool Profile::NoteTime(Field& field, const Value& value, bool epoch) {
  Millis time = TimeReader::kNoTime;
  times_.Read(&value, 1, &time);
  if (time == TimeReader::kNoTime || (epoch && (time < kEarliestEpoch || time > kLatestEpoch))) {
    return false;
  }
  field.earliest = std::min(field.earliest, time);
  field.latest = std::max(field.latest, time);
  return true;
}

void Profile::AddValue(Node& node, const Value& value, Type type) {
  Field& field = node.field;
  const bool number = type == Type::kInteger || type == Type::kNumber;
  const bool stamp = type == Type::kText && !value.text().empty() && IsDigit(value.text()[0]) &&
                     value.text().find_first_of("-/") != std::string_view::npos;
  if ((stamp || (node.named_like_time && (number || type == Type::kText))) &&
      NoteTime(field, value, /*epoch=*/!stamp)) {
    type = Type::kTime;
  }
  ++field.counts[static_cast<size_t>(type)];
  ++field.filled;
  ApproxDistinct().Add(node.values, {value, value, 1, sketches_});
  if (SaysLittle(field.example)) field.example = Quoted(value, kExampleBytes);
}

void Profile::AddMembers(Node& node, const JsonDocument& document, uint32_t object) {
  const std::span<const JsonToken> tokens = document.tokens();
  absl::InlinedVector<std::pair<Node*, uint32_t>, 16> members;
  Node** usual = &node.usual_first;
  for (uint32_t name = object + 1; name < tokens[object].next; name = tokens[name + 1].next) {
    const std::string_view text = document.String(tokens[name], scratch_);
    if (*usual == nullptr || (*usual)->field.name != text) *usual = Child(node, text);
    if (Node* const child = *usual) {
      child->token = name + 1;
      members.emplace_back(child, name + 1);
      usual = &child->usual_next;
    }
  }
  for (const auto& [child, token] : members) {
    if (child->token == token) AddToken(*child, document, token);  // the last of repeated members
  }
}

void Profile::AddToken(Node& node, const JsonDocument& document, uint32_t token) {
  const JsonToken& found = document.tokens()[token];
  switch (found.type) {
    case TokenType::kNull:
      return;
    case TokenType::kObject:
      AddValue(node, Value::Text(Kind::kJson, document.Spelling(found)), Type::kObject);
      return AddMembers(node, document, token);
    case TokenType::kArray:
      AddValue(node, Value::Text(Kind::kJson, document.Spelling(found)), Type::kArray);
      if (found.next == token + 1 || !document.tokens()[token + 1].is_container()) return;
      if (Node* const first = Child(node, "0")) AddToken(*first, document, token + 1);
      return;
    case TokenType::kNumber: {
      const Value number = JsonNumber(document.Spelling(found), scratch_);
      return AddValue(node, number, NumberType(number));
    }
    default:
      AddValue(node, document.Cell(token, scratch_),
               found.type == TokenType::kString ? Type::kText : Type::kBoolean);
  }
}

void Profile::AddJson(const JsonDocument& document, uint32_t token) {
  ++events_;
  AddMembers(nodes_.front(), document, token);
  scratch_.Clear();
}

void Profile::AddCsv(const Format& format, const Events& events) {
  events_ += events.size();
  const std::vector<std::string>& header = format.header;
  std::vector<Node*> columns;
  for (const std::string& name : header) {
    columns.push_back(Child(nodes_.front(), Trimmed(name)));
    if (columns.back() != nullptr)
      columns.back()->token = static_cast<uint32_t>(columns.size() - 1);
  }
  for (size_t column = 0; column < header.size(); ++column) {
    Node* const node = columns[column];
    if (node == nullptr || node->token != column) continue;
    for (const Value& cell : std::span(events.columns()[column], events.size())) {
      if (cell.is_null()) continue;
      Value number;
      const bool text =
          ReadNumber(cell.text(), format.number_style, scratch_, number) != NumberReading::kNumber;
      AddValue(*node, cell, text ? Type::kText : NumberType(number));
    }
    scratch_.Clear();
  }
}

void Profile::MergeNode(Node& into, const Node& from) {
  Field& field = into.field;
  for (size_t type = 0; type < field.counts.size(); ++type) {
    field.counts[type] += from.field.counts[type];
  }
  field.filled += from.field.filled;
  field.earliest = std::min(field.earliest, from.field.earliest);
  field.latest = std::max(field.latest, from.field.latest);
  if (SaysLittle(field.example) && !from.field.example.empty()) field.example = from.field.example;
  ApproxDistinct().Merge(into.values, from.values, sketches_);
}

void Profile::Merge(const Profile& later) {
  events_ += later.events_;
  overflowed_ = overflowed_ || later.overflowed_;
  // By first appearance, so that the same fields are listed if there are too many.
  absl::flat_hash_map<const Node*, Node*> ours{{&later.nodes_.front(), &nodes_.front()}};
  for (const Node& node : later.nodes_) {
    const auto parent = ours.find(node.parent);
    if (parent == ours.end()) continue;
    if (Node* const same = Child(*parent->second, node.field.name)) {
      MergeNode(*same, node);
      ours.emplace(&node, same);
    }
  }
}

void Profile::List(const Node& parent, const std::string& prefix,
                   std::vector<Field>& fields) const {
  for (const Node* node : parent.children) {
    Field field = node->field;
    const std::string_view name = field.name;
    const std::string_view head = name.substr(0, name.find('.'));
    field.path = prefix + PathSegment(name, head != name && parent.by_name.contains(Absl(head)));
    const auto estimate = ApproxDistinct().Finish(node->values, scratch_).as_int();
    field.distinct = std::min(static_cast<uint64_t>(estimate), field.filled);
    if (node->children.empty() || field.count(Type::kObject) < field.filled)
      fields.push_back(field);
    List(*node, field.path + ".", fields);
  }
}

std::vector<Field> Profile::Fields() const {
  std::vector<Field> fields;
  List(nodes_.front(), "", fields);
  return fields;
}

}  // namespace weir::fields
