#include "engine/decode/field_path.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "engine/common/advice.h"
#include "engine/common/limits.h"
#include "engine/common/text.h"

namespace weir {

std::optional<size_t> FieldPath::Segment::index() const {
  size_t position = 0;
  const char* const end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data(), end, position);
  return error == std::errc() && stop == end ? std::optional(position) : std::nullopt;
}

absl::StatusOr<FieldPath> FieldPath::Parse(std::string_view text) {
  const auto mistake = [&](const char* what, size_t at) {
    return absl::InvalidArgumentError(Concat(what, PointAt(text, at)));
  };
  if (text.empty()) return absl::InvalidArgumentError("a field name is empty");
  FieldPath path;
  for (size_t at = 0; at <= text.size(); ++at) {
    if (path.segments.size() == kMaxNesting) return mistake("the path is too deep", at);
    Segment& segment = path.segments.emplace_back();
    if (at < text.size() && text[at] == '"') {
      const size_t opening = at++;
      for (; at < text.size() && text[at] != '"'; ++at) {
        if (text[at] == '\\' && at + 1 < text.size()) ++at;
        segment.name.push_back(text[at]);
      }
      if (at++ == text.size()) return mistake("this quote is never closed", opening);
      if (at < text.size() && text[at] != '.') return mistake("expected a dot", at);
      segment.quoted = true;
    } else {
      const size_t end = std::min(text.find('.', at), text.size());
      segment.name = text.substr(at, end - at);
      at = end;
    }
  }
  return path;
}

std::string FieldPath::Joined() const {
  return absl::StrJoin(segments, ".",
                       [](std::string* out, const Segment& segment) { out->append(segment.name); });
}

std::string FieldPath::ToString() const {
  return absl::StrJoin(segments, ".", [](std::string* out, const Segment& segment) {
    if (!segment.quoted) return absl::StrAppend(out, segment.name);
    absl::StrAppend(out, "\"", absl::StrReplaceAll(segment.name, {{"\\", "\\\\"}, {"\"", "\\\""}}),
                    "\"");
  });
}

size_t FieldPath::Covered(size_t from, std::string_view name) const {
  for (size_t at = from; at < segments.size(); ++at) {
    const Segment& segment = segments[at];
    if (!name.starts_with(segment.name) || (segment.quoted && at > from)) return 0;
    name.remove_prefix(segment.name.size());
    if (name.empty()) return at + 1 - from;
    if (segment.quoted || name[0] != '.') return 0;
    name.remove_prefix(1);
  }
  return 0;
}

}  // namespace weir
