#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/bloblang/datum.h"
#include "weir/arena.h"
#include "weir/value.h"

namespace weir::pipeline {
struct Ticket;
}  // namespace weir::pipeline

namespace weir::bloblang {

/// What a pipeline notes on a message. Bloblang only carries it along.
struct Trace {
  /// Where the message came from.
  const std::string* source = nullptr;
  uint64_t line = 0;
  /// What to do if it cannot be delivered, if there is an alternative.
  pipeline::Ticket* ticket = nullptr;
  /// For whoever needs to put messages back in order.
  size_t position = 0;
};

/// A message as a mapping sees it: views, of an arena or of the input. Its content is text, a
/// document, or both; each is made from the other when it is first asked for.
class Message {
 public:
  Message() = default;
  /// `text` is padded, as is all text in a message.
  explicit Message(std::string_view text) : text_(Datum::Bytes(text)) {}

  /// A document that cannot be written as JSON gives no text, and flags the message.
  std::string_view Text(Arena& arena) {
    if (text_.is(Type::kNothing)) [[unlikely]] {
      Serialize(arena);
    }
    return text_.text();
  }

  /// The text as bytes, or a failure if asking for it flags the message.
  Datum TextOrFailure(Arena& arena) {
    if (!text_.is(Type::kNothing) || Serialize(arena)) return text_;
    return Datum::Text(Type::kError, error.text());
  }

  /// A failure if the content is not JSON.
  Datum Document(Arena& arena) {
    if (!is_parsed()) Parse(arena);
    return document_;
  }

  bool is_parsed() const { return !document_.is(Type::kNothing); }

  void SetText(std::string_view text) { SetContent(Datum::Bytes(text), Datum::Nothing()); }
  void SetDocument(Datum document) { SetContent(Datum::Nothing(), document.Shared()); }

  /// Says that the content is valid JSON, and that a decoder has read the fields of the programs
  /// (CompileOptions::fields) from it. That holds until the content changes.
  void SetCells(const Value* const* columns, uint32_t row) {
    columns_ = columns;
    row_ = row;
  }
  const Value* cell(size_t field) const {
    return columns_ == nullptr ? nullptr : &columns_[field][row_];
  }

  bool flagged() const { return !error.is(Type::kNull); }

  /// The same message, with all that it refers to in `arena`.
  Message CopyTo(Arena& arena) const;

  /// An object.
  Datum metadata = Datum::EmptyObject();
  /// The text of the error flag, or null.
  Datum error;
  Trace trace;

 private:
  void SetContent(Datum text, Datum document) {
    text_ = text;
    document_ = document;
    columns_ = nullptr;
  }
  bool Serialize(Arena& arena);
  void Parse(Arena& arena);

  uint32_t row_ = 0;
  const Value* const* columns_ = nullptr;
  Datum text_ = Datum::Bytes({});
  Datum document_ = Datum::Nothing();
};

}  // namespace weir::bloblang
