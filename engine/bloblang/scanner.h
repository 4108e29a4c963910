#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "engine/bloblang/context.h"

namespace weir::bloblang {

/// Thrown while parsing, and turned into a status where the parsing started.
struct SyntaxError {
  size_t offset = 0;
  std::string message;
};

/// The characters of a program. Line ends matter in Bloblang, so nothing is skipped unasked.
class Scanner {
 public:
  Scanner(std::string_view text, Dialect dialect) : text_(text), dialect_(dialect) {}

  size_t position() const { return at_; }
  void MoveTo(size_t position) { at_ = position; }
  bool done() const { return at_ == text_.size(); }
  std::string_view rest() const { return text_.substr(at_); }
  /// Zero at the end.
  char Peek(size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }

  /// Whether there were any.
  bool SkipSpaces();
  /// Spaces, comments and line ends. Whether a line ended.
  bool SkipLines();

  bool Take(std::string_view wanted);
  void Expect(std::string_view wanted);
  /// Takes `word` unless it is only the start of a name.
  bool TakeWord(std::string_view word);
  /// Empty if no name starts here.
  std::string_view TakeName();
  /// A name after a dot, which in a group spec may also hold `$` and `@`.
  std::string_view TakeSegment();
  /// Digits, and a fraction if there is one.
  std::string_view TakeNumber();
  /// The text that the string literal here stands for.
  std::string TakeString();

  [[noreturn]] void Fail(std::string message) const { FailAt(at_, std::move(message)); }
  [[noreturn]] static void FailAt(size_t offset, std::string message);
  /// Says that `what` was expected here, with advice where the mistake is a common one.
  [[noreturn]] void FailExpecting(std::string_view what) const;

 private:
  bool InName(char byte) const;

  std::string_view text_;
  Dialect dialect_;
  size_t at_ = 0;
};

/// Removes the Go escape that `text` starts with, inside `quote`s, and appends what it stands for.
/// False if it is not one.
bool TakeGoEscape(std::string_view& text, char quote, TextBuilder& out);

}  // namespace weir::bloblang
