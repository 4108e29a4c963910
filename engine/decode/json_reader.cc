#include "engine/decode/json_reader.h"

#include <simdjson.h>

#include <cstring>

#include "aggregators/byte_buffer.h"
#include "engine/common/limits.h"
#include "engine/decode/json_scalars.h"

namespace weir {
namespace {

namespace ondemand = simdjson::ondemand;
using Type = JsonToken::Type;

static_assert(kPadding >= simdjson::SIMDJSON_PADDING);

}  // namespace

struct JsonReader::Parser {
  ondemand::parser parser;
  ByteBuffer wrapped;
};

// simdjson checks UTF-8, control characters and, as long as every value is visited, structure.
// Scalars are checked here from their raw tokens, because its own readers refuse long integers and
// lone surrogates.
class JsonReader::Walk {
 public:
  Walk(JsonReader& reader, std::string_view text) : reader_(reader), text_(text) {}

  JsonFault Document() {
    ondemand::parser& parser = reader_.parser_->parser;
    simdjson::error_code error = simdjson::SUCCESS;
    if (parser.capacity() < text_.size() || parser.max_depth() < kMaxNesting + 3) {
      error =
          parser.allocate(std::max(text_.size() + text_.size() / 4, size_t{4096}), kMaxNesting + 3);
    }
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    ondemand::document document;
    ondemand::value root;
    if (Ok(error) &&
        Ok(parser.iterate(text_.data(), text_.size(), text_.size() + kPadding).get(document)) &&
        Ok(document.get_value().get(root)) && Visit(root, 0) &&
        SkipJsonSpace(text_, end_) != text_.size()) {
      Fail(JsonFault::kStructure,
           text_[end_] == '\r' && text_[end_ + 1] != '\n'
               ? "its lines end with CR alone; save it with LF or CRLF line ends"
               : "more text follows the value");
    }
    return fault_;
  }

 private:
  bool Fail(JsonFault fault, std::string_view message) {
    fault_ = fault;
    reader_.message_ = message;
    return false;
  }

  bool Ok(simdjson::error_code error) {
    switch (error) {
      case simdjson::SUCCESS:
        return true;
      case simdjson::UTF8_ERROR:
        return Fail(JsonFault::kNotUtf8, "the text is not UTF-8");
      case simdjson::UNESCAPED_CHARS:
        return Fail(JsonFault::kToken, "a string holds a control character without an escape");
      case simdjson::UNCLOSED_STRING:
        return Fail(JsonFault::kStructure, "a string is never closed");
      default:
        return Fail(JsonFault::kStructure,
                    "a bracket, brace, comma, colon or quote is missing or out of place");
    }
  }

  size_t Offset(const char* byte) const { return static_cast<size_t>(byte - text_.data()); }

  void Add(Type type, size_t begin, size_t end, bool escaped = false) {
    std::vector<JsonToken>& tokens = reader_.tokens_;
    tokens.push_back({static_cast<uint32_t>(begin), static_cast<uint32_t>(end),
                      static_cast<uint32_t>(tokens.size() + 1), type, escaped});
  }

  bool String(size_t begin) {
    constexpr uint64_t kEach = 0x0101010101010101U;
    const char* const text = text_.data();
    bool escaped = false;
    for (size_t at = begin;;) {
      const auto word = LoadAs<uint64_t>(text + at);
      const uint64_t stops =
          (((word ^ kEach * '"') - kEach) | ((word ^ kEach * '\\') - kEach)) & ~word & kEach * 0x80;
      if (stops == 0) {
        at += 8;
        continue;
      }
      at += static_cast<size_t>(std::countr_zero(stops)) / 8;
      if (text[at] == '"') {
        Add(Type::kString, begin, at, escaped);
        end_ = at + 1;
        return true;
      }
      const size_t length = EscapeLength(text + at);
      if (length == 0) return Fail(JsonFault::kToken, "a string holds an unknown escape");
      at += length;
      escaped = true;
    }
  }

