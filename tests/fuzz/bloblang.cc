#include <array>
#include <fstream>

#include "aggregators/json_text.h"
#include "engine/bloblang/column_expression.h"
#include "engine/bloblang/json.h"
#include "engine/bloblang/mapping.h"
#include "engine/common/text.h"
#include "engine/decode/decoder.h"
#include "tests/fuzz/targets.h"

// An input is the choice of a use, then `PROGRAM~MESSAGE`.

namespace weir::fuzz {
namespace {

using bloblang::ColumnExpression;

template <class Program, class Run>
void CompileAndRun(std::string_view text, std::string_view content, const Run& run) {
  const absl::StatusOr<Program> program = Program::Compile(text);
  if (!program.ok()) return;
  Arena arena;
  std::array messages = {bloblang::Message(arena.Copy(content)),
                         bloblang::Message(arena.Copy(R"({"a":[1,"b"]})"))};
  bloblang::Context context(arena, messages);
  run(*program, context);
}

void MapAndMutate(const bloblang::Mapping& mapping, bloblang::Context& context) {
  bloblang::Message mapped;
  if (mapping.Map(context, 0, mapped)) mapped.Text(*context.arena);
  if (mapping.Mutate(context, 0)) context.batch[0].Text(*context.arena);
}

void Interpolate(const bloblang::Interpolation& text, bloblang::Context& context) {
  text.Evaluate(context, 0);
}

// The lines that pass and those that fail. Nothing if the condition does not compile.
std::optional<std::string> Selection(std::string_view text, std::string_view lines) {
  const auto condition = ColumnExpression::Compile(text, ColumnExpression::Use::kCondition);
  if (!condition.ok()) return std::nullopt;
  ByteBuffer block;
  block.Append(lines);
  block.Seal();
  Events events(condition->fields().size());
  Decoder decoder(condition->fields());
  decoder.Decode(block, 0, {}, events);
  std::vector<uint32_t> rows;
  while (rows.size() < events.size()) rows.push_back(static_cast<uint32_t>(rows.size()));
  const bloblang::ColumnBatch batch{
      .columns = {events.columns(), condition->fields().size()},
      .content = [&](uint32_t row) { return EventText(block.view(), events.extents()[row]); }};
  std::vector<uint32_t> passed;
  std::vector<bloblang::RowFailure> failures;
  condition->Select(batch, rows, passed, failures);
  std::string selection;
  for (const uint32_t row : passed) selection += Concat(row, " passes\n");
  for (const auto& failure : failures) selection += Concat(failure.row, " fails\n");
  return selection;
}

// An `if` has no loop over columns, so the evaluator runs what is in it.
std::string CompareLoops(std::string_view text, std::string_view lines) {
  for (const char* const unsteady : {"now", "timestamp_", "uuid"}) {
    if (text.find(unsteady) != kNotFound) return "";
  }
  const std::optional<std::string> looped = Selection(text, lines);
  if (!looped) return "";
  return Disagreement("loops", *looped,
                      Selection(Concat("if true { ", text, "\n}"), lines).value_or(*looped));
}

std::string CheckBloblang(std::string_view input) {
  const size_t use = TakeChoice(input, 3);
  if (IsUnfitToRun(input)) return "";
  const std::string_view text = TakePart(input);
  if (use == 0) CompileAndRun<bloblang::Mapping>(text, input, MapAndMutate);
  if (use == 1) CompileAndRun<bloblang::Interpolation>(text, input, Interpolate);
  return use == 2 && !input.empty() ? CompareLoops(text, input) : "";
}

}  // namespace

Target BloblangTarget() {
  const std::string lines =
      "~{\"a\":500,\"b\":\"GET /\"}\n{\"a\":\"1.5e2\",\"b\":null}\n{\"a\":[1]}";
  Target target = {"bloblang",
                   CheckBloblang,
                   {
                       R"(1a ${! this.a } ${{! b }} ${! json("a").from_all() }~{"a":1})",
                       R"(2a >= 150.0 && !(b == "GET" || [1, "2", null].contains(a)))" + lines,
                       R"(2b.has_prefix("G") || b.re_match("T.") || this.exists("c"))" + lines,
                       R"(2(a * 2 + 1).round() > b.length() | 3)" + lines,
                   }};
  std::ifstream cases(WEIR_MAPPING_CASES);
  for (std::string line; std::getline(cases, line);) {
    Arena arena;
    const bloblang::Datum example = ParseJson(arena.Copy(line), bloblang::Numbers::kDoubles, arena);
    if (example.Find("name")->text().find("limit") != kNotFound) continue;
    target.seeds.push_back(
        Concat("0", example.Find("mapping")->text(), "~", example.Find("input")->text()));
  }
  return target;
}

}  // namespace weir::fuzz
