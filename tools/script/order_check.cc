#include "tools/script/order_check.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "aggregators/json_text.h"
#include "engine/common/text.h"

namespace weir::cli {

// The value that the engine groups this cell by.
Value OrderCheck::AsKey(const Value& cell, NumberStyle style) {
  if (cell.kind() != Kind::kString && cell.kind() != Kind::kNumberText) return cell;
  if (std::find(spec_.nulls.begin(), spec_.nulls.end(), cell.text()) != spec_.nulls.end()) {
    return Value::Null();
  }
  if (cell.kind() == Kind::kNumberText) return JsonNumber(cell.text(), arena_);
  return spec_.text_as_numbers ? NumberIfSpelled(cell, style, arena_) : cell;
}

// Makes the previous key outlive its batch.
void OrderCheck::Keep() {
  std::vector<std::string> texts(previous_.size());
  for (size_t at = 0; at < previous_.size(); ++at) {
    if (!previous_[at].has_text()) continue;
    texts[at] = previous_[at].text();
    previous_[at] = Value::Text(previous_[at].kind(), texts[at]);
  }
  kept_texts_ = std::move(texts);
  arena_.Clear();
}

absl::Status OrderCheck::Disorder(uint64_t line) const {
  const auto spelled = [](const std::vector<Value>& key) {
    return absl::StrJoin(key, ", ",
                         [](std::string* out, const Value& value) { *out += Quoted(value); });
  };
  return absl::FailedPreconditionError(
      Concat(table_name_, ": line ", line, ": presorted is true, but the key ", spelled(key_),
             " comes after ", spelled(previous_),
             spec_.text_as_numbers ? "" : " (cells compare as text until convertnumbers has run)"));
}

absl::StatusOr<std::optional<uint64_t>> OrderCheck::LastNewGroup(const EventReader::Batch& batch) {
  std::optional<uint64_t> offset;
  for (size_t row = 0; row < batch.events.size(); ++row) {
    int order = 0;
    for (size_t at = 0; at < key_.size(); ++at) {
      key_[at] = AsKey(batch.events.columns()[at][row], batch.format.number_style);
      if (order == 0 && !previous_.empty()) order = Compare(key_[at], previous_[at]);
    }
    const uint32_t begin = batch.events.extents()[row].begin;
    if (order < 0) return Disorder(batch.LineAt(begin));
    if (order > 0) offset = batch.offset + begin;
    if (order > 0 || previous_.empty()) previous_ = key_;
  }
  Keep();
  return offset;
}

}  // namespace weir::cli
