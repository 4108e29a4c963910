#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "engine/bloblang/context.h"
#include "engine/bloblang/datum.h"
#include "engine/bloblang/nodes.h"

// Functions and methods. To add one, add a row to the table of the file that it belongs in.

namespace weir::bloblang {

class Call;

struct Parameter {
  enum class Passing : uint8_t {
    kValue,
    /// Evaluated only if the builtin asks for it.
    kLazy,
    /// Evaluated for each element that the builtin hands it, as `this` or as `name -> ...`.
    kQuery,
  };

  constexpr Parameter Optional() const { return {name, convert, passing, true}; }

  std::string_view name;
  /// Checks an argument and gives what the builtin sees. A literal goes through it while parsing.
  Datum (*convert)(Context&, Datum) = nullptr;
  Passing passing = Passing::kValue;
  bool optional = false;
};

Datum ExpectText(Context& context, Datum value);
Datum ExpectInteger(Context& context, Datum value);
Datum ExpectBool(Context& context, Datum value);
Datum ExpectArray(Context& context, Datum value);
/// The position of the text among `choices`.
Datum ExpectChoice(Context& context, Datum value, std::span<const std::string_view> choices);

/// For a converter that makes something other than a value of its argument.
template <class T>
Datum Prepared(Context& context, const T& argument) {
  static_assert(std::is_trivially_copyable_v<T>);
  return Datum::Bytes(context.Copy({reinterpret_cast<const char*>(&argument), sizeof(T)}));
}

constexpr Parameter AnyValue(std::string_view name) { return {name}; }
constexpr Parameter TextValue(std::string_view name) { return {name, ExpectText}; }
constexpr Parameter IntegerValue(std::string_view name) { return {name, ExpectInteger}; }
constexpr Parameter NumberValue(std::string_view name) { return {name, ExpectNumber}; }
constexpr Parameter BoolValue(std::string_view name) { return {name, ExpectBool}; }
constexpr Parameter ArrayValue(std::string_view name) { return {name, ExpectArray}; }
constexpr Parameter Lazy(std::string_view name) {
  return {name, nullptr, Parameter::Passing::kLazy};
}
constexpr Parameter Query(std::string_view name) {
  return {name, nullptr, Parameter::Passing::kQuery};
}

/// As Builtin::receiver: a function has none, or the method evaluates its own.
inline constexpr Types kNoReceiver = 0;

struct Builtin {
  /// Its one parameter takes any number of arguments.
  static constexpr uint8_t kVariadic = 1;
  /// It gives a boolean, so in a group spec a null makes it false.
  static constexpr uint8_t kPredicate = 2;
  /// It reads metadata, the batch or earlier calls, none of which a group spec has.
  static constexpr uint8_t kPipelineOnly = 4;
  /// Two calls on one message may differ.
  static constexpr uint8_t kVolatile = 8;
  /// Its result depends on the order of the calls.
  static constexpr uint8_t kStateful = 16;
  static constexpr uint8_t kReadsContent = 32;
  static constexpr size_t kMostParameters = 3;

  std::string_view name;
  /// kNumbers alone gives the method a kInt or a kDouble.
  Types receiver = kNoReceiver;
  std::array<Parameter, kMostParameters> parameters{};
  Datum (*run)(const Call&) = nullptr;
  uint8_t traits = 0;

  bool has(uint8_t trait) const { return (traits & trait) != 0; }
};

/// A call of a function or a method, in the tree.
struct Invocation final : Node {
  struct Argument {
    /// Null if it was left out, is a literal, or is not passed by value.
    const Node* computed = nullptr;
    const Node* deferred = nullptr;
    /// Converted already.
    Datum literal = Datum::Nothing();
    /// Where a query finds its element.
    size_t slot = 0;
  };

  Datum Compute(Context& context) const override;

  const Builtin* builtin = nullptr;
  const Node* receiver = nullptr;
  /// One for each parameter, unless the builtin is variadic.
  std::vector<Argument> arguments;
  /// Those of the arguments that need no computing.
  std::vector<Datum> literals;
  /// The receiver reads only the message in focus: no `this`, variable or counter.
  bool receiver_follows_focus = false;
  /// For builtins that count their calls.
  mutable std::atomic<uint64_t> calls = 0;
};

/// What a builtin is given.
class Call {
 public:
  Call(Context& evaluation, const Invocation& invocation, Datum receiver,
       std::span<const Datum> values)
      : context(evaluation), site(invocation), self(receiver), arguments(values) {}

  Datum operator[](size_t index) const { return arguments[index]; }
  bool given(size_t index) const {
    return !arguments[index].is(Type::kNothing) || site.arguments[index].deferred != nullptr;
  }
  std::string_view text(size_t index, std::string_view otherwise = {}) const {
    return given(index) ? arguments[index].text() : otherwise;
  }
  int64_t integer(size_t index, int64_t otherwise = 0) const {
    return given(index) ? arguments[index].as_int() : otherwise;
  }
  bool flag(size_t index, bool otherwise) const {
    return given(index) ? arguments[index].as_bool() : otherwise;
  }

  /// What the parameter's converter gave as Prepared().
  template <class T>
  const T& prepared(size_t index) const {
    return *reinterpret_cast<const T*>(arguments[index].text().data());
  }

  /// For a method that evaluates its own receiver.
  Datum Receiver() const { return site.receiver->Evaluate(context); }
  Datum Force(size_t index) const { return site.arguments[index].deferred->Evaluate(context); }
  Datum Ask(size_t index, Datum element) const {
    context.slots[site.arguments[index].slot] = element;
    return Settled(Force(index));
  }

  /// Text of the receiver's type: a string for a string, and bytes for bytes.
  Datum LikeSelf(std::string_view result) const { return Datum::Text(self.type(), result); }

  Context& context;
  const Invocation& site;
  const Datum self;
  const std::span<const Datum> arguments;
};

std::span<const Builtin> Functions();
std::span<const Builtin> ArrayMethods();
std::span<const Builtin> EncodingMethods();
std::span<const Builtin> GeneralMethods();
std::span<const Builtin> HashMethods();
std::span<const Builtin> NumberMethods();
std::span<const Builtin> ObjectMethods();
std::span<const Builtin> RegexMethods();
std::span<const Builtin> TextMethods();
std::span<const Builtin> TimeMethods();

enum class BuiltinKind : uint8_t { kFunction, kMethod };

const Builtin* FindBuiltin(BuiltinKind kind, std::string_view name);
std::vector<std::string> BuiltinNames(BuiltinKind kind);

}  // namespace weir::bloblang
