#include "engine/bloblang/regex.h"

#include <re2/re2.h>

#include <array>
#include <charconv>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/strings/ascii.h"
#include "engine/bloblang/builtins.h"
#include "engine/bloblang/json.h"
#include "engine/common/text.h"

namespace weir::bloblang {
namespace {

constexpr size_t kMostKeptPatterns = 512;

// Successive matches as Go finds them: an empty match right after another does not count.
class Matches {
 public:
  explicit Matches(const Call& call, bool with_groups = true)
      : regex_(ThreadRegex(call.text(0))),
        text_(call.self.text()),
        groups_(with_groups ? static_cast<size_t>(regex_.NumberOfCapturingGroups()) + 1 : 1) {}

  bool Next() {
    while (from_ <= text_.size() &&
           regex_.Match({text_.data(), text_.size()}, from_, text_.size(), RE2::UNANCHORED,
                        groups_.data(), static_cast<int>(groups_.size()))) {
      const bool adjoins = groups_[0].empty() && begin() == last_end_;
      from_ = last_end_ = begin() + groups_[0].size();
      if (groups_[0].empty()) from_ += CharacterSize(from_);
      if (!adjoins) return true;
    }
    return false;
  }

  size_t begin() const { return static_cast<size_t>(groups_[0].data() - text_.data()); }
  size_t size() const { return groups_.size(); }
  std::string_view group(size_t index) const {
    if (index >= groups_.size() || groups_[index].empty()) return text_.substr(0, 0);
    return {groups_[index].data(), groups_[index].size()};
  }
  const RE2& regex() const { return regex_; }

 private:
  size_t CharacterSize(size_t at) const {
    std::string_view rest = text_.substr(at);
    if (rest.empty()) return 1;
    TakeCodePoint(rest);
    return text_.size() - at - rest.size();
  }

  const RE2& regex_;
  std::string_view text_;
  absl::InlinedVector<re2::StringPiece, 8> groups_;
  size_t from_ = 0;
  size_t last_end_ = std::string_view::npos;
};

Datum ExpectPattern(Context& context, Datum value) {
  WEIR_EVALUATE(pattern, ExpectText(context, value));
  const RE2& regex = ThreadRegex(pattern.text());
  return regex.ok() ? pattern : context.Fail("not a regular expression: ", regex.error());
}

Datum GroupsAsArray(Context& context, const Matches& match) {
  List<Datum> groups(context, match.size());
  for (size_t at = 0; at < match.size(); ++at) groups.Add(Datum::String(match.group(at)));
  return groups.Finish();
}

Datum GroupsAsObject(Context& context, const Matches& match) {
  const std::map<int, std::string>& names = match.regex().CapturingGroupNames();
  List<Member> groups(context, match.size());
  for (size_t at = 0; at < match.size(); ++at) {
    const auto named = names.find(static_cast<int>(at));
    groups.Add(
        {named == names.end() ? ToText(context, Datum::Int(at)) : context.Copy(named->second),
         Datum::String(match.group(at))});
  }
  return groups.Finish();
}

Datum WholeMatch(Context& /*context*/, const Matches& match) {
  return Datum::String(match.group(0));
}

template <Datum (*kShow)(Context&, const Matches&), bool kWithGroups = true>
Datum AllMatches(const Call& call) {
  List<Datum> found(call.context);
  for (Matches matches(call, kWithGroups); matches.Next();) found.Add(kShow(call.context, matches));
  return found.Finish();
}

Datum FindObject(const Call& call) {
  Matches matches(call);
  return matches.Next() ? GroupsAsObject(call.context, matches) : Datum::EmptyObject();
}

std::string_view GroupCalled(const Matches& match, std::string_view name) {
  size_t index = 0;
  if (std::from_chars(name.data(), name.data() + name.size(), index).ptr ==
      name.data() + name.size()) {
    return match.group(index);
  }
  const std::map<std::string, int>& groups = match.regex().NamedCapturingGroups();
  const auto named = groups.find(std::string(name));
  return named == groups.end() ? "" : match.group(static_cast<size_t>(named->second));
}

// Go's templates: `$1`, `$name`, `${name}` and `$$`.
void Expand(std::string_view pattern, const Matches& match, TextBuilder& out) {
  for (size_t sign = 0; (sign = pattern.find('$')) != std::string_view::npos;) {
    out.Append(pattern.substr(0, sign));
    pattern.remove_prefix(sign + 1);
    const size_t braces = pattern.starts_with('{') ? 1 : 0;
    size_t end = braces;
    while (end < pattern.size() &&
           (absl::ascii_isalnum(static_cast<uint8_t>(pattern[end])) || pattern[end] == '_')) {
      ++end;
    }
    if (end == braces || (braces == 1 && !pattern.substr(end).starts_with('}'))) {
      out.Append('$');
      if (pattern.starts_with('$')) pattern.remove_prefix(1);
    } else {
      out.Append(GroupCalled(match, pattern.substr(braces, end - braces)));
      pattern.remove_prefix(end + braces);
    }
  }
  out.Append(pattern);
}

Datum ReplaceMatches(const Call& call) {
  const std::string_view text = call.self.text();
  TextBuilder result;
  size_t copied = 0;
  for (Matches matches(call, call.text(1).find('$') != std::string_view::npos); matches.Next();) {
    result.Append(text.substr(copied, matches.begin() - copied));
    Expand(call.text(1), matches, result);
    copied = matches.begin() + matches.group(0).size();
  }
  result.Append(text.substr(copied));
  return result.Finish(call.context);
}

constexpr Parameter kPattern{"pattern", ExpectPattern};

constexpr auto kRegexMethods = std::to_array<Builtin>({
    {"re_match",
     kTexts,
     {kPattern},
     [](const Call& call) {
       return Datum::Bool(MatchesAnywhere(ThreadRegex(call.text(0)), call.self.text()));
     },
     Builtin::kPredicate},
    {"re_find_all", kTexts, {kPattern}, AllMatches<WholeMatch, false>},
    {"re_find_all_submatch", kTexts, {kPattern}, AllMatches<GroupsAsArray>},
    {"re_find_all_object", kTexts, {kPattern}, AllMatches<GroupsAsObject>},
    {"re_find_object", kTexts, {kPattern}, FindObject},
    {"re_replace_all", kTexts, {kPattern, TextValue("value")}, ReplaceMatches},
    {"re_replace", kTexts, {kPattern, TextValue("value")}, ReplaceMatches},
});

}  // namespace

const RE2& ThreadRegex(std::string_view pattern) {
  thread_local absl::flat_hash_map<std::string, std::unique_ptr<RE2>> compiled;
  if (const auto found = compiled.find(Absl(pattern)); found != compiled.end())
    return *found->second;
  if (compiled.size() == kMostKeptPatterns) compiled.clear();
  const std::string key(pattern);
  return *(compiled[key] = std::make_unique<RE2>(key, RE2::Quiet));
}

bool MatchesAnywhere(const RE2& regex, std::string_view text) {
  return regex.Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, nullptr, 0);
}

std::span<const Builtin> RegexMethods() { return kRegexMethods; }

}  // namespace weir::bloblang
