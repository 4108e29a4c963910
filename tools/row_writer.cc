#include "tools/row_writer.h"

#include <utility>

namespace weir::cli {

void RowWriter::Open(const std::vector<std::string>& columns, NumberStyle style) {
  if (encoder_ != nullptr) return;
  encoder_ = NewRowEncoder(output_, {.columns = columns});
  width_ = columns.size();
  style_ = style;
}

absl::Status RowWriter::Write(std::span<const Value> cells) {
  if (cells.empty()) return absl::OkStatus();
  Arena arena;
  std::vector<Value> converted;
  if (converts_numbers_) {
    for (const Value& cell : cells)
      converted.push_back(NumberIfSpelled(arena.Copy(cell), style_, arena));
    cells = converted;
  }
  std::vector<Row> rows;
  for (; !cells.empty(); cells = cells.subspan(width_))
    rows.push_back({.values = cells.first(width_)});
  return Encode(rows, /*last=*/false);
}

absl::Status RowWriter::End() { return width_ == 0 ? absl::OkStatus() : Encode({}, /*last=*/true); }

absl::Status RowWriter::Encode(std::span<const Row> rows, bool last) {
  text_.Clear();
  if (started_ || !last) {
    const bool first = !std::exchange(started_, true);
    const Section section{
        .rows = rows, .opens_window = first, .closes_window = last, .opens_output = first};
    encoder_->MeasureAndEncode(section, text_);
  }
  if (last) encoder_->End(!started_, text_);
  return text_.empty() ? absl::OkStatus() : sink_(text_.view());
}

}  // namespace weir::cli
