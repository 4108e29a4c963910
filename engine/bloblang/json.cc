#include "engine/bloblang/json.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <string>
#include <type_traits>

#include "absl/strings/escaping.h"
#include "aggregators/json_text.h"
#include "aggregators/utf8.h"
#include "engine/bloblang/timestamp.h"
#include "engine/common/text.h"
#include "engine/decode/json_reader.h"
#include "engine/decode/json_scalars.h"
#include "engine/decode/scan.h"

namespace weir::bloblang {
namespace {

class DocumentBuilder {
 public:
  DocumentBuilder(const JsonReader& reader, Numbers numbers, Arena& arena)
      : reader_(reader), tokens_(reader.tokens()), numbers_(numbers), arena_(arena) {}

  Datum Build(uint32_t index) {
    const JsonToken& token = tokens_[index];
    switch (token.type) {
      case JsonToken::Type::kObject:
        return Object(index);
      case JsonToken::Type::kArray:
        return Array(index);
      case JsonToken::Type::kString:
        return Datum::String(reader_.String(token, arena_));
      case JsonToken::Type::kNumber:
        return numbers_ == Numbers::kAsSpelled
                   ? Datum::Text(Type::kNumberText, reader_.Spelling(token))
                   : Datum::Double(reader_.Cell(index, arena_).ToDouble());
      case JsonToken::Type::kNull:
        return Datum::Null();
      default:
        return Datum::Bool(token.type == JsonToken::Type::kTrue);
    }
  }

 private:
  size_t Children(uint32_t parent) const {
    size_t count = 0;
    for (uint32_t at = parent + 1; at < tokens_[parent].next; at = tokens_[at].next) ++count;
    return count;
  }

  Datum Array(uint32_t index) {
    const size_t size = Children(index);
    const std::span items(arena_.Allocate<Datum>(size), size);
    uint32_t at = index + 1;
    for (Datum& item : items) {
      item = Build(at);
      at = tokens_[at].next;
    }
    return Datum::Array(items);
  }

  Datum Object(uint32_t index) {
    const size_t size = Children(index) / 2;
    const std::span members(arena_.Allocate<Member>(size), size);
    uint32_t at = index + 1;
    for (Member& member : members) {
      member = {reader_.String(tokens_[at], arena_), Build(at + 1)};
      at = tokens_[at + 1].next;
    }
    return MakeObject(members);
  }

  const JsonReader& reader_;
  std::span<const JsonToken> tokens_;
  Numbers numbers_;
  Arena& arena_;
};

// A finite double as its shortest digits, and the power of ten of the first.
class Decimal {
 public:
  explicit Decimal(double value) : negative_(std::signbit(value)) {
    char* const end =
        std::to_chars(text_.begin(), text_.end(), std::abs(value), std::chars_format::scientific)
            .ptr;
    const std::string_view text(text_.data(), static_cast<size_t>(end - text_.data()));
    const size_t mark = text.find('e');
    std::from_chars(&text[mark + (text[mark + 1] == '+' ? 2 : 1)], end, exponent_);
    if (mark > 1) text_[1] = text_[0];
    digits_ = mark > 1 ? text.substr(1, mark - 1) : text.substr(0, 1);
  }

  // Plain for exponents in [lowest, end).
  void Append(int lowest, int end, size_t exponent_digits, ByteBuffer& out) const {
    if (negative_) out.Append('-');
    if (exponent_ < lowest || exponent_ >= end) {
      AppendWithPoint(1, out);
      out.Append(exponent_ < 0 ? "e-" : "e+");
      if (exponent_digits == 2 && std::abs(exponent_) < 10) out.Append('0');
      AppendJson(Value::Int(std::abs(exponent_)), out);
    } else if (exponent_ < 0) {
      out.Append("0.");
      for (int zeros = -exponent_ - 1; zeros > 0; --zeros) out.Append('0');
      out.Append(digits_);
    } else {
      AppendWithPoint(static_cast<size_t>(exponent_) + 1, out);
    }
  }

 private:
  void AppendWithPoint(size_t whole, ByteBuffer& out) const {
    out.Append(digits_.substr(0, whole));
    for (size_t at = digits_.size(); at < whole; ++at) out.Append('0');
    if (digits_.size() <= whole) return;
    out.Append('.');
    out.Append(digits_.substr(whole));
  }

