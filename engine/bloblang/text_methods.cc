#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "aggregators/utf8.h"
#include "engine/bloblang/builtins.h"
#include "engine/common/text.h"

namespace weir::bloblang {
namespace {

std::string_view TakeCharacter(std::string_view& text) {
  const std::string_view before = text;
  TakeCodePoint(text);
  return before.substr(0, before.size() - text.size());
}

// utf8proc gives a capital sharp s, which Unicode's simple mapping does not.
int32_t Upper(int32_t character) {
  return character == 0xDF ? character : utf8proc_toupper(character);
}

template <bool kUpper>
Datum ChangeCase(const Call& call) {
  std::string_view text = call.self.text();
  if (IsAscii(text)) {
    const std::span<char> changed = call.context.Allocate<char>(text.size());
    std::ranges::transform(text, changed.begin(), [](char byte) {
      const bool is_other_case = static_cast<uint8_t>(byte - (kUpper ? 'a' : 'A')) < 26;
      return static_cast<char>(is_other_case ? byte ^ 0x20 : byte);
    });
    return call.LikeSelf({changed.data(), changed.size()});
  }
  TextBuilder changed;
  while (!text.empty()) {
    const int32_t character = TakeCodePoint(text);
    changed.AppendCodePoint(kUpper ? Upper(character) : utf8proc_tolower(character));
  }
  return changed.Finish(call.context, call.self.type());
}

Datum Capitalize(const Call& call) {
  constexpr std::u32string_view kInsideWords = U"'\u2019_.:\u00b7";
  TextBuilder changed;
  bool in_word = false;
  for (std::string_view text = call.self.text(); !text.empty();) {
    const int32_t character = TakeCodePoint(text);
    const utf8proc_category_t category = utf8proc_category(character);
    const bool is_letter = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO;
    changed.AppendCodePoint(in_word ? utf8proc_tolower(character) : utf8proc_totitle(character));
    const bool continues = (category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_NO) ||
                           kInsideWords.find(static_cast<char32_t>(character)) != kNotFound;
    in_word = is_letter || (in_word && continues);
  }
  return changed.Finish(call.context, call.self.type());
}

Datum Reverse(const Call& call) {
  std::string_view text = call.self.text();
  const std::span<char> reversed = call.context.Allocate<char>(text.size());
  if (call.self.is(Type::kBytes)) {
    std::ranges::reverse_copy(text, reversed.begin());
  } else {
    while (!text.empty()) {
      const std::string_view character = TakeCharacter(text);
      character.copy(&reversed[text.size()], character.size());
    }
  }
  return call.LikeSelf({reversed.data(), reversed.size()});
}

bool IsWhiteSpace(std::string_view character) {
  const int32_t code = TakeCodePoint(character);
  if (code >= 0 && code < 0x80) return absl::ascii_isspace(static_cast<uint8_t>(code));
  const utf8proc_category_t category = utf8proc_category(code);
  return code == 0x85 || (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

std::string_view LastCharacter(std::string_view text) {
  size_t start = text.size() - 1;
  while (start > 0 && text.size() - start < 4 && !StartsCharacter(text[start])) --start;
  std::string_view tail = text.substr(start);
  const std::string_view character = TakeCharacter(tail);
  return tail.empty() ? character : text.substr(text.size() - 1);
}

Datum Trim(const Call& call) {
  const auto is_cut = [&](std::string_view character) {
    return call.given(0) ? call.text(0).find(character) != kNotFound : IsWhiteSpace(character);
  };
  std::string_view text = call.self.text();
  for (std::string_view rest = text; !rest.empty() && is_cut(TakeCharacter(rest));) text = rest;
  while (!text.empty() && is_cut(LastCharacter(text)))
    text.remove_suffix(LastCharacter(text).size());
  return call.LikeSelf(text);
}

Datum TrimPrefix(const Call& call) {
  const std::string_view text = call.self.text();
  return call.LikeSelf(text.substr(text.starts_with(call.text(0)) ? call[0].size() : 0));
}

Datum TrimSuffix(const Call& call) {
  const std::string_view text = call.self.text();
  return call.LikeSelf(
      text.substr(0, text.size() - (text.ends_with(call.text(0)) ? call[0].size() : 0)));
}

Datum Repeat(const Call& call) {
  if (call.integer(0) < 0) return call.context.Fail("repeat(): the count must not be negative");
  const std::string_view text = call.self.text();
  const size_t count = text.empty() ? 0 : static_cast<size_t>(call.integer(0));
  GuardTextSize(count);
  GuardTextSize(count * text.size());
  TextBuilder repeated;
  for (size_t done = 0; done < count; ++done) repeated.Append(text);
  return repeated.Finish(call.context, call.self.type());
}

Datum Split(const Call& call) {
  std::string_view text = call.self.text();
  const std::string_view separator = call.text(0);
  List<Datum> pieces(call.context, 8);
  if (separator.empty()) {
    while (!text.empty()) pieces.Add(call.LikeSelf(TakeCharacter(text)));
    return pieces.Finish();
  }
  for (size_t end = 0; (end = FindText(text, separator)) != kNotFound;) {
    pieces.Add(call.LikeSelf(text.substr(0, end)));
    text.remove_prefix(end + separator.size());
  }
  pieces.Add(call.LikeSelf(text));
  return pieces.Finish();
}

Datum Join(const Call& call) {
  TextBuilder joined;
  for (const Datum& item : call.self.items()) {
    if (!item.in(kTexts)) return call.context.WrongType(item, kTexts);
    if (&item != call.self.items().data()) joined.Append(call.text(0));
    joined.Append(item.text());
  }
  return joined.Finish(call.context);
}

std::string_view Replaced(Context& context, std::string_view text, std::string_view old,
                          std::string_view replacement) {
  if (FindText(text, old) == kNotFound) return text;
  TextBuilder result;
  if (old.empty()) result.Append(replacement);
  while (!text.empty()) {
    if (old.empty()) {
      result.Append(TakeCharacter(text));
    } else {
      const size_t at = FindText(text, old);
      result.Append(text.substr(0, at));
      if (at == kNotFound) break;
      text.remove_prefix(at + old.size());
    }
    result.Append(replacement);
  }
  return context.Copy(result.view());
}

Datum ReplaceAll(const Call& call) {
  return call.LikeSelf(Replaced(call.context, call.self.text(), call.text(0), call.text(1)));
}

Datum ExpectPairs(Context& context, Datum value) {
  WEIR_EVALUATE(pairs, ExpectArray(context, value));
  for (const Datum item : pairs.items()) {
    if (!item.in(kTexts)) return context.WrongType(item, kTexts);
  }
  return pairs.size() % 2 == 0 ? pairs : context.Fail("expected pairs of old and new text");
}

Datum ReplaceMany(const Call& call) {
  std::string_view text = call.self.text();
  const std::span<const Datum> pairs = call[0].items();
  for (size_t at = 0; at < pairs.size(); at += 2) {
    text = Replaced(call.context, text, pairs[at].text(), pairs[at + 1].text());
  }
  return call.LikeSelf(text);
}

constexpr auto kTextMethods = std::to_array<Builtin>({
    {"uppercase", kTexts, {}, ChangeCase<true>},
    {"lowercase", kTexts, {}, ChangeCase<false>},
    {"capitalize", kTexts, {}, Capitalize},
    {"reverse", kTexts, {}, Reverse},
    {"trim", kTexts, {TextValue("cutset").Optional()}, Trim},
    {"trim_prefix", kTexts, {TextValue("prefix")}, TrimPrefix},
    {"trim_suffix", kTexts, {TextValue("suffix")}, TrimSuffix},
    {"has_prefix",
     kTexts,
     {TextValue("value")},
     [](const Call& call) { return Datum::Bool(call.self.text().starts_with(call.text(0))); },
     Builtin::kPredicate},
    {"has_suffix",
     kTexts,
     {TextValue("value")},
     [](const Call& call) { return Datum::Bool(call.self.text().ends_with(call.text(0))); },
     Builtin::kPredicate},
    {"index_of",
     kTexts,
     {TextValue("value")},
     [](const Call& call) { return Datum::Int(FindText(call.self.text(), call.text(0))); }},
    {"repeat", kTexts, {IntegerValue("count")}, Repeat},
    {"split", kTexts, {TextValue("delimiter")}, Split},
    {"join", kArrays, {TextValue("delimiter").Optional()}, Join},
    {"replace_all", kTexts, {TextValue("old"), TextValue("new")}, ReplaceAll},
    {"replace", kTexts, {TextValue("old"), TextValue("new")}, ReplaceAll},
    {"replace_all_many", kTexts, {Parameter{"values", ExpectPairs}}, ReplaceMany},
    {"replace_many", kTexts, {Parameter{"values", ExpectPairs}}, ReplaceMany},
});

}  // namespace

std::span<const Builtin> TextMethods() { return kTextMethods; }

}  // namespace weir::bloblang
