// Rows to bytes.

#include <vector>

#include "bench/generated_block.h"
#include "bench/support.h"
#include "engine/encode/row_encoder.h"

namespace weir::bench {
namespace {

void Encode(benchmark::State& state, OutputFormat format) {
  const RowShape shape{.windowed = true, .columns = {"key", "count", "sum"}};
  const GeneratedBlock block({.keys = 1'000'000}, 4096);
  std::vector<Value> cells;
  for (const uint32_t row : block.rows) {
    cells.insert(cells.end(),
                 {block.column(GeneratedBlock::kKey)[row], Value::Int(row), block.numbers[row]});
  }
  std::vector<Row> rows;
  for (const size_t row : block.rows) rows.push_back({.values = {&cells[3 * row], 3}});
  const Section section{"2025-01-01T00:00:00Z", "2025-01-01T00:01:00Z", rows};
  const auto encoder = NewRowEncoder({format}, shape);
  ByteBuffer text;
  while (state.KeepRunning()) {
    text.Clear();
    encoder->MeasureAndEncode(section, text);
  }
  ReportRates(state, rows.size(), text.size());
}
BENCHMARK_CAPTURE(Encode, ndjson, OutputFormat::kNdjson);
BENCHMARK_CAPTURE(Encode, csv, OutputFormat::kCsv);
BENCHMARK_CAPTURE(Encode, table, OutputFormat::kTable);

}  // namespace
}  // namespace weir::bench
