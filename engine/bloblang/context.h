#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "aggregators/byte_buffer.h"
#include "aggregators/number.h"
#include "engine/bloblang/datum.h"
#include "engine/bloblang/message.h"
#include "weir/arena.h"

namespace weir::bloblang {

struct Program;

/// What one evaluation may allocate, and the longest text that it may build.
inline constexpr size_t kMaxEvaluationBytes = size_t{1} << 30;
inline constexpr size_t kMaxTextBytes = size_t{256} << 20;

enum class Dialect : uint8_t {
  /// Bloblang as Redpanda Connect runs it.
  kPipeline,
  /// The safer reading that a group spec gets: see ColumnExpression.
  kGroupSpec,
};

/// All the state of an evaluation. It serves one batch, on one thread, a message at a time.
struct Context {
  /// `memory` lives as long as the messages and the results are used.
  Context(Arena& memory, std::span<Message> messages)
      : arena(&memory), lasting_arena(&memory), batch(messages) {}

  /// Makes `batch[position]` the message that the next evaluation sees.
  void MoveTo(size_t position) {
    message = focus = &batch[position];
    focus_index = static_cast<int64_t>(position);
    metadata = message->metadata;
    root = Datum::Nothing();
    allocated = 0;
    map_depth = 0;
  }

  bool safe() const { return dialect == Dialect::kGroupSpec; }

  /// Counts memory towards the evaluation's limit. Throws LimitReached.
  void Charge(size_t bytes) {
    if ((allocated += bytes) > kMaxEvaluationBytes) [[unlikely]] {
      throw LimitReached{"the mapping needs more than 1 GiB for one message"};
    }
  }

  /// Uninitialised, and charged.
  template <class T>
  std::span<T> Allocate(size_t count) {
    Charge(std::min(count, kMaxEvaluationBytes + 1) * sizeof(T));
    return {arena->Allocate<T>(count), count};
  }

  std::string_view Copy(std::string_view text) {
    if (text.empty()) return CopyText(text, *arena);
    char* const copy = Allocate<char>(text.size()).data();
    return {copy, text.copy(copy, text.size())};
  }

  Datum NewTime(const Timestamp& time) { return Datum::Time(&(Allocate<Timestamp>(1)[0] = time)); }

  /// `members` are sorted by name.
  Datum NewObject(std::initializer_list<Member> members) {
    Member* const copy = Allocate<Member>(members.size()).data();
    std::copy(members.begin(), members.end(), copy);
    return Datum::Object(copy, members.size());
  }

  /// A failure whose message is the pieces joined.
  template <class... Pieces>
  Datum Fail(const Pieces&... pieces) {
    return FailWith({std::string_view(pieces)...});
  }

  /// The failure of something that needs `expected` and got `value`. A failure stays as it is.
  Datum WrongType(Datum value, Types expected);

  /// Where results go. `fold` points it elsewhere for a while.
  Arena* arena;
  /// For what is remembered about the messages.
  Arena* lasting_arena;
  std::span<Message> batch;
  /// What `this` and `@` read.
  Message* message = nullptr;
  /// What `content()`, `json()` and their like read, which `from` and `from_all` move.
  Message* focus = nullptr;
  int64_t focus_index = 0;

  const Program* program = nullptr;
  /// Variables, parameters and each `this`, where the parser placed them.
  Datum* slots = nullptr;
  Datum root = Datum::Nothing();
  /// The metadata being built.
  Datum metadata = Datum::EmptyObject();
  /// In a mutation, the message is edited as the statements run.
  bool edits_metadata = false;
  bool edits_document = false;
  /// Of the statement that failed.
  size_t failed_line = 0;

  Dialect dialect = Dialect::kPipeline;
  NumberStyle number_style = NumberStyle::kPlain;
  bool zero_divisor_is_null = false;

  /// Results of `from_all` that are the same for every message of the batch, by call.
  std::vector<std::pair<const void*, Datum>> batch_results;
  /// For each column, the text of the last container that was parsed from it, and its value. Clear
  /// it when such a text or `lasting_arena` is reused.
  std::vector<std::pair<const char*, Datum>> parsed_cells;
  size_t allocated = 0;
  size_t map_depth = 0;

 private:
  Datum FailWith(std::initializer_list<std::string_view> pieces);
};

/// What a null makes of an operation in a group spec. `type` is kUnknown or kUntrue.
inline Datum NullFailure(Type type) { return Datum::Text(type, "a value is null"); }

/// A failure that a null caused as the value that it ends up as. Anything else stays.
inline Datum Settled(Datum value) {
  if (!value.failed_on_null()) return value;
  return value.is(Type::kUntrue) ? Datum::Bool(false) : Datum::Null();
}

/// Items or members, collected in the context's arena.
template <class T>
class List {
 public:
  explicit List(Context& context, size_t expected = 4)
      : context_(context), room_(context.Allocate<T>(expected)) {}

  void Add(const T& entry) {
    if (size_ == room_.size()) [[unlikely]] {
      const std::span<T> larger = context_.Allocate<T>(2 * size_ + 4);
      std::copy(room_.begin(), room_.end(), larger.begin());
      room_ = larger;
    }
    room_[size_++] = entry;
  }

  void AddAll(std::span<const T> entries) {
    for (const T& entry : entries) Add(entry);
  }

  size_t size() const { return size_; }
  std::span<T> entries() const { return room_.first(size_); }

  Datum Finish() const {
    if constexpr (std::is_same_v<T, Member>) {
      return MakeObject(entries());
    } else {
      return Datum::Array(entries());
    }
  }

 private:
  Context& context_;
  std::span<T> room_;
  size_t size_ = 0;
};

/// Throws LimitReached if `bytes` is past kMaxTextBytes.
inline void GuardTextSize(size_t bytes) {
  if (bytes > kMaxTextBytes) [[unlikely]] {
    throw LimitReached{"the mapping builds a text of more than 256 MiB"};
  }
}

/// Text under construction, in a buffer that the thread reuses. Builders may nest.
class TextBuilder {
 public:
  TextBuilder();
  TextBuilder(const TextBuilder&) = delete;
  TextBuilder& operator=(const TextBuilder&) = delete;
  ~TextBuilder();

  void Append(std::string_view text) {
    GuardTextSize(buffer_.size() + text.size());
    buffer_.Append(text);
  }
  void Append(char byte) { buffer_.Append(byte); }
  void AppendCodePoint(int32_t code_point);

  ByteBuffer& buffer() { return buffer_; }
  std::string_view view() const { return buffer_.view(); }
  Datum Finish(Context& context, Type type = Type::kString) const {
    return Datum::Text(type, context.Copy(view()));
  }

 private:
  ByteBuffer buffer_;
};

/// Removes the first character of `text`, which is not empty. A byte that is not UTF-8 gives -1.
int32_t TakeCodePoint(std::string_view& text);

/// `text.find(wanted)`, in time that is linear whatever the texts are.
size_t FindLongerText(std::string_view text, std::string_view wanted);
inline size_t FindText(std::string_view text, std::string_view wanted) {
  return wanted.size() == 1 ? text.find(wanted[0]) : FindLongerText(text, wanted);
}

}  // namespace weir::bloblang

/// Declares `name` as the Datum that `expression` gives, or returns its failure.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WEIR_EVALUATE(name, expression)              \
  const ::weir::bloblang::Datum name = (expression); \
  if (name.failed()) [[unlikely]]                    \
  return name
// NOLINTEND(bugprone-macro-parentheses)
