#include "engine/decode/envelope.h"

#include "engine/common/limits.h"
#include "engine/decode/json_reader.h"

namespace weir {

void Envelope::Reset() {
  text_.Clear();
  string_begin_ = string_end_ = 0;
  had_records_ = false;
}

Envelope::Step Envelope::Add(char byte) {
  text_.Append(byte);
  if (in_string_) {
    in_string_ = in_escape_ || byte != '"';
    in_escape_ = !in_escape_ && byte == '\\';
    string_end_ = text_.size();
    return byte == '\n' ? Step::kBroken : Step::kInside;
  }
  if (byte == '{' || byte == '[') return Open(byte == '[');
  if (levels_.empty()) return Step::kBroken;
  Level& level = levels_.back();
  if (byte == '"') {
    in_string_ = true;
    string_begin_ = text_.size() - 1;
  } else if (byte == ':' && !level.is_array) {
    EnterMember(level);
  } else if (byte == ',' && level.is_array) {
    ++level.position;
    EnterElement(level);
  } else if (byte == '}' || byte == ']') {
    levels_.pop_back();
    if (levels_.empty()) return Step::kEnds;
  }
  return Step::kInside;
}

Envelope::Step Envelope::Open(bool is_array) {
  const size_t segments = levels_.empty() ? 0 : levels_.back().child_segments;
  if (is_array && segments == records_.segments.size()) {
    text_.Append(']');
    had_records_ = true;
    return Step::kOpensRecords;
  }
  if (levels_.size() == kMaxNesting) return Step::kBroken;
  levels_.push_back({is_array, segments < records_.segments.size() ? segments : kOffPath});
  if (is_array) EnterElement(levels_.back());
  return Step::kInside;
}

void Envelope::EnterElement(Level& array) const {
  const bool on_path =
      array.segments != kOffPath && records_.segments[array.segments].index() == array.position;
  array.child_segments = on_path ? array.segments + 1 : kOffPath;
}

void Envelope::EnterMember(Level& object) const {
  object.child_segments = kOffPath;
  if (object.segments == kOffPath || string_end_ == 0) return;
  const std::string_view spelled = text().substr(string_begin_, string_end_ - string_begin_);
  std::string_view name = spelled.substr(1, spelled.size() - 2);
  Arena scratch;
  if (name.find('\\') != std::string_view::npos) {
    JsonReader reader;
    if (reader.Read(spelled) != JsonFault::kNone) return;
    name = reader.String(reader.tokens()[0], scratch);
  }
  if (const size_t covered = records_.Covered(object.segments, name); covered > 0) {
    object.child_segments = object.segments + covered;
  }
}

}  // namespace weir
