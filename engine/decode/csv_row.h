#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "weir/arena.h"

namespace weir {

/// One row of CSV, read byte by byte: for headers, and for rows that the vector scan leaves out. A
/// quote that does not start its cell is an ordinary character.
struct CsvRow {
  enum class Status : uint8_t {
    kWhole,
    /// The text ends before the row does.
    kUnfinished,
    /// A quoted cell does not close properly. The row is taken to end with the line on which that
    /// cell opens, so that it costs no other.
    kBrokenQuote,
  };

  /// `last` says that no more text will come.
  void Read(std::string_view text, size_t begin, char delimiter, bool last);

  Status status = Status::kWhole;
  /// After the line end.
  size_t end = 0;
  /// As they are spelled, with their quotes.
  std::vector<std::string_view> cells;
  bool has_stray_quote = false;
};

/// The content of a cell, in the text or in `arena`.
std::string_view CsvCellText(std::string_view cell, Arena& arena);

/// Whether a row has nothing but separators, spaces and empty quotes.
bool IsEmptyCsvRow(std::string_view row, char delimiter);

}  // namespace weir