  bool Bare(size_t begin, std::string_view token) {
    while (!token.empty() && IsJsonSpace(token.back())) token.remove_suffix(1);
    end_ = begin + token.size();
    const auto next_stop = [&, at = size_t{0}]() mutable {
      while (at < token.size() && IsDigit(token[at])) ++at;
      return at++;
    };
    if (!token.empty() && NumberEnd(token.data(), 0, next_stop) == token.size()) {
      Add(Type::kNumber, begin, end_);
    } else if (token == "null") {
      Add(Type::kNull, begin, end_);
    } else if (token == "true" || token == "false") {
      Add(token[0] == 't' ? Type::kTrue : Type::kFalse, begin, end_);
    } else if (token.size() <= 1 && std::strchr(",:]}", text_[begin]) != nullptr) {
      return Fail(JsonFault::kStructure, "a value is missing");
    } else {
      return Fail(JsonFault::kToken, "a value is not a string, a number, true, false or null");
    }
    return true;
  }

  bool Members(ondemand::value& value, size_t depth) {
    ondemand::object object;
    if (!Ok(value.get_object().get(object))) return false;
    for (auto member : object) {
      if (!Ok(member.error())) return false;
      ondemand::field& field = member.value_unsafe();
      if (!String(Offset(field.key().raw())) || !Visit(field.value(), depth)) return false;
    }
    return true;
  }

  bool Elements(ondemand::value& value, size_t depth) {
    ondemand::array array;
    if (!Ok(value.get_array().get(array))) return false;
    for (auto each : array) {
      ondemand::value element;
      if (!Ok(std::move(each).get(element)) || !Visit(element, depth)) return false;
    }
    return true;
  }

  bool Visit(ondemand::value& value, size_t depth) {
    const std::string_view token = value.raw_json_token();
    const size_t begin = Offset(token.data());
    if (begin >= text_.size()) return Fail(JsonFault::kStructure, "a value is missing");
    const char first = text_[begin];
    if (first == '"') {
      // simdjson steps over a string that it was not asked to read, and over a colon after it.
      if (!String(begin + 1)) return false;
      const size_t next = SkipJsonSpace(text_, end_);
      return next == text_.size() || text_[next] != ':' || Ok(simdjson::TAPE_ERROR);
    }
    if (first != '{' && first != '[') return Bare(begin, token);
    if (depth == kMaxNesting) return Fail(JsonFault::kTooDeep, "nesting is deeper than 1024");

    std::vector<JsonToken>& tokens = reader_.tokens_;
    const size_t index = tokens.size();
    Add(first == '{' ? Type::kObject : Type::kArray, begin, begin);
    end_ = begin + 1;
    if (!(first == '{' ? Members(value, depth + 1) : Elements(value, depth + 1))) return false;
    end_ = SkipJsonSpace(text_, end_) + 1;
    if (end_ > text_.size() || text_[end_ - 1] != (first == '{' ? '}' : ']')) {
      return Ok(simdjson::TAPE_ERROR);
    }
    tokens[index].end = static_cast<uint32_t>(end_);
    tokens[index].next = static_cast<uint32_t>(tokens.size());
    return true;
  }

  JsonReader& reader_;
  std::string_view text_;
  size_t end_ = 0;  // of the last token
  JsonFault fault_ = JsonFault::kNone;
};

JsonReader::JsonReader() : parser_(std::make_unique<Parser>()) {}
JsonReader::~JsonReader() = default;

JsonFault JsonReader::Read(std::string_view text) {
  tokens_.clear();
  text_ = text;
  const size_t first = SkipJsonSpace(text, 0);
  if (first < text.size() && (text[first] == '{' || text[first] == '[')) {
    return Walk(*this, text).Document();
  }
  // On-Demand gives no raw token for a scalar that is the whole document.
  ByteBuffer& wrapped = parser_->wrapped;
  wrapped.Clear();
  wrapped.Append('[');
  wrapped.Append(text);
  wrapped.Append(']');
  wrapped.Seal();
  if (const JsonFault fault = Walk(*this, wrapped.view()).Document(); fault != JsonFault::kNone) {
    return fault;
  }
  if (tokens_.size() != 2) {
    message_ = "expected exactly one value";
    return JsonFault::kStructure;
  }
  const JsonToken scalar = tokens_[1];
  tokens_ = {{scalar.begin - 1, scalar.end - 1, 1, scalar.type, scalar.escaped}};
  return JsonFault::kNone;
}

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

}  // namespace weir
