#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "aggregators/json_text.h"
#include "engine/common/limits.h"
#include "engine/common/text.h"
#include "engine/config/fields.h"

namespace weir {
namespace {

// `NAME`, `NAME:default` or either with `|function`: what stands between the braces.
struct VariableUse {
  std::string_view name;
  std::optional<std::string_view> fallback;
  std::optional<std::string_view> function;
  size_t size = 0;
};

// The use that `text` starts with, up to its closing brace.
std::optional<VariableUse> ReadVariableUse(std::string_view text) {
  const auto* const name_end = std::ranges::find_if_not(text, [](unsigned char byte) {
    return absl::ascii_isalnum(byte) || byte == '_' || byte == '.';
  });
  VariableUse use{.name = {text.begin(), name_end}};
  if (use.name.empty() || text.find_first_of(":|}", use.name.size()) != use.name.size())
    return std::nullopt;
  use.size = text.find('}');
  if (use.size == std::string_view::npos) return std::nullopt;
  std::string_view rest = text.substr(use.name.size(), use.size - use.name.size());
  if (const size_t bar = rest.rfind('|'); bar != std::string_view::npos) {
    use.function = rest.substr(bar + 1);
    rest = rest.substr(0, bar);
  }
  if (!rest.empty()) use.fallback = rest.substr(1);
  return use;
}

// No message shows the value, which may be a secret.
absl::StatusOr<std::string> VariableText(const VariableUse& use, std::optional<std::string> value) {
  if (value.value_or("").empty() && use.fallback) value = *use.fallback;
  if (!value) {
    return UsageError("the environment variable ", use.name, " is not set; ${", use.name,
                      ":text} gives it a default");
  }
  if (use.function) {
    if (*use.function != "base64decode") {
      return UsageError("after | only base64decode is known, not ", Quoted(*use.function));
    }
    if (!absl::Base64Unescape(std::string(*value), &*value))
      return UsageError(use.name, " is not base64");
  }
  return absl::StrReplaceAll(*value, {{"\n", "\\n"}});
}

}  // namespace

absl::StatusOr<std::string> ExpandVariables(
    std::string_view text, std::string_view name,
    const std::function<std::optional<std::string>(const std::string&)>& variable) {
  std::string expanded;
  // Past the last brace there is nothing to look for.
  const std::string_view tail = text.substr(text.rfind('}') + 1);
  std::string_view rest = text.substr(0, text.size() - tail.size());
  for (size_t start = 0;
       expanded.size() <= kMaxSourceBytes && (start = rest.find("${")) != std::string_view::npos;) {
    expanded.append(rest.substr(0, start));
    rest.remove_prefix(start + 2);
    const bool escaped = rest.starts_with('{');
    const std::optional<VariableUse> use = ReadVariableUse(rest.substr(escaped ? 1 : 0));
    if (!use || (escaped && !rest.substr(use->size + 1).starts_with("}}"))) {
      expanded.append("${");
    } else if (escaped) {
      expanded.append("$").append(rest.substr(0, use->size + 2));
      rest.remove_prefix(use->size + 3);
    } else {
      const absl::StatusOr<std::string> value =
          VariableText(*use, variable(std::string(use->name)));
      if (!value.ok()) {
        return UsageError(name, ":", 1 + std::count(text.data(), rest.data(), '\n'), ": ",
                          value.status().message());
      }
      expanded.append(*value);
      rest.remove_prefix(use->size + 1);
    }
  }
  return expanded.append(rest).append(tail);
}

}  // namespace weir
