#include "engine/bloblang/mapping.h"

#include <utility>

#include "engine/bloblang/json.h"
#include "engine/bloblang/parser.h"
#include "engine/common/status_macros.h"

namespace weir::bloblang {
namespace {

// Runs `evaluate`, for which a limit is one more failure.
template <class Evaluate>
Datum WithinLimits(Context& context, Evaluate evaluate) {
  try {
    return evaluate();
  } catch (const LimitReached& limit) {
    context.allocated = 0;
    return context.Fail(limit.message);
  }
}

void SetContent(Datum root, Message& message) {
  if (root.in(kTexts)) {
    message.SetText(root.text());
  } else if (!root.is(Type::kNothing)) {
    message.SetDocument(root);
  }
}

Datum Surrounded(Context& context, std::string_view before, std::string_view text,
                 std::string_view after) {
  if (before.empty() && after.empty()) return Datum::String(text);
  const std::span<char> joined = context.Allocate<char>(before.size() + text.size() + after.size());
  char* to = joined.data();
  for (const std::string_view piece : {before, text, after}) to += piece.copy(to, piece.size());
  return Datum::String({joined.data(), joined.size()});
}

void CutInterpolation(Parser& parser, std::vector<Interpolation::Piece>& pieces) {
  Scanner& scanner = parser.scanner();
  pieces.emplace_back();
  while (!scanner.done()) {
    const size_t escape_end =
        scanner.rest().starts_with("${{!") ? scanner.rest().find("}}") : std::string::npos;
    if (escape_end != std::string::npos) {
      pieces.back().text.append("$").append(scanner.rest().substr(2, escape_end - 1));
      scanner.MoveTo(scanner.position() + escape_end + 2);
    } else if (scanner.Take("${!")) {
      pieces.back().expression = parser.EmbeddedExpression();
      scanner.Expect("}");
      pieces.emplace_back();
    } else {
      pieces.back().text.push_back(scanner.Peek());
      scanner.MoveTo(scanner.position() + 1);
    }
  }
}

}  // namespace

absl::StatusOr<Mapping> Mapping::Compile(std::string_view text, const CompileOptions& options) {
  auto program = std::make_shared<Program>();
  WEIR_RETURN_IF_ERROR(Parser::Run(text, options, *program,
                                   [&](Parser& parser) { program->main = parser.Mapping(); }));
  return Mapping(std::move(program));
}

Datum Mapping::Run(Context& context) const {
  context.program = program_.get();
  context.failed_line = 0;
  const Datum outcome = WithinLimits(context, [&] { return program_->main.Run(context); });
  if (!outcome.failed()) return context.root;
  if (context.failed_line == 0) return outcome;
  return WithinLimits(context, [&] {
    return context.Fail("failed assignment (line ", std::to_string(context.failed_line),
                        "): ", outcome.text());
  });
}

Datum Mapping::Evaluate(Context& context, size_t index) const {
  context.MoveTo(index);
  return Run(context);
}

bool Mapping::Map(Context& context, size_t index, Message& result) const {
  const Datum root = Evaluate(context, index);
  if (root.is(Type::kDeleted)) return false;
  result = context.batch[index];
  if (root.failed()) {
    result.error = Datum::String(root.text());
  } else {
    result.metadata = context.metadata;
    SetContent(root, result);
  }
  return true;
}

bool Mapping::Mutate(Context& context, size_t index) const {
  context.MoveTo(index);
  Message& message = *context.message;
  const Datum document = message.Document(*context.lasting_arena);
  if (!document.failed()) message.SetDocument(context.root = document);
  context.edits_metadata = true;
  context.edits_document = !document.failed();
  const Datum root = Run(context);
  context.edits_metadata = context.edits_document = false;
  if (root.is(Type::kDeleted)) return false;
  if (root.failed()) {
    message.error = Datum::String(root.text());
  } else {
    SetContent(root, message);
  }
  return true;
}

Datum Mapping::Check(Context& context, size_t index) const {
  Datum result = Evaluate(context, index);
  if (result.is(Type::kBool)) return result;
  if (result.in(kTexts))
    result = ParseJson(context.Copy(result.text()), Numbers::kAsSpelled, *context.arena);
  if (result.is(Type::kNothing)) result = context.message->Document(*context.lasting_arena);
  return ExpectBool(context, result);
}

absl::StatusOr<Interpolation> Interpolation::Compile(std::string_view text,
                                                     const CompileOptions& options) {
  auto program = std::make_shared<Program>();
  Interpolation interpolation;
  WEIR_RETURN_IF_ERROR(Parser::Run(text, options, *program, [&](Parser& parser) {
    CutInterpolation(parser, interpolation.pieces_);
  }));
  interpolation.program_ = std::move(program);
  return interpolation;
}

Datum Interpolation::Evaluate(Context& context, size_t index) const {
  if (is_constant()) return Datum::String(pieces_[0].text);
  context.MoveTo(index);
  context.program = program_.get();
  return WithinLimits(context, [&] {
    if (pieces_.size() == 2) {
      WEIR_EVALUATE(value, pieces_[0].expression.Run(context));
      return Surrounded(context, pieces_[0].text, ToText(context, value), pieces_[1].text);
    }
    TextBuilder text;
    for (const Piece& piece : pieces_) {
      text.Append(piece.text);
      if (piece.expression.body == nullptr) break;
      WEIR_EVALUATE(value, piece.expression.Run(context));
      AppendText(value, text.buffer());
    }
    return text.Finish(context);
  });
}

std::string_view TextWithinLimits(Context& context, Datum value) {
  return WithinLimits(context, [&] { return Datum::String(ToText(context, value)); }).text();
}

}  // namespace weir::bloblang
