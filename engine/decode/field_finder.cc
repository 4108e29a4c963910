#include "engine/decode/field_finder.h"

#include <utility>

namespace weir {
namespace {

// Rules out nearly every other member without comparing their names.
bool MayStartWith(std::string_view name, std::string_view segment) {
  const size_t size = segment.size();
  return name.size() >= size && (size == 0 || name[0] == segment[0]) &&
         (name.size() == size || name[size] == '.');
}

}  // namespace

std::optional<FoundField> FindField(const JsonReader& reader, const FieldPath& path, Arena& scratch,
                                    size_t from, uint32_t token) {
  if (from == path.segments.size()) return FoundField{token};
  const std::span<const JsonToken> tokens = reader.tokens();
  const uint32_t end = tokens[token].next;

  if (tokens[token].type == JsonToken::Type::kArray) {
    size_t index = path.segments[from].index().value_or(SIZE_MAX);
    for (uint32_t element = token + 1; element < end; element = tokens[element].next) {
      if (index-- == 0) return FindField(reader, path, scratch, from + 1, element);
    }
    return std::nullopt;
  }

  const std::string_view segment = path.segments[from].name;
  // One pass for each length of name that occurs, longest first; nearly always there is one.
  for (size_t longest = path.segments.size() - from; longest > 0;) {
    size_t best = 0;
    size_t runner_up = 0;
    uint32_t value = 0;
    for (uint32_t name = token + 1; name < end; name = tokens[name + 1].next) {
      const std::string_view text = tokens[name].escaped ? reader.String(tokens[name], scratch)
                                                         : reader.Spelling(tokens[name]);
      if (!MayStartWith(text, segment)) continue;
      const size_t covered = path.Covered(from, text);
      if (covered == 0 || covered > longest) continue;
      if (covered != best) runner_up = std::max(runner_up, std::min(best, covered));
      if (covered >= best) {
        best = covered;
        value = name + 1;
      }
    }
    if (best == 0) break;
    if (std::optional<FoundField> found = FindField(reader, path, scratch, from + best, value)) {
      found->route |= RouteBits(from, best);
      return found;
    }
    longest = runner_up;
  }
  return std::nullopt;
}

}  // namespace weir