  std::array<char, 32> text_{};
  std::string_view digits_;
  int exponent_ = 0;
  bool negative_;
};

bool IsHtmlMark(int32_t character) {
  return character == '<' || character == '>' || character == '&';
}

// Go escapes the separators of lines and of paragraphs.
bool IsPlainUtf8(std::string_view text) {
  return IsAscii(text) ||
         (IsUtf8(text) && text.find("\u2028") == kNotFound && text.find("\u2029") == kNotFound);
}

void AppendGoString(std::string_view text, bool escapes_html, ByteBuffer& out) {
  if (IsPlainUtf8(text) && !(escapes_html && std::ranges::any_of(text, IsHtmlMark)))
    return AppendJsonString(text, out);
  TextBuilder quoted;
  AppendJsonString(text, quoted.buffer());
  for (std::string_view rest = quoted.view(); !rest.empty();) {
    const std::string_view before = rest;
    const int32_t character = TakeCodePoint(rest);
    if (character < 0 || character == 0x2028 || character == 0x2029 ||
        (escapes_html && IsHtmlMark(character))) {
      out.Append(Concat("\\u", absl::Hex(character < 0 ? 0xFFFD : character, absl::kZeroPad4)));
    } else {
      out.Append(before.substr(0, before.size() - rest.size()));
    }
  }
}

// Each method is given the place to write at, which so stays in a register, and gives the next.
class JsonWriter {
 public:
  JsonWriter(const JsonStyle& style, ByteBuffer& out)
      : style_(style), out_(out), start_(out.size()) {}

  bool Document(Datum value) {
    out_.SetEnd(Write(value, 0, Resume(0)));
    GuardTextSize(out_.size() - start_);
    return is_finite_;
  }

 private:
  // Room() leaves this much more, for the marks that are written before it is next called.
  static constexpr size_t kSlack = 8;

  [[gnu::noinline]] char* Resume(size_t bytes) {
    GuardTextSize(out_.size() - start_);
    char* const to = out_.Reserve(bytes + kSlack);
    end_ = out_.data() + out_.capacity() - kSlack;
    return to;
  }

  char* Room(size_t bytes, char* to) {
    if (static_cast<ptrdiff_t>(bytes) <= end_ - to) [[likely]] {
      return to;
    }
    out_.SetEnd(to);
    return Resume(bytes);
  }

  [[gnu::always_inline]] char* Write(Datum value, size_t depth, char* to) {
    if (value.is(Type::kString)) return String(value.text(), to);
    if (value.is(Type::kNumberText)) {
      to = Room(value.size(), to);
      CopyIfPlain(value.text(), to);
      return to + value.size();
    }
    if (value.is(Type::kObject)) return Container(value.members(), depth, to);
    if (value.is(Type::kArray)) return Container(value.items(), depth, to);
    if (!value.is(Type::kBool)) return OtherScalar(value, to);
    to = Room(5, to);
    std::memcpy(to, value.as_bool() ? "true" : "false", 5);
    return to + (value.as_bool() ? 4 : 5);
  }

  [[gnu::always_inline]] char* Write(const Member& member, size_t depth, char* to) {
    to = String(member.name, to);
    *to++ = ':';
    if (style_.indent) *to++ = ' ';
    return Write(member.value, depth, to);
  }

  [[gnu::always_inline]] char* String(std::string_view text, char* to) {
    to = Room(text.size(), to);
    if (style_.escape_html || !CopyIfPlain</*kOnlyAscii=*/true>(text, to + 1)) [[unlikely]] {
      return OtherScalar(Datum::String(text), to);
    }
    to[0] = to[text.size() + 1] = '"';
    return to + text.size() + 2;
  }

  template <class Entry>
  [[gnu::noinline]] char* Container(std::span<const Entry> entries, size_t depth, char* to) {
    constexpr std::string_view kBrackets = std::is_same_v<Entry, Member> ? "{}" : "[]";
    if (depth % 16 == 15) GuardStack();
    to = Room(0, to);
    *to++ = kBrackets[0];
    for (const Entry& entry : entries) {
      if (style_.indent) to = NewLine(depth + 1, to);
      to = Write(entry, depth + 1, to);
      *to++ = ',';
    }
    if (!entries.empty()) to = style_.indent ? NewLine(depth, to - 1) : to - 1;
    *to++ = kBrackets[1];
    return Room(0, to);
  }

