// JsonDocument's tokens as values.

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "aggregators/json_text.h"
#include "aggregators/number.h"
#include "engine/decode/json_reader.h"
#include "engine/decode/json_scalars.h"

namespace weir {
namespace {

using Type = JsonToken::Type;

void AppendCanonical(const JsonDocument& document, uint32_t index, Arena& arena, ByteBuffer& out);

void AppendMembers(const JsonDocument& document, uint32_t object, Arena& arena, ByteBuffer& out) {
  const std::span<const JsonToken> tokens = document.tokens();
  absl::InlinedVector<std::pair<std::string_view, uint32_t>, 8> members;
  for (uint32_t name = object + 1; name < tokens[object].next; name = tokens[name + 1].next) {
    members.emplace_back(document.String(tokens[name], arena), name + 1);
  }
  std::sort(members.begin(), members.end());
  for (size_t at = 0; at < members.size(); ++at) {
    const bool last = at + 1 == members.size();
    if (!last && members[at + 1].first == members[at].first) continue;
    AppendJsonString(members[at].first, out);
    out.Append(':');
    AppendCanonical(document, members[at].second, arena, out);
    if (!last) out.Append(',');
  }
}

void AppendCanonical(const JsonDocument& document, uint32_t index, Arena& arena, ByteBuffer& out) {
  const std::span<const JsonToken> tokens = document.tokens();
  const JsonToken& token = tokens[index];
  if (token.type == Type::kObject) {
    out.Append('{');
    AppendMembers(document, index, arena, out);
    out.Append('}');
  } else if (token.type == Type::kArray) {
    out.Append('[');
    for (uint32_t element = index + 1; element < token.next; element = tokens[element].next) {
      if (element > index + 1) out.Append(',');
      AppendCanonical(document, element, arena, out);
    }
    out.Append(']');
  } else if (token.type == Type::kNumber) {
    AppendJson(JsonNumber(document.Spelling(token), arena), out);
  } else {
    AppendJson(document.Cell(index, arena), out);
  }
}

}  // namespace

std::string_view JsonDocument::String(const JsonToken& token, Arena& arena) const {
  return token.escaped ? Unescape(Spelling(token), arena) : Spelling(token);
}

Value JsonDocument::Cell(uint32_t token, Arena& arena, Containers containers) const {
  const JsonToken& found = tokens_[token];
  switch (found.type) {
    case Type::kString:
      return Value::String(String(found, arena));
    case Type::kNumber:
      return Value::Text(Kind::kNumberText, Spelling(found));
    case Type::kTrue:
    case Type::kFalse:
      return Value::Bool(found.type == Type::kTrue);
    case Type::kNull:
      return Value::Null();
    default:
      if (containers == Containers::kAsSpelled) return Value::Text(Kind::kJson, Spelling(found));
      ByteBuffer out;
      out.Reserve(found.end - found.begin);
      AppendCanonical(*this, token, arena, out);
      return Value::Text(Kind::kJson, arena.Copy(out.view()));
  }
}

}  // namespace weir
