#include <utf8proc.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "aggregators/json_text.h"
#include "engine/common/text.h"
#include "engine/encode/row_encoder.h"

namespace weir {
namespace {

// A wider cell pushes its own row out of line, not the whole table.
constexpr size_t kWidestColumn = 60;

struct TableCell {
  size_t size = 0;
  uint32_t width = 0;
  bool is_number = false;
};

// Controls, and the marks that reverse the direction of a line.
bool IsUnsafeOnTerminal(int32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

// Appends text as a terminal may show it, and returns its width there.
size_t AppendPrintable(std::string_view text, ByteBuffer& out) {
  size_t width = 0;
  while (!text.empty()) {
    const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~'; };
    auto length =
        static_cast<size_t>(std::find_if_not(text.begin(), text.end(), is_plain) - text.begin());
    if (length > 0) {
      out.Append(text.substr(0, length));
      width += length;
      text.remove_prefix(length);
      continue;
    }
    int32_t code = 0;
    length = static_cast<size_t>(std::max<utf8proc_ssize_t>(
        1, utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                            static_cast<utf8proc_ssize_t>(text.size()), &code)));
    if (IsUnsafeOnTerminal(code)) {
      const size_t named = std::string_view("\n\r\t").find(text[0]);
      const std::string escape =
          named != std::string_view::npos
              ? std::string{'\\', "nrt"[named]}
              : Concat("\\u", absl::Hex(code < 0 ? 0xFFFD : code, absl::kZeroPad4));
      out.Append(escape);
      width += escape.size();
    } else {
      out.Append(text.substr(0, length));
      width += static_cast<size_t>(utf8proc_charwidth(code));
    }
    text.remove_prefix(length);
  }
  return width;
}

// Cells, row after row, with their texts end to end.
struct TableCells {
  void Add(const Value& value) {
    const size_t begin = text.size();
    size_t width = 0;
    if (value.kind() == Kind::kJson || (value.kind() == Kind::kString && !value.text().empty())) {
      width = AppendPrintable(value.text(), text);
    } else {
      AppendJson(value, text);
      width = text.size() - begin;
    }
    cells.push_back({text.size() - begin, static_cast<uint32_t>(std::min(width, kWidestColumn)),
                     value.is_number()});
  }

  void BlankLast() { text.Truncate(text.size() - std::exchange(cells.back(), {}).size); }

  ByteBuffer text;
  std::vector<TableCell> cells;
};

// Columns only ever widen, and the header is written again when one does.
class TableEncoder final : public RowEncoder {
 public:
  explicit TableEncoder(RowShape shape) : shape_(std::move(shape)) {
    for (const std::string& name : HeaderNames(shape_)) header_.Add(Value::String(name));
    columns_.resize(header_.cells.size());
    Widen(header_);
  }

  bool measures() const override { return true; }

  void Measure(std::span<const Section> sections) override {
    const TableCells body = CellsOf(sections);
    const std::lock_guard lock(mutex_);
    widened_ = Widen(body) || widened_;
  }

  void Lead(const Section& first, ByteBuffer& out) override {
    if (widened_ && !first.opens_output) out.Append('\n');
    if (std::exchange(widened_, false) || first.opens_output) AppendHeader(out);
  }

  void Encode(std::span<const Section> sections, ByteBuffer& out) const override {
    AppendLines(CellsOf(sections), out);
  }

  void End(bool empty, ByteBuffer& out) override {
    if (empty) AppendHeader(out);
  }

 private:
  static constexpr size_t kGap = 2;

  struct Column {
    uint32_t width = 0;
    bool has_numbers = false;
  };

  TableCells CellsOf(std::span<const Section> sections) const {
    size_t rows = 0;
    for (const Section& section : sections) rows += section.rows.size();
    TableCells body;
    body.cells.reserve(rows * columns_.size());
    for (const Section& section : sections) {
      for (const Row& row : section.rows) {
        ForEachCell(shape_, section, row, [&](const Value& value) { body.Add(value); });
        if (shape_.may_be_partial && !row.partial) body.BlankLast();
      }
    }
    return body;
  }

  bool Widen(const TableCells& lines) {
    bool widened = false;
    for (auto cell = lines.cells.begin(); cell != lines.cells.end();) {
      for (Column& column : columns_) {
        widened = widened || cell->width > column.width;
        column = {std::max(column.width, cell->width), column.has_numbers || cell->is_number};
        ++cell;
      }
    }
    return widened;
  }

  void AppendHeader(ByteBuffer& out) const {
    AppendLines(header_, out);
    TableCells rules;
    for (const Column& column : columns_) rules.Add(Value::String(std::string(column.width, '-')));
    AppendLines(rules, out);
  }

  void AppendLines(const TableCells& lines, ByteBuffer& out) const {
    const char* text = lines.text.data();
    for (auto cell = lines.cells.begin(); cell != lines.cells.end(); out.Append('\n')) {
      size_t owed = 0;  // spaces, written only if more text follows
      for (const Column& column : columns_) {
        const size_t slack = column.width - std::min(cell->width, column.width);
        const size_t before = column.has_numbers ? slack : 0;
        owed += before;
        if (cell->size > 0) {
          char* const to = std::fill_n(out.Reserve(owed + cell->size), owed, ' ');
          out.SetEnd(CopyPadded(to, {text, cell->size}));
          owed = 0;
        }
        owed += slack - before + kGap;
        text += cell++->size;
      }
    }
  }

  const RowShape shape_;
  TableCells header_;
  std::mutex mutex_;
  std::vector<Column> columns_;
  bool widened_ = false;
};

}  // namespace

std::unique_ptr<RowEncoder> NewTableEncoder(const RowShape& shape) {
  return std::make_unique<TableEncoder>(shape);
}

}  // namespace weir