  [[gnu::noinline]] char* NewLine(size_t depth, char* to) {
    const std::string_view indent = style_.indent.value_or("");
    GuardTextSize(depth * indent.size());
    to = Room(1 + depth * indent.size(), to);
    *to++ = '\n';
    for (size_t level = 0; level < depth; ++level) to += indent.copy(to, indent.size());
    return to;
  }

  [[gnu::noinline]] char* OtherScalar(Datum value, char* to) {
    out_.SetEnd(to);
    if (value.is(Type::kString)) {
      AppendGoString(value.text(), style_.escape_html, out_);
    } else if (value.is(Type::kDouble)) {
      is_finite_ = is_finite_ && std::isfinite(value.as_double());
      if (is_finite_) Decimal(value.as_double()).Append(-6, 21, 1, out_);
    } else if (value.is(Type::kBytes)) {
      AppendJsonString(absl::Base64Escape(Absl(value.text())), out_);
    } else if (value.is(Type::kTimestamp)) {
      out_.Append('"');
      AppendRfc3339(value.time(), out_);
      out_.Append('"');
    } else {
      AppendText(value, out_);
    }
    return Resume(0);
  }

  const JsonStyle style_;
  ByteBuffer& out_;
  const size_t start_;
  char* end_ = nullptr;
  bool is_finite_ = true;
};

}  // namespace

Datum ParseJson(std::string_view text, Numbers numbers, Arena& arena) {
  thread_local JsonReader reader;
  if (reader.Read(text) != JsonFault::kNone) {
    return Datum::Text(Type::kError, arena.Copy(Concat("not JSON: ", reader.message())));
  }
  return DocumentBuilder(reader, numbers, arena).Build(0);
}

std::string_view TakeJsonValue(std::string_view& text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
  size_t end = 0;
  if (text.starts_with('[') || text.starts_with('{')) {
    BracketScan scan;
    ScanBrackets(text, /*first_only=*/true, scan);
    end = scan.value_end == 0 ? text.size() : scan.value_end;
  } else if (text.starts_with('"')) {
    for (end = 1; end < text.size() && text[end] != '"';) end += text[end] == '\\' ? 2U : 1U;
    ++end;
  } else {
    end = text.find_first_of(" \t\r\n\"[]{},", 1);
  }
  const std::string_view value = text.substr(0, end);
  text.remove_prefix(value.size());
  return value;
}

Datum FromCell(const Value& cell, Arena& arena) {
  switch (cell.kind()) {
    case Kind::kBool:
      return Datum::Bool(cell.as_bool());
    case Kind::kInt:
      return Datum::Int(cell.as_int());
    case Kind::kDouble:
      return Datum::Double(cell.as_double());
    case Kind::kNumberText:
      return Datum::Text(Type::kNumberText, cell.text());
    case Kind::kString:
      return Datum::String(cell.text());
    case Kind::kJson:
      return ParseJson(cell.text(), Numbers::kAsSpelled, arena);
    default:
      return Datum::Null();
  }
}

bool WriteJson(Datum value, const JsonStyle& style, ByteBuffer& out) {
  return JsonWriter(style, out).Document(value);
}

void AppendText(Datum value, ByteBuffer& out) {
  switch (value.type()) {
    case Type::kBool:
      return out.Append(value.as_bool() ? "true" : "false");
    case Type::kInt:
      return AppendJson(Value::Int(value.as_int()), out);
    case Type::kDouble:
      if (std::isnan(value.as_double())) return out.Append("NaN");
      if (std::isinf(value.as_double())) return out.Append(value.as_double() < 0 ? "-Inf" : "+Inf");
      return Decimal(value.as_double()).Append(-4, 6, 2, out);
    case Type::kNumberText:
    case Type::kString:
    case Type::kBytes:
      return out.Append(value.text());
    case Type::kTimestamp:
      return AppendRfc3339(value.time(), out);
    case Type::kArray:
    case Type::kObject:
      if (const size_t start = out.size(); !WriteJson(value, {.escape_html = true}, out)) {
        out.Truncate(start);
        out.Append("null");
      }
      return;
    default:
      return out.Append("null");
  }
}

std::string_view ToText(Context& context, Datum value) {
  if (value.in(kTexts | TypesOf(Type::kNumberText))) return value.text();
  TextBuilder text;
  AppendText(value, text.buffer());
  return context.Copy(text.view());
}

}  // namespace weir::bloblang
