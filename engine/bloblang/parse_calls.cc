#include <algorithm>
#include <utility>

#include "aggregators/json_text.h"
#include "engine/bloblang/parser.h"
#include "engine/bloblang/paths.h"
#include "engine/common/advice.h"
#include "engine/common/limits.h"
#include "engine/common/text.h"

namespace weir::bloblang {
namespace {

std::vector<std::string> ParameterNames(const Builtin& builtin) {
  std::vector<std::string> names;
  for (const Parameter& parameter : builtin.parameters) {
    if (!parameter.name.empty()) names.emplace_back(parameter.name);
  }
  return names;
}

bool IsGiven(const Invocation::Argument& argument) {
  return argument.computed != nullptr || argument.deferred != nullptr ||
         !argument.literal.is(Type::kNothing);
}

const Builtin& KnownBuiltin(BuiltinKind kind, std::string_view name, size_t start) {
  if (const Builtin* const builtin = FindBuiltin(kind, name)) return *builtin;
  const bool is_method = kind == BuiltinKind::kMethod;
  std::string advice = DidYouMean(name, BuiltinNames(kind));
  if (!is_method && FindBuiltin(BuiltinKind::kMethod, name) != nullptr) {
    advice = Concat("; it is a method: write x.", name, "()");
  }
  Scanner::FailAt(start,
                  Concat("unknown ", is_method ? "method " : "function ", Quoted(name), advice));
}

}  // namespace

const Node* Parser::FunctionCall(std::string_view name, size_t start) {
  const Invocation* const call = StartCall(BuiltinKind::kFunction, name, start);
  if (name == "json") {
    std::optional<FieldPath> path = IsGiven(call->arguments[0]) ? LiteralPath(*call) : FieldPath();
    if (path) {
      return Finish({nullptr, *std::move(path)},
                    safe() ? Field::Reading::kValue : Field::Reading::kJsonFunction);
    }
  }
  program_.traits |= call->builtin->traits;
  if (call->builtin->has(Builtin::kVolatile)) ++unfocused_reads_;
  return call;
}

Parser::Operand Parser::MethodCall(Operand receiver, std::string_view name, size_t start,
                                   bool follows_focus) {
  Invocation* const call = StartCall(BuiltinKind::kMethod, name, start);
  if (receiver.node == nullptr && (name == "get" || name == "exists")) {
    if (const std::optional<FieldPath> path = LiteralPath(*call)) {
      std::ranges::copy(path->segments, std::back_inserter(receiver.path.segments));
      if (name == "get") return receiver;
      return {Finish(std::move(receiver), Field::Reading::kPresence)};
    }
  }
  program_.traits |= call->builtin->traits;
  if (call->builtin->has(Builtin::kVolatile)) ++unfocused_reads_;
  call->receiver = Finish(std::move(receiver));
  call->receiver_follows_focus = follows_focus;
  return {call};
}

std::optional<FieldPath> Parser::LiteralPath(const Invocation& call) const {
  const Datum text = call.arguments[0].literal;
  if (!text.in(kTexts) || text.size() == 0) return std::nullopt;
  FieldPath path = SplitPath(text.text(), options_.dialect);
  if (HasWildcard(path) || path.segments.size() > kMaxSourceDepth) return std::nullopt;
  return path;
}

Invocation* Parser::StartCall(BuiltinKind kind, std::string_view name, size_t start) {
  const Builtin& builtin = KnownBuiltin(kind, name, start);
  if (safe() && builtin.has(Builtin::kPipelineOnly)) {
    Scanner::FailAt(start, Concat(name, "() works only in a pipeline"));
  }
  auto* const call = program_.Add<Invocation>();
  call->builtin = &builtin;
  scanner_.Expect("(");
  if (builtin.has(Builtin::kVariadic)) {
    Entries(")", [&] { call->arguments.push_back(Argument(builtin.parameters[0])); });
  } else {
    FixedArguments(*call);
  }
  for (const Invocation::Argument& argument : call->arguments) {
    if (argument.computed == nullptr) call->literals.push_back(argument.literal);
  }
  return call;
}

void Parser::FixedArguments(Invocation& call) {
  const Builtin& builtin = *call.builtin;
  call.arguments.resize(ParameterNames(builtin).size());
  size_t count = 0;
  std::optional<bool> by_name;
  Entries(")", [&] {
    const size_t argument_start = scanner_.position();
    const size_t at = ParameterPosition(builtin, count++, by_name);
    if (IsGiven(call.arguments[at]))
      Scanner::FailAt(argument_start, "this argument is given twice");
    call.arguments[at] = Argument(builtin.parameters[at]);
  });
  for (size_t at = 0; at < call.arguments.size(); ++at) {
    if (!builtin.parameters[at].optional && !IsGiven(call.arguments[at])) {
      Scanner::FailAt(scanner_.position() - 1, Concat(builtin.name, "() needs the argument ",
                                                      Quoted(builtin.parameters[at].name)));
    }
  }
}

size_t Parser::ParameterPosition(const Builtin& builtin, size_t count,
                                 std::optional<bool>& by_name) {
  const std::vector<std::string> names = ParameterNames(builtin);
  const size_t start = scanner_.position();
  const std::string_view name = scanner_.TakeName();
  scanner_.SkipSpaces();
  const bool named = !name.empty() && scanner_.Take(":");
  if (by_name.value_or(named) != named) {
    Scanner::FailAt(start, "arguments are either all named or all without names");
  }
  by_name = named;
  if (!named) {
    scanner_.MoveTo(start);
    if (count < names.size()) return count;
    scanner_.Fail(Concat("too many arguments: ", builtin.name, "() takes ", names.size()));
  }
  scanner_.SkipLines();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    Scanner::FailAt(
        start, Concat(builtin.name, "() has no parameter ", Quoted(name), DidYouMean(name, names)));
  }
  return static_cast<size_t>(found - names.begin());
}

Invocation::Argument Parser::Argument(const Parameter& parameter) {
  if (parameter.passing == Parameter::Passing::kQuery) {
    const size_t slot = scope_.slots++;
    return {.deferred = QueryOf(slot), .slot = slot};
  }
  const size_t start = scanner_.position();
  const Node* const node = Expression();
  if (parameter.passing == Parameter::Passing::kLazy) return {.deferred = node};
  const auto* const literal = As<Literal>(node);
  if (literal == nullptr) return {.computed = node};
  if (parameter.convert == nullptr) return {.literal = literal->value};
  const Datum converted = parameter.convert(constants_, literal->value);
  if (converted.failed()) Scanner::FailAt(start, std::string(converted.text()));
  return {.literal = converted};
}

}  // namespace weir::bloblang
