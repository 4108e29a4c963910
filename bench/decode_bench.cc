// A block's bytes to columns, and conditions on those.

#include <algorithm>
#include <string>
#include <vector>

#include "bench/generated_block.h"
#include "bench/support.h"
#include "engine/bloblang/column_expression.h"
#include "engine/decode/csv_header.h"
#include "weir/engine.h"

namespace weir::bench {
namespace {

// Enough different blocks that the branch predictor cannot learn them.
constexpr size_t kBlocks = 16;

template <class Decode>
void DecodeBlocks(benchmark::State& state, std::vector<ByteBuffer>& blocks, Decode decode) {
  Events events(GeneratedBlock::Fields().size());
  uint64_t count = 0;
  uint64_t bytes = 0;
  while (state.KeepRunning()) {
    count = bytes = 0;
    for (ByteBuffer& block : blocks) {
      events.Clear();
      decode(block, events);
      if (!events.faults.empty()) return state.SkipWithError(events.faults[0].message.c_str());
      count += events.size();
      bytes += block.size();
    }
  }
  ReportRates(state, count, bytes);
}

template <class Respell>
std::vector<ByteBuffer> Blocks(size_t width, Respell respell) {
  measure::EventGenerator generator({.width = width});
  std::vector<ByteBuffer> blocks(kBlocks);
  for (ByteBuffer& block : blocks) {
    while (block.size() < EngineOptions().block_bytes) block.Append(respell(generator.Lines(1)));
    block.Seal();
  }
  return blocks;
}

void DecodeJson(benchmark::State& state) {
  auto blocks = Blocks(state.range(0), [](std::string line) { return line; });
  const std::vector<FieldPath> fields = GeneratedBlock::Fields();
  JsonDecoder decoder(fields, /*learn=*/state.range(1) != 0);
  DecodeBlocks(state, blocks, [&](ByteBuffer& block, Events& events) {
    decoder.Decode(block.view(), 0, Syntax::kJsonLines, events);
  });
}
BENCHMARK(DecodeJson)->ArgNames({"width", "layouts"})->ArgsProduct({{64, 256, 1024, 4096}, {0, 1}});

// The first `cells` values of a generated event, quotes and all.
std::string CsvLine(const std::string& json, size_t cells) {
  std::string line;
  for (size_t at = 0; cells > 0; --cells) {
    at = json.find(':', at) + 1;
    line += json.substr(at, json.find_first_of(",}", at) - at) + (cells > 1 ? ',' : '\n');
  }
  return line;
}

void DecodeCsv(benchmark::State& state) {
  const auto cells = static_cast<size_t>(state.range(0));
  auto blocks = Blocks(64 * cells, [&](const std::string& json) { return CsvLine(json, cells); });
  const Format format{
      .syntax = Syntax::kCsv, .header = std::vector<std::string>(cells), .columns = {0, 1, 2}};
  const std::vector<FieldPath> fields = GeneratedBlock::Fields();
  Decoder decoder(fields);
  DecodeBlocks(state, blocks, [&](ByteBuffer& block, Events& events) {
    decoder.Decode(block, 0, format, events);
  });
}
BENCHMARK(DecodeCsv)->ArgName("cells")->Arg(3)->Arg(12)->Arg(48);

void Condition(benchmark::State& state, const char* text) {
  using bloblang::ColumnExpression;
  const GeneratedBlock block({.keys = 4}, 16'384);
  const auto condition =
      Checked(ColumnExpression::Compile(text, ColumnExpression::Use::kCondition));
  const std::vector<FieldPath> fields = GeneratedBlock::Fields();
  std::vector<const Value*> columns;
  for (const FieldPath& field : condition.fields()) {
    const auto position = std::find(fields.begin(), fields.end(), field) - fields.begin();
    columns.push_back(block.events.columns()[position]);
  }
  std::vector<uint32_t> passed;
  std::vector<bloblang::RowFailure> failures;
  while (state.KeepRunning()) condition.Select({columns}, block.rows, passed, failures);
  if (!failures.empty()) return state.SkipWithError(failures[0].message.c_str());
  ReportRates(state, block.rows.size());
}
BENCHMARK_CAPTURE(Condition, text_equals, R"(key == "key-1")");
BENCHMARK_CAPTURE(Condition, number_above, "value > 50");
BENCHMARK_CAPTURE(Condition, both, R"(key != "key-1" && value <= 20)");
BENCHMARK_CAPTURE(Condition, method, R"(key.has_suffix("1"))");
BENCHMARK_CAPTURE(Condition, regex, R"(key.re_match("-[12]$"))");
BENCHMARK_CAPTURE(Condition, arithmetic, "value * 2 + 1 > 100");

}  // namespace
}  // namespace weir::bench
