#include <utf8proc.h>

#include <algorithm>

#include "aggregators/json_text.h"
#include "engine/common/text.h"
#include "engine/encode/row_encoder.h"

namespace weir {
namespace {

// A wider cell pushes its own row out of line, not the whole table.
constexpr size_t kWidestColumn = 60;

struct TableCell {
  std::string text;
  size_t width = 0;
  bool is_number = false;
};

// Controls, and the marks that reverse the direction of a line.
bool IsUnsafeOnTerminal(int32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

TableCell CellFor(const Value& value) {
  ByteBuffer json;
  if (value.kind() != Kind::kString || value.text().empty()) AppendJson(value, json);
  std::string_view text = json.empty() ? value.text() : json.view();
  TableCell cell{.is_number = value.is_number()};
  while (!text.empty()) {
    int32_t code = 0;
    const auto length = static_cast<size_t>(std::max<utf8proc_ssize_t>(
        1, utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                            static_cast<utf8proc_ssize_t>(text.size()), &code)));
    if (IsUnsafeOnTerminal(code)) {
      const size_t named = std::string_view("\n\r\t").find(text[0]);
      const std::string escape =
          named != std::string_view::npos
              ? std::string{'\\', "nrt"[named]}
              : Concat("\\u", absl::Hex(code < 0 ? 0xFFFD : code, absl::kZeroPad4));
      cell.text += escape;
      cell.width += escape.size();
    } else {
      cell.text += text.substr(0, length);
      cell.width += static_cast<size_t>(utf8proc_charwidth(code));
    }
    text.remove_prefix(length);
  }
  return cell;
}

// Columns only ever widen, and the header is written again when one does.
class TableEncoder final : public RowEncoder {
 public:
  explicit TableEncoder(RowShape shape) : shape_(std::move(shape)) {
    for (const std::string& name : HeaderNames(shape_))
      header_.push_back(CellFor(Value::String(name)));
    widths_.resize(header_.size());
    Widen(header_);
  }

  bool is_serial() const override { return true; }

  void Encode(std::span<const Section> sections, ByteBuffer& out) override {
    const bool first = sections.front().opens_output;
    bool widened = false;
    ForEachRow(sections,
               [&](const std::vector<TableCell>& cells) { widened = Widen(cells) || widened; });
    if (widened && !first) out.Append('\n');
    if (widened || first) AppendHeader(out);
    ForEachRow(sections, [&](const std::vector<TableCell>& cells) { AppendLine(cells, out); });
  }

  void End(bool empty, ByteBuffer& out) override {
    if (empty) AppendHeader(out);
  }

 private:
  template <class Visit>
  void ForEachRow(std::span<const Section> sections, Visit visit) const {
    std::vector<TableCell> cells;
    for (const Section& section : sections) {
      for (const Row& row : section.rows) {
        cells.clear();
        ForEachCell(shape_, section, row,
                    [&](const Value& value) { cells.push_back(CellFor(value)); });
        if (shape_.may_be_partial && !row.partial) cells.back() = {};
        visit(cells);
      }
    }
  }

  bool Widen(const std::vector<TableCell>& cells) {
    bool widened = false;
    for (size_t column = 0; column < cells.size(); ++column) {
      const size_t width = std::min(cells[column].width, kWidestColumn);
      widened = widened || width > widths_[column];
      widths_[column] = std::max(widths_[column], width);
      header_[column].is_number = header_[column].is_number || cells[column].is_number;
    }
    return widened;
  }

  void AppendHeader(ByteBuffer& out) const {
    AppendLine(header_, out);
    std::vector<TableCell> rules;
    for (const size_t width : widths_) rules.push_back({std::string(width, '-'), width});
    AppendLine(rules, out);
  }

  void AppendLine(const std::vector<TableCell>& cells, ByteBuffer& out) const {
    size_t owed = 0;  // spaces, written only if more text follows
    for (size_t column = 0; column < cells.size(); ++column) {
      const TableCell& cell = cells[column];
      const size_t slack = widths_[column] - std::min(widths_[column], cell.width);
      const size_t before = header_[column].is_number ? slack : 0;
      owed += before;
      if (!cell.text.empty()) out.Append(std::string(std::exchange(owed, 0), ' '));
      out.Append(cell.text);
      owed += slack - before + 2;
    }
    out.Append('\n');
  }

  const RowShape shape_;
  std::vector<TableCell> header_;
  std::vector<size_t> widths_;
};

}  // namespace

std::unique_ptr<RowEncoder> NewTableEncoder(const RowShape& shape) {
  return std::make_unique<TableEncoder>(shape);
}

}  // namespace weir
