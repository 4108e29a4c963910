#include "engine/decode/csv_row.h"

#include <algorithm>

#include "engine/common/limits.h"
#include "engine/common/text.h"
#include "engine/decode/events.h"

namespace weir {
namespace {

// Just past the quote that closes the cell which opens at `at`.
size_t QuotedEnd(std::string_view text, size_t at) {
  do {
    at = text.find('"', at + 1);
    if (at == kNotFound) return kNotFound;
  } while (++at < text.size() && text[at] == '"');
  return at;
}

}  // namespace

void CsvRow::Read(std::string_view text, size_t begin, char delimiter, bool last) {
  cells.clear();
  has_stray_quote = false;
  status = Status::kUnfinished;
  const auto finish = [&](Status found, size_t line_end) {
    if (line_end >= text.size() && !last) return;
    status = found;
    end = line_end < text.size() ? line_end + 1 : text.size();
  };

  for (size_t cell = begin;;) {
    size_t at = cell;
    if (text.substr(cell).starts_with('"')) {
      const std::string_view within_limit = text.substr(0, cell + kMaxEventBytes);
      at = QuotedEnd(within_limit, cell);
      const std::string_view next = text.substr(std::min(at, text.size()), 2);
      if (!last && within_limit.size() == text.size() && (next.empty() || next == "\r")) return;
      if (at == kNotFound || !(next.starts_with(delimiter) || next.starts_with('\n') ||
                               WithoutLineEnd(next).empty())) {
        return finish(Status::kBrokenQuote, text.find('\n', cell));
      }
    }
    for (; at < text.size() && text[at] != delimiter && text[at] != '\n'; ++at) {
      has_stray_quote = has_stray_quote || text[at] == '"';
    }
    const std::string_view spelled = text.substr(cell, at - cell);
    if (at == text.size() || text[at] == '\n') {
      cells.push_back(WithoutLineEnd(spelled));
      return finish(Status::kWhole, at);
    }
    cells.push_back(spelled);
    cell = at + 1;
  }
}

std::string_view CsvCellText(std::string_view cell, Arena& arena) {
  if (!cell.starts_with('"')) return cell;
  cell = cell.substr(1, cell.size() - 2);
  if (cell.find('"') == kNotFound) return cell;
  char* const copy = arena.Allocate(cell.size());
  size_t size = 0;
  for (size_t at = 0; at < cell.size(); at += cell[at] == '"' ? 2U : 1U) copy[size++] = cell[at];
  return {copy, size};
}

bool IsEmptyCsvRow(std::string_view row, char delimiter) {
  for (size_t at = 0; at < row.size(); ++at) {
    if (row.substr(at, 2) == "\"\"" && row.substr(at + 2, 1) != "\"") {
      ++at;
    } else if (row[at] != delimiter && row[at] != ' ' && row[at] != '\r' && row[at] != '\n') {
      return false;
    }
  }
  return true;
}

}  // namespace weir
