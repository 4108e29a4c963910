#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

// Vector scans for the structure of padded text.

namespace weir {

size_t CountLineEnds(std::string_view text);

/// Follows the brackets of JSON text, outside its strings, across any number of calls.
struct BracketScan {
  static constexpr size_t kNone = SIZE_MAX;

  int64_t depth = 0;
  bool in_string = false;
  bool in_escape = false;

  /// Just past the last bracket of this call that returned to depth 0, or 0.
  size_t value_end = 0;
  /// A closing bracket at depth 0, where the call stopped.
  size_t outer_close = kNone;
};

/// With `first_only`, stops at the first value_end.
void ScanBrackets(std::string_view text, bool first_only, BracketScan& scan);

/// Where the cells of CSV text end: its separators and line ends outside quotes.
struct CsvIndex {
  /// `ends[0]` is just before the first cell, and `count` more follow it.
  std::vector<uint32_t> ends;
  size_t count = 0;
  /// How many of them are line ends.
  size_t rows = 0;
  /// Line ends inside quotes are possible.
  bool has_quoted_lines = false;
  /// Doubled quotes are possible.
  bool has_escapes = false;
  /// Otherwise it may or may not be.
  bool is_ascii = false;
};

/// Indexes the whole rows from `begin`, which starts one, up to the end of the text or to the first
/// quote that RFC 4180 does not allow.
void IndexCsv(std::string_view text, size_t begin, char delimiter, CsvIndex& index);

}  // namespace weir
