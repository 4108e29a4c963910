#include <algorithm>
#include <filesystem>
#include <utility>

#include "aggregators/json_text.h"
#include "engine/bloblang/parser.h"
#include "engine/common/advice.h"
#include "engine/common/descriptor.h"
#include "engine/common/limits.h"
#include "engine/common/text.h"

namespace weir::bloblang {
namespace {

size_t CountLineEnds(std::string_view text) {
  return static_cast<size_t>(std::ranges::count(text, '\n'));
}

// Null unless the statement could be a step of a MemberRun.
const Assignment* AsMemberAssignment(const Node* statement) {
  const auto* const assignment = As<Assignment>(statement);
  const bool fits = assignment != nullptr && assignment->target == Assignment::Target::kRoot &&
                    assignment->path.segments.size() == 1 && !assignment->reads_root;
  return fits ? assignment : nullptr;
}

void JoinMemberRuns(Block& block, Program& program) {
  const auto statements = std::exchange(block.statements, {});
  for (size_t at = 0; at < statements.size();) {
    std::map<std::string_view, size_t> positions;
    std::vector<MemberRun::Step> steps;
    for (const auto& [statement, line] : std::span(statements).subspan(at)) {
      const Assignment* const next = AsMemberAssignment(statement);
      if (next == nullptr || !positions.emplace(next->path.segments[0].name, steps.size()).second)
        break;
      steps.push_back({next, line});
    }
    block.statements.push_back(statements[at]);
    at += std::max<size_t>(steps.size(), 1);
    if (steps.size() < 2) continue;
    auto* const run = program.Add<MemberRun>();
    for (const auto& [name, position] : positions) {
      steps[position].rank = run->names.size();
      run->names.push_back(name);
    }
    run->steps = std::move(steps);
    block.statements.back().first = run;
  }
}

}  // namespace

Parser::Parser(std::string_view text, const CompileOptions& options, Program& program)
    : text_(text),
      scanner_(text, options.dialect),
      options_(options),
      program_(program),
      constants_(program.literals, {}),
      own_source_budget_(kMaxSourceBytes - text.size()) {
  constants_.dialect = options.dialect;
}

absl::Status Parser::Run(std::string_view text, const CompileOptions& options, Program& program,
                         const std::function<void(Parser&)>& parse) {
  if (text.size() > kMaxSourceBytes) return UsageError("the expression is longer than 1 MiB");
  try {
    Parser parser(text, options, program);
    parse(parser);
    return absl::OkStatus();
  } catch (const SyntaxError& error) {
    if (options.mistake_line != nullptr) {
      *options.mistake_line = 1 + CountLineEnds(text.substr(0, error.offset));
    }
    return UsageError(error.message, PointAt(text, error.offset));
  } catch (const LimitReached& limit) {
    return UsageError(limit.message);
  }
}

Routine Parser::EmbeddedExpression() {
  scope_ = {};
  scanner_.SkipLines();
  const Node* const body = Expression();
  scanner_.SkipLines();
  return {body, scope_.slots};
}

Routine Parser::WholeExpression() {
  const Routine routine = EmbeddedExpression();
  if (!scanner_.done()) scanner_.FailExpecting("an operator or the end");
  return routine;
}

Routine Parser::Mapping() {
  scanner_.SkipLines();
  const size_t start = scanner_.position();
  if (scanner_.done()) scanner_.Fail("the mapping is empty");
  if (TakeKeyword("from") && scanner_.Peek() == '"') {
    const Routine included = Include();
    scanner_.SkipLines();
    if (!scanner_.done()) scanner_.Fail("nothing may follow from");
    return included;
  }
  // An `if` can start either form, so the one that gets further is the one that was meant.
  SyntaxError as_expression;
  try {
    scanner_.MoveTo(start);
    const size_t line = Line();
    const Routine expression = WholeExpression();
    auto* const assignment = program_.Add<Assignment>();
    assignment->value = expression.body;
    auto* const block = program_.Add<Block>();
    block->statements.emplace_back(assignment, line);
    return {block, expression.slots};
  } catch (SyntaxError& error) {
    as_expression = std::move(error);
  }
  try {
    scanner_.MoveTo(start);
    scope_ = {};
    const Node* const body = Statements(true);
    return {body, scope_.slots};
  } catch (const SyntaxError& error) {
    if (error.offset >= as_expression.offset) throw;
    Scanner::FailAt(as_expression.offset, std::move(as_expression.message));
  }
}

const Node* Parser::Statements(bool is_outermost) {
  const Deeper deeper(*this, is_outermost ? 0 : 1);
  auto* const block = program_.Add<Block>();
  const auto ended = [&] { return scanner_.done() || (!is_outermost && scanner_.Peek() == '}'); };
  while (!ended()) {
    const size_t line = Line();
    if (const Node* const statement = Statement(is_outermost)) {
      block->statements.emplace_back(statement, line);
    }
    if (!scanner_.SkipLines() && !ended()) scanner_.FailExpecting("the end of the line");
  }
  JoinMemberRuns(*block, program_);
  return block;
}

bool Parser::TakeKeyword(std::string_view keyword) {
  const size_t start = scanner_.position();
  if (scanner_.Take(keyword) && scanner_.SkipSpaces() && scanner_.Peek() != '=') return true;
  scanner_.MoveTo(start);
  return false;
}

const Node* Parser::Statement(bool is_outermost) {
  const size_t start = scanner_.position();
  if (scanner_.TakeWord("if")) return If([&] { return Statements(false); }, false);
  if (TakeKeyword("let")) {
    auto* const assignment = program_.Add<Assignment>();
    assignment->target = Assignment::Target::kVariable;
    assignment->slot = VariableSlot(PathSegment().name);
    return AssignedValue(assignment);
  }
  if (scanner_.TakeWord("meta") && (scanner_.Peek() == ' ' || scanner_.Peek() == '\t')) {
    if (scope_.is_map) Scanner::FailAt(start, "a map cannot set metadata");
    return MetadataAssignment();
  }
  scanner_.MoveTo(start);
  const bool defines = TakeKeyword("map");
  if (!defines && !TakeKeyword("import")) return RootAssignment();
  if (!is_outermost) Scanner::FailAt(start, "maps and imports belong at the top of a mapping");
  if (defines) {
    MapDefinition();
  } else {
    Include();
  }
  return nullptr;
}

const Node* Parser::AssignedValue(Assignment* assignment) {
  const bool space_before = scanner_.SkipSpaces();
  if (scanner_.Peek() != '=' || scanner_.Peek(1) == '=') scanner_.Fail("expected =");
  const size_t sign = scanner_.position();
  scanner_.Take("=");
  if (!space_before || !scanner_.SkipSpaces())
    Scanner::FailAt(sign, "= needs a space on both sides");
  const size_t root_reads = root_reads_;
  assignment->value = Expression();
  assignment->reads_root = root_reads_ > root_reads;
  return assignment;
}

const Node* Parser::RootAssignment() {
  auto* const assignment = program_.Add<Assignment>();
  std::vector<FieldPath::Segment>& path = assignment->path.segments;
  const std::string_view first = scanner_.TakeName();
  if (first.empty()) scanner_.FailExpecting("a statement");
  if (first != "root" && first != "this") path.push_back({std::string(first), true});
  while (scanner_.Take(".")) {
    if (path.size() == kMaxNesting) scanner_.Fail("the path is too deep");
    path.push_back(PathSegment());
  }
  return AssignedValue(assignment);
}

const Node* Parser::MetadataAssignment() {
  auto* const assignment = program_.Add<Assignment>();
  assignment->target = Assignment::Target::kMetadata;
  const size_t after_keyword = scanner_.position();
  scanner_.SkipSpaces();
  if (scanner_.Peek() == '=') {
    scanner_.MoveTo(after_keyword);
  } else {
    assignment->path.segments.push_back(PathSegment());
  }
  return AssignedValue(assignment);
}

void Parser::MapDefinition() {
  const size_t start = scanner_.position();
  const std::string name = PathSegment().name;
  scanner_.SkipLines();
  scanner_.Expect("{");
  scanner_.SkipLines();
  Scope outer = std::exchange(scope_, {.self = {NewSlot(0)}, .slots = 1, .is_map = true});
  const Node* const body = Statements(false);
  scanner_.Expect("}");
  if (!program_.maps.try_emplace(name, Routine{body, scope_.slots}).second) {
    Scanner::FailAt(start, Concat("there is already a map called ", Quoted(name)));
  }
  scope_ = std::move(outer);
}

Routine Parser::Include() {
  const size_t start = scanner_.position();
  // Each import counts as many levels, so that a cycle ends early.
  const Deeper deeper(*this, 8);
  const std::filesystem::path path =
      std::filesystem::path(options_.directory) / scanner_.TakeString();
  // A pipe would keep the parser waiting.
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) {
    Scanner::FailAt(start, Concat("cannot read ", Quoted(path.native())));
  }
  const absl::StatusOr<std::string> text = ReadSmallFile(path);
  if (!text.ok()) Scanner::FailAt(start, std::string(text.status().message()));
  if (text->size() > *source_budget_) {
    Scanner::FailAt(start, "with its imports, the mapping is longer than 1 MiB");
  }
  *source_budget_ -= text->size();
  CompileOptions options = options_;
  options.directory = path.parent_path();
  Parser parser(*text, options, program_);
  parser.depth_ = depth_;
  parser.source_budget_ = source_budget_;
  try {
    return parser.Mapping();
  } catch (const SyntaxError& error) {
    const size_t line = 1 + CountLineEnds(std::string_view(*text).substr(0, error.offset));
    Scanner::FailAt(start, Concat(path.native(), ":", line, ": ", error.message));
  }
}

size_t Parser::Line() {
  const size_t position = std::max(scanner_.position(), counted_to_);
  line_ += CountLineEnds(text_.substr(counted_to_, position - counted_to_));
  counted_to_ = position;
  return line_;
}

}  // namespace weir::bloblang
