#include "engine/encode/row_encoder.h"

namespace weir {

std::unique_ptr<RowEncoder> NewRowEncoder(const OutputSpec& spec, const RowShape& shape) {
  switch (spec.format) {
    case OutputFormat::kNdjson:
    case OutputFormat::kJson:
      return NewJsonEncoder(spec, shape);
    case OutputFormat::kCsv:
      return NewCsvEncoder(spec, shape);
    case OutputFormat::kTable:
      return NewTableEncoder(shape);
    default:
      return nullptr;
  }
}

std::vector<std::string> HeaderNames(const RowShape& shape) {
  std::vector<std::string> names;
  if (shape.windowed) names = {"window_start", "window_end"};
  names.insert(names.end(), shape.columns.begin(), shape.columns.end());
  if (shape.has_worker) names.emplace_back("worker");
  if (shape.may_be_partial) names.emplace_back("partial");
  return names;
}

}  // namespace weir
