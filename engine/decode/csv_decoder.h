#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/decode/block.h"
#include "engine/decode/csv_row.h"
#include "engine/decode/events.h"
#include "engine/decode/scan.h"

namespace weir {

/// Cuts the cells of CSV rows into columns. For one thread at a time.
class CsvDecoder {
 public:
  /// Appends the rows of padded `text` that start in [begin, stop). Returns where the last of them
  /// ends, or nothing if that is beyond the text and `last` is false.
  std::optional<size_t> Decode(std::string_view text, size_t begin, size_t stop, bool last,
                               const Format& format, Events& events);

 private:
  size_t AddIndexedRows(size_t stop);
  bool AddRowsOfRightWidth(size_t stop);
  void AddSingleRow(size_t begin);
  bool Admit(Extent extent, size_t cells);
  std::string_view CellText(std::string_view cell) const;
  void FillColumns(size_t first_row);
  void FillColumn(size_t position, Value* column) const;
  Value WholeRow(Extent extent);

  // The call under way.
  std::string_view text_;
  const Format* format_ = nullptr;
  Events* events_ = nullptr;
  bool check_each_ = false;

  CsvIndex index_;
  /// For each row that waits for its cells, the index entry before its first.
  std::vector<uint32_t> starts_;
  CsvRow row_;
};

}  // namespace weir
