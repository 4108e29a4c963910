#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "engine/bloblang/builtins.h"
#include "engine/bloblang/nodes.h"
#include "engine/bloblang/program.h"
#include "engine/bloblang/scanner.h"

namespace weir::bloblang {

/// Parses Bloblang by recursive descent, resolving names to slots and columns as it goes.
/// Expressions are in parse_expressions.cc, calls in parse_calls.cc, the rest in
/// parse_statements.cc.
class Parser {
 public:
  /// Runs `parse` on a parser of `text` that adds to `program`. A mistake becomes InvalidArgument,
  /// with a message that points at it.
  static absl::Status Run(std::string_view text, const CompileOptions& options, Program& program,
                          const std::function<void(Parser&)>& parse);

  /// The whole text, as statements or as one expression that is assigned to the root.
  Routine Mapping();
  /// The whole text, as one expression.
  Routine WholeExpression();
  /// The expression that starts at the scanner's position, which ends up after it.
  Routine EmbeddedExpression();

  Scanner& scanner() { return scanner_; }

 private:
  /// A value with the path that follows it. Without a node, the path starts at the message.
  struct Operand {
    const Node* node = nullptr;
    FieldPath path;
  };

  /// What names mean in the mapping or map being parsed.
  struct Scope {
    Operand self;
    std::vector<std::pair<std::string_view, const Node*>> parameters;
    std::map<std::string, size_t, std::less<>> variables;
    size_t slots = 0;
    bool is_map = false;
  };

  /// One more level of nesting for as long as it lives.
  class Deeper {
   public:
    explicit Deeper(Parser& parser, size_t levels = 1);
    Deeper(const Deeper&) = delete;
    Deeper& operator=(const Deeper&) = delete;
    ~Deeper() { parser_.depth_ -= levels_; }

   private:
    Parser& parser_;
    size_t levels_;
  };

  Parser(std::string_view text, const CompileOptions& options, Program& program);

  bool safe() const { return options_.dialect == Dialect::kGroupSpec; }

  const Node* Expression();
  const Node* Operators(int level);
  std::optional<Operator> TakeOperator(int level);
  const Node* Prefixed();
  const Node* Postfixed();
  Operand Primary();
  Operand Named();
  const Node* Number();
  const Node* Variable();
  Operand MetadataReference();
  const Node* Array();
  const Node* Object();
  const Node* If(const std::function<const Node*()>& body, bool is_expression);
  const Node* MatchExpression();
  void MatchCases(Match& match);
  const Node* Rebound(Operand subject);
  /// An expression that finds a value in `slot`: as `this`, or by the name before an arrow.
  const Node* QueryOf(size_t slot);
  std::optional<std::string_view> TakeLambdaName();
  /// Calls `entry` for each of those that commas separate, up to and with `closing`.
  void Entries(std::string_view closing, const std::function<void()>& entry);
  FieldPath::Segment PathSegment();

  const Node* FunctionCall(std::string_view name, size_t start);
  Operand MethodCall(Operand receiver, std::string_view name, size_t start, bool follows_focus);
  Invocation* StartCall(BuiltinKind kind, std::string_view name, size_t start);
  void FixedArguments(Invocation& call);
  size_t ParameterPosition(const Builtin& builtin, size_t count, std::optional<bool>& by_name);
  Invocation::Argument Argument(const Parameter& parameter);
  std::optional<FieldPath> LiteralPath(const Invocation& call) const;

  const Node* Statements(bool is_outermost);
  const Node* Statement(bool is_outermost);
  const Node* AssignedValue(Assignment* assignment);
  const Node* RootAssignment();
  const Node* MetadataAssignment();
  void MapDefinition();
  /// Parses the file whose quoted name is next, and gives its mapping.
  Routine Include();
  bool TakeKeyword(std::string_view keyword);
  size_t Line();

  const Node* Finish(Operand operand, Field::Reading reading = Field::Reading::kValue);
  const Node* NewLiteral(Datum value);
  const Node* NewSlot(size_t index);
  size_t VariableSlot(std::string_view name);
  /// The literal that `node` gives. Its parts, from `start` on, are all literals.
  const Node* Folded(const Node* node, size_t start);

  std::string_view text_;
  Scanner scanner_;
  CompileOptions options_;
  Program& program_;
  /// For what is evaluated while parsing.
  Context constants_;
  Scope scope_;
  size_t depth_ = 0;
  /// How often the text so far has read something other than the message in focus.
  size_t unfocused_reads_ = 0;
  size_t root_reads_ = 0;
  size_t counted_to_ = 0;
  size_t line_ = 1;
  /// Left for this text and those that it imports; shared with their parsers.
  size_t own_source_budget_;
  size_t* source_budget_ = &own_source_budget_;
};

}  // namespace weir::bloblang
