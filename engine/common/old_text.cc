#include "engine/common/old_text.h"

#include <algorithm>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir {

absl::StatusOr<std::string_view> OldText::Read(std::string_view path, uint64_t size,
                                               OutputFormat format, ReadAt read) {
  constexpr uint64_t kLongestHeader = uint64_t{1} << 20;
  if (size == 0 || format == OutputFormat::kPartials) return "";
  if (format == OutputFormat::kJson) {
    return UsageError("a stream appends to ", path,
                      ", and a JSON array cannot follow what it holds; use --format ndjson");
  }
  if (format == OutputFormat::kCsv) {
    WEIR_ASSIGN_OR_RETURN(const std::string head, read(0, std::min(size, kLongestHeader)));
    header_ = head.substr(0, head.find('\n') + 1);
  }
  WEIR_ASSIGN_OR_RETURN(const std::string last, read(size - 1, 1));
  return last.ends_with('\n') ? "" : "\n";
}

std::string_view OldText::WithoutItsHeader(std::string_view text) {
  if (text.empty()) return text;
  if (text.starts_with(header_)) text.remove_prefix(header_.size());
  header_.clear();
  return text;
}

}  // namespace weir
