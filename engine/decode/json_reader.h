#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "weir/arena.h"
#include "weir/value.h"

namespace weir {

/// A value or a member's name. A container's token is followed by those of its contents: each
/// element, or each member's name and then its value.
struct JsonToken {
  enum class Type : uint8_t { kObject, kArray, kString, kNumber, kTrue, kFalse, kNull };

  /// Its bytes in the text: a string's without the quotes, a container's with the brackets.
  uint32_t begin = 0;
  uint32_t end = 0;
  /// The index of the first token after it and its contents.
  uint32_t next = 0;
  Type type = Type::kNull;
  bool escaped = false;

  bool is_container() const { return type <= Type::kArray; }
};

enum class JsonFault : uint8_t {
  kNone,
  kTooDeep,
  kNotUtf8,
  /// A misspelled number, word or escape.
  kToken,
  /// Brackets, quotes, commas or colons.
  kStructure,
};

/// How a cell holds an object or an array.
enum class Containers : uint8_t { kCanonical, kAsSpelled };

/// The tokens of a valid JSON text, which must stay as it is while they are used.
class JsonDocument {
 public:
  /// The document is token 0.
  std::span<const JsonToken> tokens() const { return tokens_; }
  std::string_view text() const { return text_; }
  std::string_view Spelling(const JsonToken& token) const {
    return {text_.data() + token.begin, token.end - token.begin};
  }

  /// What a string or name stands for: a view of the text, or of `arena` if it has escapes.
  std::string_view String(const JsonToken& token, Arena& arena) const;

  /// A token as a cell of a column: a number is kNumberText as it was spelled. A container's
  /// canonical form has no spaces, sorted names, the last of repeated members, and one spelling of
  /// each scalar.
  Value Cell(uint32_t token, Arena& arena, Containers containers = Containers::kCanonical) const;

 protected:
  std::vector<JsonToken> tokens_;
  std::string_view text_;
};

/// The general JSON path: validates all of a document against RFC 8259 with simdjson, and lists its
/// tokens. Numbers keep their spelling. For one thread at a time; reuse it.
class JsonReader : public JsonDocument {
 public:
  JsonReader();
  ~JsonReader();

  /// Reads exactly one value. `text` is followed by kPadding readable bytes.
  JsonFault Read(std::string_view text);

  /// Why the last Read() failed.
  std::string_view message() const { return message_; }

 private:
  class Walk;
  struct Parser;

  std::unique_ptr<Parser> parser_;
  std::string_view message_;
};

}  // namespace weir
