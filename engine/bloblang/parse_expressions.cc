#include <algorithm>
#include <array>
#include <utility>

#include "engine/bloblang/parser.h"
#include "engine/common/limits.h"
#include "engine/common/text.h"
#include "engine/decode/json_scalars.h"

namespace weir::bloblang {
namespace {

struct Spelling {
  std::string_view text;
  Operator op;
  int level;
};

// Longer spellings come before those that start them. Higher levels bind tighter.
constexpr int kTightestLevel = 3;
constexpr std::array<Spelling, 14> kSpellings{{
    {"&&", Operator::kAnd, 0},
    {"||", Operator::kOr, 0},
    {"==", Operator::kEqual, 1},
    {"!=", Operator::kNotEqual, 1},
    {"<=", Operator::kLessOrEqual, 1},
    {">=", Operator::kGreaterOrEqual, 1},
    {"<", Operator::kLess, 1},
    {">", Operator::kGreater, 1},
    {"+", Operator::kAdd, 2},
    {"-", Operator::kSubtract, 2},
    {"*", Operator::kMultiply, 3},
    {"/", Operator::kDivide, 3},
    {"%", Operator::kRemainder, 3},
    {"|", Operator::kCoalesce, 3},
}};

bool IsLiteral(const Node* node) { return As<Literal>(node) != nullptr; }

}  // namespace

Parser::Deeper::Deeper(Parser& parser, size_t levels) : parser_(parser), levels_(levels) {
  if (parser.depth_ + levels > kMaxSourceDepth) parser.scanner_.Fail("nesting is deeper than 256");
  parser.depth_ += levels;
}

const Node* Parser::Expression() {
  const Deeper deeper(*this);
  return Operators(0);
}

std::optional<Operator> Parser::TakeOperator(int level) {
  scanner_.SkipSpaces();
  const std::string_view rest = scanner_.rest();
  if (rest.starts_with("<>")) scanner_.FailExpecting("an operator");
  for (const Spelling& spelling : kSpellings) {
    if (!rest.starts_with(spelling.text)) continue;
    if (spelling.level != level) break;
    scanner_.Take(spelling.text);
    return spelling.op;
  }
  return std::nullopt;
}

const Node* Parser::Operators(int level) {
  const auto operand = [&] { return level == kTightestLevel ? Prefixed() : Operators(level + 1); };
  const Node* result = operand();
  Chain* chain = nullptr;
  while (const std::optional<Operator> op = TakeOperator(level)) {
    const size_t start = scanner_.position() - 1;
    if (safe() && level == 0 && chain != nullptr && chain->links[0].op != *op) {
      Scanner::FailAt(start - 1,
                      "&& and || have the same precedence in Bloblang; add parentheses to say "
                      "which comes first");
    }
    if (chain == nullptr) {
      chain = program_.Add<Chain>();
      chain->first = std::exchange(result, chain);
    }
    scanner_.SkipLines();
    chain->links.push_back({*op, operand()});
    const bool may_fold = level > 0 && *op != Operator::kCoalesce && chain->links.size() == 1;
    if (may_fold && IsLiteral(chain->first) && IsLiteral(chain->links[0].operand)) {
      result = Folded(std::exchange(chain, nullptr), start);
    }
  }
  return result;
}

const Node* Parser::Prefixed() {
  const size_t start = scanner_.position();
  const bool negates = scanner_.Take("!");
  if (!negates && !scanner_.Take("-")) return Postfixed();
  const Deeper deeper(*this);
  scanner_.SkipSpaces();
  const Node* const operand = Prefixed();
  if (negates) {
    auto* const negation = program_.Add<Not>();
    negation->operand = operand;
    return negation;
  }
  const auto* const literal = As<Literal>(operand);
  if (literal != nullptr && literal->value.is(Type::kNumberText) &&
      literal->value.text()[0] != '-') {
    return NewLiteral(
        Datum::Text(Type::kNumberText, constants_.Copy(Concat("-", literal->value.text()))));
  }
  auto* const difference = program_.Add<Chain>();
  difference->first = NewLiteral(Datum::Int(0));
  difference->links.push_back({Operator::kSubtract, operand});
  return literal != nullptr ? Folded(difference, start) : difference;
}

const Node* Parser::Postfixed() {
  const size_t reads_before = unfocused_reads_;
  Operand operand = Primary();
  for (size_t calls = 0; scanner_.Take(".");) {
    const Deeper deeper(*this, calls);
    scanner_.SkipLines();
    const size_t start = scanner_.position();
    if (scanner_.Take("(")) {
      operand = {Rebound(std::move(operand))};
      ++calls;
      continue;
    }
    const bool quoted = scanner_.Peek() == '"';
    FieldPath::Segment segment = PathSegment();
    if (!quoted && scanner_.Peek() == '(') {
      operand =
          MethodCall(std::move(operand), segment.name, start, unfocused_reads_ == reads_before);
      ++calls;
    } else {
      if (operand.path.segments.size() == kMaxNesting) scanner_.Fail("the path is too deep");
      operand.path.segments.push_back(std::move(segment));
    }
  }
  return Finish(std::move(operand));
}

FieldPath::Segment Parser::PathSegment() {
  if (scanner_.Peek() == '"') return {scanner_.TakeString(), true};
  const std::string_view name = scanner_.TakeSegment();
  if (name.empty()) scanner_.Fail("expected the name of a field or a method");
  // Only a group spec looks for members whose names hold dots.
  return {std::string(name), !safe()};
}

Parser::Operand Parser::Primary() {
  if (scanner_.Take("(")) {
    scanner_.SkipLines();
    const Node* const inner = Expression();
    scanner_.SkipLines();
    scanner_.Expect(")");
    return {inner};
  }
  switch (scanner_.Peek()) {
    case '"':
      return {NewLiteral(Datum::String(constants_.Copy(scanner_.TakeString())))};
    case '[':
      return {Array()};
    case '{':
      return {Object()};
    case '$':
      return {Variable()};
    case '@':
      return MetadataReference();
    default:
      return IsDigit(scanner_.Peek()) ? Operand{Number()} : Named();
  }
}

Parser::Operand Parser::Named() {
  const size_t start = scanner_.position();
  const std::string_view name = scanner_.TakeName();
  if (name.empty()) scanner_.FailExpecting("a value");
  if (name == "true" || name == "false") return {NewLiteral(Datum::Bool(name == "true"))};
  if (name == "null") return {NewLiteral(Datum::Null())};
  if (name == "if") return {If([&] { return Expression(); }, true)};
  if (name == "match") return {MatchExpression()};
  if (scanner_.Peek() == '(') return {FunctionCall(name, start)};
  ++unfocused_reads_;
  if (name == "root" && !safe()) {
    ++root_reads_;
    return {program_.Add<Root>()};
  }
  for (const auto& [parameter, slot] : scope_.parameters) {
    if (parameter == name) return {slot};
  }
  Operand operand = scope_.self;
  if (name != "this") {
    scanner_.MoveTo(start);
    operand.path.segments.push_back(PathSegment());
  }
  return operand;
}

const Node* Parser::Number() {
  std::string_view digits = scanner_.TakeNumber();
  while (digits.size() > 1 && digits[0] == '0' && digits[1] != '.') digits.remove_prefix(1);
  const Datum spelled = Datum::Text(Type::kNumberText, constants_.Copy(digits));
  const Datum number = Calculable(spelled);
  const bool too_long = number.is(Type::kDouble) && digits.find('.') == std::string_view::npos;
  return NewLiteral(too_long ? spelled : number);
}

const Node* Parser::Variable() {
  if (safe())
    scanner_.Fail("there are no variables here; a field that starts with $ needs this. before it");
  scanner_.Expect("$");
  const std::string_view name = scanner_.TakeName();
  if (name.empty()) scanner_.Fail("expected the name of a variable");
  ++unfocused_reads_;
  auto* const variable = program_.Add<Slot>();
  variable->index = VariableSlot(name);
  variable->variable = name;
  return variable;
}

Parser::Operand Parser::MetadataReference() {
  if (safe())
    scanner_.Fail("events have no metadata; a field that starts with @ needs this. before it");
  scanner_.Expect("@");
  ++unfocused_reads_;
  Operand operand{program_.Add<Metadata>()};
  const bool quoted = scanner_.Peek() == '"';
  std::string key = quoted ? scanner_.TakeString() : std::string(scanner_.TakeName());
  if (quoted || !key.empty()) operand.path.segments.push_back({std::move(key), true});
  return operand;
}

void Parser::Entries(std::string_view closing, const std::function<void()>& entry) {
  scanner_.SkipLines();
  while (!scanner_.Take(closing)) {
    entry();
    scanner_.SkipLines();
    if (scanner_.Take(closing)) return;
    if (!scanner_.Take(",")) scanner_.FailExpecting(Concat("a comma or ", closing));
    scanner_.SkipLines();
  }
}

const Node* Parser::Array() {
  const size_t start = scanner_.position();
  scanner_.Expect("[");
  auto* const array = program_.Add<ArrayLiteral>();
  Entries("]", [&] { array->items.push_back(Expression()); });
  return std::ranges::all_of(array->items, IsLiteral) ? Folded(array, start) : array;
}

const Node* Parser::Object() {
  const size_t start = scanner_.position();
  scanner_.Expect("{");
  auto* const object = program_.Add<ObjectLiteral>();
  bool names_are_literal = true;
  bool values_are_literal = true;
  Entries("}", [&] {
    const size_t name_start = scanner_.position();
    const Node* const name = Expression();
    if (IsLiteral(name) && !As<Literal>(name)->value.in(kTexts)) {
      Scanner::FailAt(name_start, "the key of an object must be a string");
    }
    scanner_.SkipLines();
    scanner_.Expect(":");
    scanner_.SkipLines();
    object->members.emplace_back(name, Expression());
    names_are_literal = names_are_literal && IsLiteral(name);
    values_are_literal = values_are_literal && IsLiteral(object->members.back().second);
  });
  if (!names_are_literal) return object;
  // Sorted once here, the members need no moving for each message.
  const auto name_of = [](const auto& member) {
    return static_cast<const Literal*>(member.first)->value.text();
  };
  std::ranges::stable_sort(object->members, {}, name_of);
  object->is_in_order =
      std::ranges::adjacent_find(object->members, {}, name_of) == object->members.end();
  return values_are_literal ? Folded(object, start) : object;
}

const Node* Parser::If(const std::function<const Node*()>& body, bool is_expression) {
  auto* const conditional = program_.Add<Conditional>();
  conditional->accepts_null = is_expression;
  for (bool has_condition = true;;) {
    scanner_.SkipSpaces();
    const Node* const condition = has_condition ? Expression() : nullptr;
    scanner_.SkipLines();
    scanner_.Expect("{");
    scanner_.SkipLines();
    conditional->branches.push_back({condition, body()});
    scanner_.SkipLines();
    scanner_.Expect("}");
    const size_t end = scanner_.position();
    scanner_.SkipLines();
    if (!has_condition || !scanner_.TakeWord("else")) {
      scanner_.MoveTo(end);
      return conditional;
    }
    scanner_.SkipSpaces();
    has_condition = scanner_.TakeWord("if");
  }
}

const Node* Parser::MatchExpression() {
  auto* const match = program_.Add<Match>();
  scanner_.SkipSpaces();
  if (scanner_.Peek() == '{') {
    MatchCases(*match);
    return match;
  }
  auto* const binding = program_.Add<Binding>();
  binding->value = Expression();
  binding->slot = scope_.slots++;
  binding->body = match;
  Operand outer = std::exchange(scope_.self, {NewSlot(binding->slot)});
  scanner_.SkipLines();
  MatchCases(*match);
  scope_.self = std::move(outer);
  return binding;
}

void Parser::MatchCases(Match& match) {
  scanner_.Expect("{");
  scanner_.SkipLines();
  while (!scanner_.Take("}")) {
    const Node* const pattern = scanner_.TakeWord("_") ? nullptr : Expression();
    scanner_.SkipSpaces();
    scanner_.Expect("=>");
    scanner_.SkipLines();
    match.cases.push_back({pattern, IsLiteral(pattern), Expression()});
    if (IsLiteral(pattern) && match.subject == nullptr) {
      ++unfocused_reads_;
      match.subject = Finish(scope_.self);
    }
    const bool line_ended = scanner_.SkipLines();
    if (!scanner_.Take(",") && !line_ended && scanner_.Peek() != '}') {
      scanner_.FailExpecting("a comma, a new line or }");
    }
    scanner_.SkipLines();
  }
}

const Node* Parser::Rebound(Operand subject) {
  scanner_.SkipLines();
  const size_t start = scanner_.position();
  const bool is_lambda = TakeLambdaName().has_value();
  scanner_.MoveTo(start);
  const Node* result = nullptr;
  if (subject.node == nullptr && !is_lambda) {
    // Paths inside go on from the subject's, so they too can be columns.
    Operand outer = std::exchange(scope_.self, std::move(subject));
    result = Expression();
    scope_.self = std::move(outer);
  } else {
    auto* const binding = program_.Add<Binding>();
    binding->value = Finish(std::move(subject));
    binding->slot = scope_.slots++;
    binding->body = QueryOf(binding->slot);
    result = binding;
  }
  scanner_.SkipLines();
  scanner_.Expect(")");
  return result;
}

std::optional<std::string_view> Parser::TakeLambdaName() {
  const size_t start = scanner_.position();
  const std::string_view name = scanner_.TakeName();
  scanner_.SkipSpaces();
  if (!name.empty() && scanner_.Take("->")) return name;
  scanner_.MoveTo(start);
  return std::nullopt;
}

const Node* Parser::QueryOf(size_t slot) {
  const size_t start = scanner_.position();
  const std::optional<std::string_view> name = TakeLambdaName();
  if (!name) {
    Operand outer = std::exchange(scope_.self, {NewSlot(slot)});
    const Node* const body = Expression();
    scope_.self = std::move(outer);
    return body;
  }
  const bool taken = std::ranges::any_of(
      scope_.parameters, [&](const auto& parameter) { return parameter.first == *name; });
  if (taken || *name == "this" || *name == "root") {
    Scanner::FailAt(start, Concat("the name ", *name, " already has a meaning here"));
  }
  scanner_.SkipLines();
  scope_.parameters.emplace_back(*name == "_" ? "" : *name, NewSlot(slot));
  const Node* const body = Expression();
  scope_.parameters.pop_back();
  return body;
}

const Node* Parser::Finish(Operand operand, Field::Reading reading) {
  if (operand.node != nullptr) {
    if (operand.path.segments.empty()) return operand.node;
    auto* const descent = program_.Add<Descent>();
    descent->parent = operand.node;
    descent->path = std::move(operand.path);
    return descent;
  }
  auto* const field = program_.Add<Field>();
  field->path = std::move(operand.path);
  field->reading = reading;
  const bool whole = field->path.segments.empty();
  if (std::vector<FieldPath>* const fields = options_.fields;
      fields != nullptr && (safe() || (!whole && fields->size() < kMaxFields))) {
    field->column = static_cast<size_t>(std::ranges::find(*fields, field->path) - fields->begin());
    if (field->column == kMaxFields) scanner_.Fail("the expression reads over 10,000 fields");
    if (field->column == fields->size()) fields->push_back(field->path);
  }
  return field;
}

const Node* Parser::NewLiteral(Datum value) {
  auto* const literal = program_.Add<Literal>();
  literal->value = value;
  return literal;
}

const Node* Parser::NewSlot(size_t index) {
  auto* const slot = program_.Add<Slot>();
  slot->index = index;
  return slot;
}

size_t Parser::VariableSlot(std::string_view name) {
  const auto [entry, added] = scope_.variables.try_emplace(std::string(name), scope_.slots);
  if (added) ++scope_.slots;
  return entry->second;
}

const Node* Parser::Folded(const Node* node, size_t start) {
  const Datum value = node->Evaluate(constants_);
  if (value.is(Type::kError)) Scanner::FailAt(start, std::string(value.text()));
  return value.failed() ? node : NewLiteral(value);
}

}  // namespace weir::bloblang
