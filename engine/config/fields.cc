#include "engine/config/fields.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "aggregators/json_text.h"
#include "engine/bloblang/timestamp.h"
#include "engine/common/advice.h"
#include "engine/common/text.h"

namespace weir {
namespace {

constexpr size_t kMostShownMistakes = 50;

struct ConfigPlace {
  std::string_view file;
  size_t line = 0;
  size_t column = 0;
};

ConfigPlace PlaceOf(const YamlNode& node) {
  ConfigPlace place{node.origin};
  for (size_t* const number : {&place.column, &place.line}) {
    const size_t colon = place.file.rfind(':');
    if (!absl::SimpleAtoi(Absl(place.file.substr(colon + 1)), number)) *number = 1;
    place.file = place.file.substr(0, colon);
  }
  return place;
}

// Whether the scalar there is written `|`, so that its lines are those that follow in the file.
bool IsLiteralBlock(std::string_view source, const ConfigPlace& place) {
  for (size_t line = 1; line < place.line; ++line) source.remove_prefix(source.find('\n') + 1);
  return place.column <= source.size() && source[place.column - 1] == '|';
}

}  // namespace

void Mistakes::AddInside(const YamlNode& node, size_t line, std::string_view message) {
  if (found_.size() > kMostShownMistakes) return;
  const ConfigPlace place = PlaceOf(node);
  if (line > 0 && IsLiteralBlock(source_, place)) {
    found_.emplace_back(place.line + line,
                        Concat(place.file, ":", place.line + line, ": ", message));
  } else {
    AddPlaced(node, Concat(node.origin, ": ", message));
  }
}

void Mistakes::AddPlaced(const YamlNode& node, std::string message) {
  found_.emplace_back(PlaceOf(node).line, std::move(message));
}

absl::Status Mistakes::status() const {
  if (found_.empty()) return absl::OkStatus();
  std::vector<std::pair<size_t, std::string>> sorted = found_;
  std::ranges::sort(sorted);
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  if (found_.size() > kMostShownMistakes) sorted.emplace_back(0, "there may be more mistakes");
  return absl::InvalidArgumentError(absl::StrJoin(
      sorted, "\n", [](std::string* out, const auto& mistake) { out->append(mistake.second); }));
}

Fields::Fields(const YamlNode& node, std::string_view owner, Mistakes& mistakes)
    : node_(node),
      absent_{.plain = true, .origin = node.origin},
      owner_(owner),
      mistakes_(mistakes) {
  if (!node.is_map() && !node.is_null())
    mistakes.Add(node, Concat(owner, " takes a map of fields"));
}

Fields::~Fields() {
  for (const YamlMember& member : node_.members) {
    if (std::ranges::find(known_, member.key.text) != known_.end()) continue;
    mistakes_.Add(member.key, Concat("weir has no field ", Quoted(member.key.text), " in ", owner_,
                                     DidYouMean(member.key.text, known_)));
  }
}

const YamlNode* Fields::Find(std::string_view key) {
  known_.emplace_back(key);
  const YamlNode* const value = node_.is_map() ? node_.Find(key) : nullptr;
  return value == nullptr || value->is_null() ? nullptr : value;
}

const YamlNode& Fields::operator[](std::string_view key) {
  const YamlNode* const value = Find(key);
  return value == nullptr ? absent_ : *value;
}

const YamlNode& Fields::Required(std::string_view key) {
  if (Find(key) == nullptr) mistakes_.Add(node_, Concat(owner_, " needs the field ", Quoted(key)));
  return (*this)[key];
}

void Fields::Accept(std::initializer_list<std::string_view> keys) {
  known_.insert(known_.end(), keys.begin(), keys.end());
}

std::string Fields::Text(std::string_view key, std::string_view otherwise) {
  const YamlNode* const value = Find(key);
  return value == nullptr ? std::string(otherwise) : TextOf(*value, mistakes_);
}

bool Fields::Flag(std::string_view key, bool otherwise) {
  static constexpr std::array<std::string_view, 2> kFlags{"false", "true"};
  const YamlNode* const value = Find(key);
  if (value == nullptr) return otherwise;
  return ChoiceOf(*value, absl::AsciiStrToLower(TextOf(*value, mistakes_)), kFlags, mistakes_) == 1;
}

int64_t Fields::Integer(std::string_view key, int64_t otherwise, int64_t least, int64_t most) {
  const YamlNode* const value = Find(key);
  return value == nullptr ? otherwise : IntegerOf(*value, mistakes_, least, most);
}

absl::Duration Fields::Duration(std::string_view key, std::string_view otherwise) {
  const std::string text = Text(key, otherwise);
  const std::optional<int64_t> nanos = text.empty() ? 0 : bloblang::ParseGoDuration(text);
  if (!nanos) Refuse(key, Concat(Quoted(text), " is not a duration such as 500ms, 30s or 1h30m"));
  return absl::Nanoseconds(nanos.value_or(0));
}

size_t Fields::Choice(std::string_view key, std::span<const std::string_view> choices,
                      std::optional<size_t> otherwise) {
  const YamlNode& value = otherwise ? (*this)[key] : Required(key);
  if (value.is_null()) return otherwise.value_or(0);
  return ChoiceOf(value, TextOf(value, mistakes_), choices, mistakes_);
}

void Fields::Refuse(std::string_view key, std::string_view message) {
  mistakes_.Add((*this)[key], Concat(key, ": ", message));
}

std::string TextOf(const YamlNode& node, Mistakes& mistakes) {
  if (!node.is_scalar()) mistakes.Add(node, "expected text; put it in quotes");
  return node.is_null() ? "" : node.text;
}

int64_t IntegerOf(const YamlNode& node, Mistakes& mistakes, int64_t least, int64_t most) {
  std::string digits = node.text;
  std::erase(digits, '_');
  int64_t value = 0;
  if (absl::SimpleAtoi(digits, &value) && value >= least && value <= most) return value;
  mistakes.Add(node,
               Concat("expected a whole number", least > INT32_MIN ? Concat(" from ", least) : "",
                      most < INT32_MAX ? Concat(" to ", most) : ""));
  return std::clamp<int64_t>(0, least, most);
}

std::span<const YamlNode> ItemsOf(const YamlNode& node, Mistakes& mistakes) {
  if (!node.is_list() && !node.is_null()) mistakes.Add(node, "expected a list");
  return node.items;
}

size_t ChoiceOf(const YamlNode& node, std::string_view text,
                std::span<const std::string_view> choices, Mistakes& mistakes) {
  const auto found = std::ranges::find(choices, text);
  if (found != choices.end()) return static_cast<size_t>(found - choices.begin());
  const std::vector<std::string> names(choices.begin(), choices.end());
  mistakes.Add(node, NotOneOf(text, names));
  return 0;
}

}  // namespace weir
