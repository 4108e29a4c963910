#include "engine/decode/csv_header.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "aggregators/json_text.h"
#include "engine/common/advice.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/decode/csv_row.h"
#include "engine/decode/json_scalars.h"

namespace weir {
namespace {

constexpr std::string_view kSeparators = ",;\t|";
// After this many rows of one cell, they are a table of one column and not titles.
constexpr size_t kMostTitles = 20;

// Without case, surrounding spaces, or differences in how accents are composed.
std::string Folded(std::string_view name) {
  // Folding is slow, and nobody misspells a name of this length.
  constexpr size_t kLongestFolded = 4096;
  if (name.size() > kLongestFolded) return std::string(name);
  const std::string text(name);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())), &std::free);
  return std::string(Trimmed(folded ? reinterpret_cast<const char*>(folded.get()) : name));
}

struct HeaderRow {
  char delimiter = ',';
  std::vector<std::string> cells;
  size_t end = 0;
  size_t filled = 0;
  /// How many of the job's fields it names.
  size_t named = 0;
};

class HeaderSearch {
 public:
  HeaderSearch(std::string_view text, bool last, char delimiter, std::span<const FieldPath> fields)
      : text_(text), last_(last), delimiter_(delimiter) {
    for (const FieldPath& field : fields) {
      if (!field.segments.empty()) wanted_.push_back(Folded(field.Joined()));
    }
  }

  std::optional<HeaderRow> Find() {
    std::optional<HeaderRow> first;
    size_t titles = 0;
    for (size_t at = SkipHint(); at < text_.size() && titles < kMostTitles;) {
      std::optional<HeaderRow> row = BestSplit(at);
      if (!row) return std::nullopt;
      at = row->end;
      if (row->filled == 0) continue;
      // Without a field to go by, rows below a first one are a table only if they are wider.
      if (row->named > 0) return row;
      const std::optional<bool> is_title = row->filled == 1 ? true : IsTitleWithComma(*row);
      if (!is_title.has_value()) return std::nullopt;
      if (!*is_title) return row;
      if (!first) first = std::move(row);
      ++titles;
    }
    if (titles < kMostTitles && !last_) return std::nullopt;
    return first ? first : HeaderRow{.end = text_.size()};
  }

 private:
  // Excel's `sep=;` line.
  size_t SkipHint() {
    const size_t end = text_.find('\n');
    if (!text_.starts_with("sep=") || end == std::string_view::npos || end < 5 || end > 6) return 0;
    if (delimiter_ == 0) delimiter_ = text_[4];
    return end + 1;
  }

  // `Report, May 2025` above a header that another separator splits: one cell, in that file.
  // Nothing if it takes more text to tell.
  std::optional<bool> IsTitleWithComma(const HeaderRow& row) {
    for (size_t at = row.end, tried = 0; !wanted_.empty() && tried < kMostTitles; ++tried) {
      const std::optional<HeaderRow> below = at < text_.size() ? BestSplit(at) : std::nullopt;
      if (!below) return last_ ? std::optional(false) : std::nullopt;
      if (below->named > 0) return below->delimiter != row.delimiter && below->cells.size() > 1;
      at = below->end;
    }
    return false;
  }

  std::optional<HeaderRow> Split(size_t begin, char delimiter) {
    reader_.Read(text_, begin, delimiter, last_);
    if (reader_.status == CsvRow::Status::kUnfinished) return std::nullopt;
    HeaderRow row{.delimiter = delimiter, .end = reader_.end};
    if (reader_.status == CsvRow::Status::kBrokenQuote) {
      row.cells.emplace_back(Trimmed(text_.substr(begin, row.end - begin)));
    } else {
      for (const std::string_view cell : reader_.cells)
        row.cells.emplace_back(CsvCellText(cell, arena_));
    }
    for (const std::string& cell : row.cells) {
      if (Trimmed(cell).empty()) continue;
      ++row.filled;
      if (std::find(wanted_.begin(), wanted_.end(), Folded(cell)) != wanted_.end()) ++row.named;
    }
    return row;
  }

  std::optional<HeaderRow> BestSplit(size_t begin) {
    if (delimiter_ != 0) return Split(begin, delimiter_);
    std::optional<HeaderRow> best;
    for (const char delimiter : kSeparators) {
      std::optional<HeaderRow> row = Split(begin, delimiter);
      if (!row) return std::nullopt;
      if (!best ||
          std::pair(row->named, row->cells.size()) > std::pair(best->named, best->cells.size())) {
        best = std::move(row);
      }
    }
    return best;
  }

  const std::string_view text_;
  const bool last_;
  char delimiter_;
  std::vector<std::string> wanted_;
  CsvRow reader_;
  Arena arena_;
};

std::string Listed(std::span<const std::string> columns) {
  constexpr size_t kMostListed = 300;
  std::string list;
  for (const std::string& column : columns.first(std::min(columns.size(), kMostListed))) {
    list += Concat(list.empty() ? "" : ", ", Quoted(column));
  }
  return columns.size() > kMostListed ? list + ", ..." : list;
}

NumberStyle StyleOf(char decimal, char delimiter) {
  if (decimal != 0) return decimal == ',' ? NumberStyle::kComma : NumberStyle::kPoint;
  return delimiter == ';' ? NumberStyle::kEither : NumberStyle::kPoint;
}

}  // namespace

absl::StatusOr<size_t> FindColumn(const std::vector<std::string>& header, const FieldPath& field) {
  if (field.segments.empty()) return Format::kWholeRow;
  const std::string name = field.Joined();
  // Of columns with one name the last counts, as in JSON.
  if (const auto exact = std::find(header.rbegin(), header.rend(), name); exact != header.rend()) {
    return static_cast<size_t>(header.rend() - exact - 1);
  }
  const auto alike = [folded = Folded(name)](const std::string& cell) {
    return Folded(cell) == folded;
  };
  const auto count = std::count_if(header.begin(), header.end(), alike);
  if (count == 1) {
    return static_cast<size_t>(std::find_if(header.begin(), header.end(), alike) - header.begin());
  }
  return UsageError(count == 0 ? "there is no column " : "several columns are named like ",
                    Quoted(name), ". The columns are ", Listed(header),
                    count == 0 ? DidYouMean(name, header) : "");
}

absl::StatusOr<std::optional<CsvHeader>> FindCsvHeader(std::string_view text, bool last,
                                                       const InputSpec& spec,
                                                       std::span<const FieldPath> fields) {
  std::optional<HeaderRow> row = HeaderSearch(text, last, spec.delimiter, fields).Find();
  if (!row) return std::nullopt;
  for (const std::string& cell : row->cells) {
    if (!IsUtf8(cell) || cell.find('\0') != std::string::npos) {
      return absl::DataLossError("the header is not UTF-8 text; name its encoding with --encoding");
    }
  }
  Format format{Syntax::kCsv, StyleOf(spec.decimal, row->delimiter), row->delimiter,
                std::move(row->cells)};
  format.spaced = format.header.size() > 1 &&
                  std::all_of(format.header.begin() + 1, format.header.end(),
                              [](const std::string& name) { return name.starts_with(' '); }) &&
                  !format.header[0].starts_with(' ');
  // An input with no row at all lacks nothing.
  for (const FieldPath& field : format.header.empty() ? fields.first(0) : fields) {
    WEIR_ASSIGN_OR_RETURN(const size_t column, FindColumn(format.header, field));
    format.columns.push_back(column);
  }
  return CsvHeader{std::make_shared<const Format>(std::move(format)), row->end};
}

}  // namespace weir
