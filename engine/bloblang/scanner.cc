#include "engine/bloblang/scanner.h"

#include <array>
#include <charconv>
#include <utility>

#include "absl/strings/ascii.h"
#include "engine/common/text.h"
#include "engine/decode/json_scalars.h"

namespace weir::bloblang {
namespace {

// What people write out of habit from other languages.
constexpr std::array<std::pair<std::string_view, std::string_view>, 14> kHabits{{
    {"'", "; text goes in double quotes"},
    {"\u201c", "; text goes in straight double quotes"},
    {"=>", ""},
    {"=", "; compare with =="},
    {"<>", "; write != for unequal"},
    {"&", "; write && for and"},
    {"and ", "; write && for and"},
    {"AND ", "; write && for and"},
    {"or ", "; write || for or"},
    {"OR ", "; write || for or"},
    {"in ", "; write [a, b].contains(x)"},
    {"[", "; read an element with .0 or .index(0)"},
    {";", "; statements go on separate lines"},
    {".", "; a line may break after a dot, but not before it"},
}};

}  // namespace

bool Scanner::SkipSpaces() {
  const size_t start = at_;
  while (Peek() == ' ' || Peek() == '\t') ++at_;
  return at_ > start;
}

bool Scanner::SkipLines() {
  for (bool ended = false;; ended = true) {
    SkipSpaces();
    if (Peek() == '#') {
      const size_t end = text_.find('\n', at_);
      if (end == std::string_view::npos && dialect_ == Dialect::kPipeline) {
        Fail("a comment must end with a line end");
      }
      at_ = std::min(end, text_.size());
    }
    if (!Take("\n") && !Take("\r\n")) return ended;
  }
}

bool Scanner::Take(std::string_view wanted) {
  if (!rest().starts_with(wanted)) return false;
  at_ += wanted.size();
  return true;
}

void Scanner::Expect(std::string_view wanted) {
  if (!Take(wanted)) FailExpecting(wanted);
}

bool Scanner::InName(char byte) const {
  const auto code = static_cast<unsigned char>(byte);
  return absl::ascii_isalnum(code) || byte == '_' ||
         (code >= 0x80 && dialect_ == Dialect::kGroupSpec);
}

bool Scanner::TakeWord(std::string_view word) { return !InName(Peek(word.size())) && Take(word); }

std::string_view Scanner::TakeName() {
  const size_t start = at_;
  // Quotes and dashes that a word processor put in are not letters.
  while (InName(Peek()) && !rest().starts_with("\xE2\x80")) ++at_;
  return text_.substr(start, at_ - start);
}

std::string_view Scanner::TakeSegment() {
  const size_t start = at_;
  do {
    TakeName();
  } while (dialect_ == Dialect::kGroupSpec && (Take("$") || Take("@")));
  return text_.substr(start, at_ - start);
}

std::string_view Scanner::TakeNumber() {
  const size_t start = at_;
  while (IsDigit(Peek())) ++at_;
  if (Peek() == '.' && IsDigit(Peek(1))) {
    for (++at_; IsDigit(Peek());) ++at_;
  }
  if (InName(Peek())) {
    Fail(
        "a number is only digits and a point; a field that starts with a digit needs this. before "
        "it");
  }
  return text_.substr(start, at_ - start);
}

std::string Scanner::TakeString() {
  constexpr std::string_view kTriple = R"(""")";
  const size_t opening = at_;
  if (Take(kTriple)) {
    const size_t end = text_.find(kTriple, at_);
    if (end == std::string_view::npos) FailAt(opening, "this quote is never closed");
    const size_t start = std::exchange(at_, end + kTriple.size());
    return std::string(text_.substr(start, end - start));
  }
  Expect("\"");
  TextBuilder text;
  while (!Take("\"")) {
    if (done() || Peek() == '\n') FailAt(opening, "this quote is never closed");
    if (Peek() != '\\') {
      text.Append(text_[at_++]);
      continue;
    }
    std::string_view after = rest();
    if (!TakeGoEscape(after, '"', text)) {
      Fail(R"(unknown escape; double the backslash, or put the text in """triple quotes""")");
    }
    at_ = text_.size() - after.size();
  }
  return std::string(text.view());
}

void Scanner::FailAt(size_t offset, std::string message) {
  throw SyntaxError{offset, std::move(message)};
}

void Scanner::FailExpecting(std::string_view what) const {
  for (const auto& [typed, advice] : kHabits) {
    if (rest().starts_with(typed)) Fail(Concat("expected ", what, advice));
  }
  Fail(Concat("expected ", what));
}

bool TakeGoEscape(std::string_view& text, char quote, TextBuilder& out) {
  constexpr std::string_view kNames = "abfnrtv\\";
  constexpr std::string_view kNamed = "\a\b\f\n\r\t\v\\";
  if (text.size() < 2) return false;
  const char kind = text[1];
  if (const size_t named = kNames.find(kind); named != std::string_view::npos || kind == quote) {
    out.Append(kind == quote ? quote : kNamed[named]);
    text.remove_prefix(2);
    return true;
  }
  const bool octal = IsDigit(kind);
  const bool is_byte = octal || kind == 'x';
  if (!is_byte && kind != 'u' && kind != 'U') return false;
  const size_t wide_size = kind == 'u' ? 6 : 10;
  const size_t size = is_byte ? 4 : wide_size;
  if (text.size() < size) return false;
  uint32_t code = 0;
  const char* const end = text.data() + size;
  if (std::from_chars(&text[octal ? 1 : 2], end, code, octal ? 8 : 16).ptr != end) return false;
  if (code > (is_byte ? 0xFF : 0x10FFFF) || (code >= 0xD800 && code <= 0xDFFF)) return false;
  if (is_byte) {
    out.Append(static_cast<char>(code));
  } else {
    out.AppendCodePoint(static_cast<int32_t>(code));
  }
  text.remove_prefix(size);
  return true;
}

}  // namespace weir::bloblang
