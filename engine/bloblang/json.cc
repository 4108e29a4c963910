#include "engine/bloblang/json.h"

#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include "absl/strings/escaping.h"
#include "aggregators/json_text.h"
#include "aggregators/utf8.h"
#include "engine/bloblang/timestamp.h"
#include "engine/common/text.h"
#include "engine/decode/json_reader.h"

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

class JsonWriter {
 public:
  JsonWriter(const JsonStyle& style, ByteBuffer& out)
      : style_(style), out_(out), start_(out.size()) {}

  bool Write(Datum value, size_t depth) {
    switch (value.type()) {
      case Type::kArray:
        return Container(value.items(), '[', ']', depth);
      case Type::kObject:
        return Container(value.members(), '{', '}', depth);
      case Type::kString:
        String(value.text());
        return true;
      case Type::kBytes:
        AppendJsonString(absl::Base64Escape(Absl(value.text())), out_);
        return true;
      case Type::kTimestamp:
        out_.Append('"');
        AppendRfc3339(value.time(), out_);
        out_.Append('"');
        return true;
      case Type::kDouble:
        if (!std::isfinite(value.as_double())) return false;
        Decimal(value.as_double()).Append(-6, 21, 1, out_);
        return true;
      default:
        AppendText(value, out_);
        return true;
    }
  }

 private:
  bool Write(const Member& member, size_t depth) {
    String(member.name);
    out_.Append(':');
    if (style_.indent) out_.Append(' ');
    return Write(member.value, depth);
  }

  template <class Entry>
  bool Container(std::span<const Entry> entries, char opening, char closing, size_t depth) {
    if (depth % 16 == 15) GuardStack();
    out_.Append(opening);
    for (const Entry& entry : entries) {
      if (&entry != entries.data()) out_.Append(',');
      NewLine(depth + 1);
      if (!Write(entry, depth + 1)) return false;
      GuardTextSize(out_.size() - start_);
    }
    if (!entries.empty()) NewLine(depth);
    out_.Append(closing);
    return true;
  }

  void NewLine(size_t depth) {
    if (!style_.indent) return;
    out_.Append('\n');
    GuardTextSize(out_.size() - start_ + depth * style_.indent->size());
    for (size_t level = 0; level < depth; ++level) out_.Append(*style_.indent);
  }

  void String(std::string_view text) {
    if (IsAscii(text) && !(style_.escape_html && text.find_first_of("<>&") != std::string::npos)) {
      return AppendJsonString(text, out_);
    }
    TextBuilder quoted;
    AppendJsonString(text, quoted.buffer());
    for (std::string_view rest = quoted.view(); !rest.empty();) {
      const std::string_view before = rest;
      const int32_t character = TakeCodePoint(rest);
      const bool html = character == '<' || character == '>' || character == '&';
      if (character < 0 || character == 0x2028 || character == 0x2029 ||
          (html && style_.escape_html)) {
        out_.Append(Concat("\\u", absl::Hex(character < 0 ? 0xFFFD : character, absl::kZeroPad4)));
      } else {
        out_.Append(before.substr(0, before.size() - rest.size()));
      }
    }
  }

  const JsonStyle& style_;
  ByteBuffer& out_;
  size_t start_;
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
  if (text.starts_with('"') || text.starts_with('[') || text.starts_with('{')) {
    size_t depth = 0;
    bool quoted = false;
    do {
      const char byte = text[end++];
      if (byte == '"') quoted = !quoted;
      if (quoted && byte == '\\') ++end;
      if (!quoted && (byte == '[' || byte == '{')) ++depth;
      if (!quoted && (byte == ']' || byte == '}')) --depth;
    } while (end < text.size() && (quoted || depth > 0));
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
  return JsonWriter(style, out).Write(value, 0);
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
