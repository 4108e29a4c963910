#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "weir/arena.h"
#include "weir/value.h"

namespace weir::bloblang {

enum class Type : uint8_t {
  kNull,
  kBool,
  kInt,
  kDouble,
  /// A number as the input spelled it.
  kNumberText,
  kString,
  kBytes,
  kTimestamp,
  kArray,
  kObject,
  kDeleted,
  /// What an `if` or `match` gives when it takes no branch, and an argument that was left out.
  kNothing,
  /// A failure, with its message as text.
  kError,
  /// In a group spec, the failure that a null causes. It ends up as null.
  kUnknown,
  /// The same, of something that gives a boolean. It ends up as false.
  kUntrue,
};

/// A set of types, one bit each.
using Types = uint32_t;

template <class... Each>
constexpr Types TypesOf(Each... types) {
  return KindsOf(types...);
}

inline constexpr Types kNumbers = TypesOf(Type::kInt, Type::kDouble, Type::kNumberText);
inline constexpr Types kTexts = TypesOf(Type::kString, Type::kBytes);
inline constexpr Types kArrays = TypesOf(Type::kArray);
inline constexpr Types kObjects = TypesOf(Type::kObject);
inline constexpr Types kBools = TypesOf(Type::kBool);
inline constexpr Types kTimestamps = TypesOf(Type::kTimestamp);
/// What literals leave out.
inline constexpr Types kAbsent = TypesOf(Type::kDeleted, Type::kNothing);
inline constexpr Types kAnything = TypesOf(Type::kError) - 1;

/// An instant, and the zone in which it is shown.
struct Timestamp {
  int64_t seconds = 0;
  int32_t nanos = 0;
  /// Seconds east of UTC.
  int32_t offset = 0;
  /// The zone's abbreviation, if it has one, ended by a zero.
  std::array<char, 8> zone{};
};

struct Member;

/// A Bloblang value, or a failure. It is an immutable view, of an arena or of the input, and is
/// passed in two registers. The accessor that is called must match type().
class Datum {
 public:
  constexpr Datum() = default;

  static constexpr Datum Null() { return {}; }
  static constexpr Datum Deleted() { return {0, Type::kDeleted}; }
  static constexpr Datum Nothing() { return {0, Type::kNothing}; }
  static constexpr Datum Bool(bool value) { return {value ? 1U : 0U, Type::kBool}; }
  template <class Integer>
  static constexpr Datum Int(Integer value) {
    return {static_cast<uint64_t>(value), Type::kInt};
  }
  static constexpr Datum Double(double value) {
    return {std::bit_cast<uint64_t>(value), Type::kDouble};
  }
  static Datum Text(Type type, std::string_view text) {
    return View(text.data(), type, text.size());
  }
  static Datum String(std::string_view text) { return Text(Type::kString, text); }
  static Datum Bytes(std::string_view text) { return Text(Type::kBytes, text); }
  static Datum Time(const Timestamp* time) { return View(time, Type::kTimestamp, 0); }
  static Datum Array(std::span<const Datum> items) {
    return View(items.data(), Type::kArray, items.size());
  }
  /// `members` are sorted by name, and distinct. See MakeObject().
  static Datum Object(const Member* members, size_t size) {
    return View(members, Type::kObject, size);
  }
  static constexpr Datum EmptyObject() { return {0, Type::kObject}; }

  constexpr Type type() const { return static_cast<Type>(tag_ & 0xFF); }
  constexpr bool is(Type wanted) const { return type() == wanted; }
  constexpr bool in(Types types) const { return (TypesOf(type()) & types) != 0; }
  constexpr bool failed() const { return type() >= Type::kError; }
  constexpr bool failed_on_null() const { return type() > Type::kError; }
  constexpr bool is_true() const { return is(Type::kBool) && as_bool(); }

  constexpr bool as_bool() const { return bits_ != 0; }
  constexpr int64_t as_int() const { return static_cast<int64_t>(bits_); }
  constexpr double as_double() const { return std::bit_cast<double>(bits_); }
  /// Of text in bytes, of an array or object in entries.
  constexpr size_t size() const { return tag_ >> kSizeShift; }
  std::string_view text() const { return {std::bit_cast<const char*>(bits_), size()}; }
  const Timestamp& time() const { return *std::bit_cast<const Timestamp*>(bits_); }
  std::span<const Datum> items() const { return {std::bit_cast<const Datum*>(bits_), size()}; }
  std::span<const Member> members() const;

  /// An object's member, or null if it has none of that name.
  const Datum* Find(std::string_view name) const;

  /// A container that assignments made, that nothing else refers to, and that has room to grow
  /// (see paths.cc). Only counts where all of its parents are exclusive too.
  constexpr bool exclusive() const { return (tag_ & kExclusive) != 0; }
  constexpr Datum Exclusive() const { return WithTag(tag_ | kExclusive); }
  constexpr Datum Shared() const { return WithTag(tag_ & ~kExclusive); }

 private:
  static constexpr uint64_t kExclusive = 0x100;
  static constexpr int kSizeShift = 16;

  constexpr Datum(uint64_t bits, Type type, size_t size = 0)
      : bits_(bits), tag_(size << kSizeShift | static_cast<uint64_t>(type)) {}

  static Datum View(const void* data, Type type, size_t size) {
    return {std::bit_cast<uint64_t>(data), type, size};
  }

  constexpr Datum WithTag(uint64_t tag) const {
    Datum changed = *this;
    changed.tag_ = tag;
    return changed;
  }

  uint64_t bits_ = 0;
  uint64_t tag_ = 0;
};

struct Member {
  std::string_view name;
  Datum value;
};

inline std::span<const Member> Datum::members() const {
  return {std::bit_cast<const Member*>(bits_), size()};
}

inline Datum OrNull(Datum found) { return found.is(Type::kNothing) ? Datum::Null() : found; }

/// Bytewise order. Names mostly differ at once, which this decides without a call.
inline bool NameBefore(std::string_view left, std::string_view right) {
  const size_t common = left.size() < right.size() ? left.size() : right.size();
  for (size_t at = 0; at < common; ++at) {
    if (left[at] != right[at])
      return static_cast<uint8_t>(left[at]) < static_cast<uint8_t>(right[at]);
  }
  return left.size() < right.size();
}

/// Where a member called `name` is, or would go.
size_t MemberPosition(std::span<const Member> members, std::string_view name);

/// Sorts `members` in place, and keeps the last of those that share a name.
Datum MakeObject(std::span<Member> members);

/// What `type()` gives.
std::string_view TypeName(Type type);

/// Arena::Copy(), whose result is padded even if it is empty and the arena is new.
inline std::string_view CopyText(std::string_view text, Arena& arena) {
  static constexpr std::array<char, kPadding> kEmpty{};
  return text.empty() ? std::string_view(kEmpty.data(), 0) : arena.Copy(text);
}

/// The same value, with all that it refers to in `arena`.
Datum DeepCopy(Datum value, Arena& arena);

/// Thrown when an evaluation reaches a limit, which no `catch` in the mapping may hide.
struct LimitReached {
  std::string_view message;
};

/// Throws LimitReached if the thread's stack is nearly used up. Every recursion over values or
/// maps calls it.
void GuardStack();

}  // namespace weir::bloblang
