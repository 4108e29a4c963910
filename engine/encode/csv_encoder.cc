#include <algorithm>

#include "aggregators/json_text.h"
#include "aggregators/number.h"
#include "engine/encode/row_encoder.h"

namespace weir {
namespace {

bool LooksLikeFormula(std::string_view text) {
  // Spreadsheets skip a leading tab or CR.
  if (text.empty() || std::string_view("=+-@\t\r").find(text[0]) == std::string_view::npos)
    return false;
  Arena arena;
  Value number;
  return ReadNumber(text, NumberStyle::kEither, arena, number) == NumberReading::kNotNumber;
}

class CsvEncoder final : public RowEncoder {
 public:
  CsvEncoder(const OutputSpec& spec, RowShape shape)
      : shape_(std::move(shape)), guard_(!spec.raw_cells) {}

  void Encode(std::span<const Section> sections, ByteBuffer& out) const override {
    for (const Section& section : sections) {
      if (section.opens_output) AppendHeader(out);
      for (const Row& row : section.rows) {
        const size_t begin = out.size();
        ForEachCell(shape_, section, row, [&](const Value& value) { AppendCell(value, out); });
        EndRow(begin, out);
      }
    }
  }

  void End(bool empty, ByteBuffer& out) override {
    if (empty) AppendHeader(out);
  }

 private:
  void AppendHeader(ByteBuffer& out) const {
    const size_t begin = out.size();
    for (const std::string& name : HeaderNames(shape_)) AppendCell(Value::String(name), out);
    EndRow(begin, out);
  }

  static void EndRow(size_t begin, ByteBuffer& out) {
    out.Truncate(out.size() - 1);
    // Readers skip an empty line.
    if (out.size() == begin) out.Append("\"\"");
    out.Append('\n');
  }

  // With a comma after it.
  void AppendCell(const Value& value, ByteBuffer& out) const {
    if (value.kind() == Kind::kString || value.kind() == Kind::kJson) {
      AppendText(value.text(), out);
    } else if (!value.is_null()) {
      AppendJson(value, out);
    }
    out.Append(',');
  }

  void AppendText(std::string_view text, ByteBuffer& out) const {
    // Also for the separators of other locales, or a spreadsheet there would start a cell after
    // one.
    const bool quote = text.empty() || std::any_of(text.begin(), text.end(), [](char byte) {
                         return byte == ',' || byte == '"' || byte == '\n' || byte == '\r' ||
                                byte == ';' || byte == '\t';
                       });
    if (quote) out.Append('"');
    if (guard_ && LooksLikeFormula(text)) out.Append('\'');
    for (size_t mark = 0; quote && (mark = text.find('"')) != std::string_view::npos;) {
      out.Append(text.substr(0, mark + 1));
      out.Append('"');
      text.remove_prefix(mark + 1);
    }
    out.Append(text);
    if (quote) out.Append('"');
  }

  const RowShape shape_;
  const bool guard_;
};

}  // namespace

std::unique_ptr<RowEncoder> NewCsvEncoder(const OutputSpec& spec, const RowShape& shape) {
  return std::make_unique<CsvEncoder>(spec, shape);
}

}  // namespace weir
