#include "engine/decode/csv_decoder.h"

#include <map>
#include <type_traits>

#include "aggregators/json_text.h"
#include "engine/common/limits.h"
#include "engine/common/text.h"
#include "engine/decode/json_scalars.h"

namespace weir {
namespace {

constexpr size_t kUsualRowBytes = 4096;
// Text and its index stay in the first-level cache while each column is cut from them.
constexpr size_t kPieceBytes = size_t{16} << 10;

// Without a branch, since empty cells come at random.
Value CellValue(std::string_view text) {
  return Value::Text(
      static_cast<Kind>(static_cast<int>(Kind::kString) & -static_cast<int>(!text.empty())), text);
}

}  // namespace

std::optional<size_t> CsvDecoder::Decode(std::string_view text, size_t begin, size_t stop,
                                         bool last, const Format& format, Events& events) {
  text_ = text;
  format_ = &format;
  events_ = &events;
  size_t position = begin;
  // The text may go on far beyond `stop`, in search of a closing quote.
  const std::string_view near = text.substr(0, stop + kUsualRowBytes);
  for (size_t piece = kPieceBytes; position < stop;) {
    IndexCsv(near.substr(0, position + piece), position, format.delimiter, index_);
    if (index_.count > 0) {
      position = AddIndexedRows(stop);
      continue;
    }
    piece = std::min(2 * piece, near.size());  // in case the rows are long
    row_.Read(text, position, format.delimiter, last);
    if (row_.status == CsvRow::Status::kUnfinished) return std::nullopt;
    events.lines += CountLineEnds(text.substr(position, row_.end - position));
    AddSingleRow(std::exchange(position, row_.end));
  }
  return position;
}

// The usual case, in which no row needs a closer look.
bool CsvDecoder::AddRowsOfRightWidth(size_t stop) {
  const size_t width = format_->header.size();
  if (check_each_ || index_.count != index_.rows * width) return false;
  const char* const text = text_.data();
  const char delimiter = format_->delimiter;
  const uint32_t* const ends = index_.ends.data();
  Extent* const extents = events_->extents() + events_->size();
  starts_.resize(index_.rows);
  size_t taken = 0;
  for (size_t row = 0, start = 0; row < index_.rows; ++row, start += width) {
    const Extent extent{ends[start] + 1, ends[start + width] + 1};
    if (text[extent.end - 1] != '\n') return false;
    const char first = text[extent.begin];
    if ((first <= ' ' || first == delimiter || (first == '"' && text[extent.begin + 1] == '"')) &&
        IsEmptyCsvRow(EventText(text_, extent), delimiter)) [[unlikely]] {
      return false;
    }
    extents[row] = extent;
    starts_[row] = static_cast<uint32_t>(start);
    taken += extent.begin < stop ? 1 : 0;
  }
  starts_.resize(taken);
  events_->set_size(events_->size() + taken);
  return true;
}

size_t CsvDecoder::AddIndexedRows(size_t stop) {
  const uint32_t* const ends = index_.ends.data();
  const size_t first_row = events_->size();
  const std::string_view indexed = text_.substr(ends[0] + 1, ends[index_.count] - ends[0]);
  check_each_ = indexed.size() > kMaxEventBytes || !(index_.is_ascii || IsUtf8(indexed));
  events_->Reserve(index_.rows);
  size_t used = 0;
  size_t lines = 0;
  if (AddRowsOfRightWidth(stop)) {
    lines = starts_.size();
    used = lines * format_->header.size();
  } else {
    starts_.clear();
    for (; used < index_.count && ends[used] + 1 < stop; ++lines) {
      const size_t start = used++;
      while (text_[ends[used]] != '\n') ++used;
      if (Admit({ends[start] + 1, ends[used] + 1}, used - start)) {
        starts_.push_back(static_cast<uint32_t>(start));
      }
    }
  }
  FillColumns(first_row);
  const uint32_t begin = ends[0] + 1;
  const uint32_t end = ends[used] + 1;
  events_->lines +=
      index_.has_quoted_lines ? CountLineEnds(text_.substr(begin, end - begin)) : lines;
  return end;
}

// Adds a row without its cells, or a fault.
bool CsvDecoder::Admit(Extent extent, size_t cells) {
  const std::string_view row = EventText(text_, extent);
  std::vector<Fault>& faults = events_->faults;
  if (row.size() > kMaxEventBytes) {
    faults.push_back(OversizeFault(extent.begin, row));
  } else if (IsEmptyCsvRow(row, format_->delimiter) && cells != 0) {
    return false;
  } else if (check_each_ && !IsUtf8(row)) {
    faults.push_back(EncodingFault(extent.begin, row));
  } else if (cells != format_->header.size()) {
    faults.push_back({extent.begin, Reason::kSyntax,
                      cells == 0 ? "a quoted cell is not closed properly"
                                 : Concat("the row has ", cells, cells == 1 ? " cell" : " cells",
                                          " and the header ", format_->header.size()),
                      std::string(row)});
  } else {
    events_->extents()[events_->size()] = extent;
    events_->set_size(events_->size() + 1);
    return true;
  }
  return false;
}

void CsvDecoder::AddSingleRow(size_t begin) {
  const Extent extent{static_cast<uint32_t>(begin), static_cast<uint32_t>(row_.end)};
  events_->Reserve(1);
  check_each_ = true;
  if (!Admit(extent, row_.status == CsvRow::Status::kWhole ? row_.cells.size() : 0)) return;
  for (size_t field = 0; field < format_->columns.size(); ++field) {
    const size_t position = format_->columns[field];
    events_->columns()[field][events_->size() - 1] =
        position == Format::kWholeRow ? WholeRow(extent)
                                      : CellValue(CellText(row_.cells[position]));
  }
}

std::string_view CsvDecoder::CellText(std::string_view cell) const {
  if (!format_->spaced || !cell.starts_with(' ')) return CsvCellText(cell, events_->arena);
  cell.remove_prefix(std::min(cell.find_first_not_of(' '), cell.size()));
  const bool quoted = cell.starts_with('"') && cell.find('"', 1) == cell.size() - 1;
  return quoted ? cell.substr(1, cell.size() - 2) : cell;
}

void CsvDecoder::FillColumns(size_t first_row) {
  for (size_t field = 0; field < format_->columns.size(); ++field) {
    Value* const column = events_->columns()[field];
    if (format_->columns[field] != Format::kWholeRow) {
      FillColumn(format_->columns[field], column + first_row);
      continue;
    }
    for (size_t row = first_row; row < events_->size(); ++row) {
      column[row] = WholeRow(events_->extents()[row]);
    }
  }
}

void CsvDecoder::FillColumn(size_t position, Value* column) const {
  const char* const text = text_.data();
  const uint32_t* const ends = index_.ends.data() + position;
  const auto fill = [&](auto at_line_end, auto content) {
    for (const uint32_t start : starts_) {
      const size_t begin = ends[start] + 1;
      size_t size = ends[start + 1] - begin;
      if (at_line_end) size -= size != 0 && text[begin + size - 1] == '\r' ? 1U : 0U;
      *column++ = CellValue(content(std::string_view(text + begin, size)));
    }
  };
  const auto unquoted = [](std::string_view cell) {
    const auto quote = static_cast<size_t>(*cell.data() == '"');
    return std::string_view(cell.data() + quote, cell.size() - 2 * quote);
  };
  const bool is_last = position + 1 == format_->header.size();
  if (index_.has_escapes || format_->spaced) {
    fill(is_last, [&](std::string_view cell) { return CellText(cell); });
  } else if (is_last) {
    fill(std::true_type(), unquoted);
  } else {
    fill(std::false_type(), unquoted);
  }
}

Value CsvDecoder::WholeRow(Extent extent) {
  CsvRow row;
  row.Read(text_.substr(0, extent.end), extent.begin, format_->delimiter, /*last=*/true);
  std::map<std::string_view, std::string_view> members;
  for (size_t position = 0; position < row.cells.size(); ++position) {
    members[Trimmed(format_->header[position])] = CellText(row.cells[position]);
  }
  ByteBuffer object;
  for (const auto& [name, cell] : members) {
    object.Append(object.empty() ? '{' : ',');
    AppendJsonString(name, object);
    object.Append(':');
    AppendJson(CellValue(cell), object);
  }
  object.Append('}');
  return Value::Text(Kind::kJson, events_->arena.Copy(object.view()));
}

}  // namespace weir
