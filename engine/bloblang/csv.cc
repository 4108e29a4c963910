#include "engine/bloblang/csv.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_replace.h"
#include "engine/common/text.h"

namespace weir::bloblang {
namespace {

size_t LineEndSize(std::string_view text) {
  if (text.starts_with("\r\n")) return 2;
  return text.starts_with('\n') || text == "\r" ? 1 : 0;
}

bool EndsCell(std::string_view text, const CsvRules& rules) {
  return text.empty() || text.starts_with(rules.delimiter) || LineEndSize(text) > 0;
}

std::string_view TakeBareCell(std::string_view& text, const CsvRules& rules, CsvRow& row) {
  size_t end = 0;
  for (; end < text.size(); ++end) {
    const char byte = text[end];
    if ((byte == rules.delimiter[0] || byte == '\n' || byte == '\r') &&
        EndsCell(text.substr(end), rules))
      break;
    if (byte == '"' && !rules.lazy_quotes) row.fault = "a cell without quotes holds a quote";
  }
  const std::string_view cell = text.substr(0, end);
  text.remove_prefix(end);
  return cell;
}

// The inside of the quotes, as it is spelled.
std::string_view TakeQuotedCell(std::string_view& text, const CsvRules& rules, CsvRow& row) {
  size_t quote = 0;
  while ((quote = text.find('"', quote + 1)) != std::string_view::npos) {
    const std::string_view after = text.substr(quote + 1);
    if (after.starts_with('"')) {
      ++quote;
    } else if (EndsCell(after, rules) || !rules.lazy_quotes) {
      break;
    }
  }
  const std::string_view inside = text.substr(1, quote - 1);
  text.remove_prefix(quote == std::string_view::npos ? text.size() : quote + 1);
  if (quote == std::string_view::npos && !rules.lazy_quotes) row.fault = "a quote is never closed";
  if (!EndsCell(text, rules)) {
    TakeBareCell(text, rules, row);
    row.fault = "text follows a closing quote";
  }
  return inside;
}

std::string_view Unquoted(std::string_view inside, Arena& arena) {
  if (inside.find_first_of("\"\r") == std::string_view::npos) return inside;
  return arena.Copy(absl::StrReplaceAll(Absl(inside), {{"\"\"", "\""}, {"\r\n", "\n"}}));
}

}  // namespace

bool IsCsvDelimiter(std::string_view text) {
  if (text.empty() || text.find_first_of("\"\r\n") != std::string_view::npos) return false;
  return TakeCodePoint(text) > 0 && text.empty();
}

std::optional<CsvRow> TakeCsvRow(std::string_view& text, const CsvRules& rules, Arena* arena,
                                 std::vector<Datum>& cells) {
  while (LineEndSize(text) > 0) text.remove_prefix(LineEndSize(text));
  if (text.empty()) return std::nullopt;
  cells.clear();
  CsvRow row{text};
  while (true) {
    const bool quoted = text.starts_with('"');
    const std::string_view cell =
        quoted ? TakeQuotedCell(text, rules, row) : TakeBareCell(text, rules, row);
    if (arena != nullptr) cells.push_back(Datum::String(quoted ? Unquoted(cell, *arena) : cell));
    if (!text.starts_with(rules.delimiter)) break;
    text.remove_prefix(rules.delimiter.size());
  }
  row.text.remove_suffix(text.size());
  row.open = text.empty() || text == "\r";
  text.remove_prefix(LineEndSize(text));
  return row;
}

Datum CsvRecord(std::span<const Datum> names, std::span<const Datum> cells, Arena& arena) {
  if (names.empty()) {
    auto* const items = arena.Allocate<Datum>(cells.size());
    std::ranges::copy(cells, items);
    return Datum::Array({items, cells.size()});
  }
  const size_t size = std::min(names.size(), cells.size());
  auto* const members = arena.Allocate<Member>(size);
  for (size_t at = 0; at < size; ++at) members[at] = {names[at].text(), cells[at]};
  return MakeObject({members, size});
}

Datum ParseCsv(Context& context, std::string_view text, const CsvRules& rules, bool has_header) {
  List<Datum> records(context);
  std::vector<Datum> names;
  std::vector<Datum> cells;
  size_t width = 0;
  for (size_t number = 1;
       const std::optional<CsvRow> row = TakeCsvRow(text, rules, context.arena, cells); ++number) {
    if (number == 1) width = cells.size();
    if (!row->fault.empty() || cells.size() != width) {
      return context.Fail(Concat("row ", number, ": "),
                          row->fault.empty() ? "wrong number of cells" : row->fault);
    }
    if (number == 1 && has_header) {
      names = cells;
    } else {
      context.Charge(width * sizeof(Member));
      records.Add(CsvRecord(names, cells, *context.arena));
    }
  }
  return width == 0 ? context.Fail("the CSV has no rows") : records.Finish();
}

}  // namespace weir::bloblang
