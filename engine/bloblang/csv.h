#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/bloblang/context.h"
#include "engine/bloblang/datum.h"

// CSV as Go's library reads it: nothing is guessed, trimmed or taken for null, unlike in the
// engine's own reader.

namespace weir::bloblang {

struct CsvRules {
  /// One character.
  std::string_view delimiter = ",";
  /// A quote may stand in a bare cell, and alone in a quoted one.
  bool lazy_quotes = false;
};

/// Whether `text` can be CsvRules::delimiter.
bool IsCsvDelimiter(std::string_view text);

struct CsvRow {
  /// Without its line end.
  std::string_view text;
  /// Why it is malformed, if it is.
  std::string_view fault;
  /// The text ran out before a line end did, so more of it could change the row.
  bool open = false;
};

/// Removes the next row from `text`, passing over blank lines, and sets `cells` to its strings,
/// which refer to `text` or to `arena`. Without an arena, it only finds where the row ends.
/// Nothing if no row is left.
std::optional<CsvRow> TakeCsvRow(std::string_view& text, const CsvRules& rules, Arena* arena,
                                 std::vector<Datum>& cells);

/// An object from each name to its cell, or an array if there are no names.
Datum CsvRecord(std::span<const Datum> names, std::span<const Datum> cells, Arena& arena);

/// An array of records, or a failure.
Datum ParseCsv(Context& context, std::string_view text, const CsvRules& rules, bool has_header);

}  // namespace weir::bloblang
