#include "aggregators/json_text.h"
#include "engine/encode/row_encoder.h"

namespace weir {
namespace {

// An item is a row or, wrapped, a window. Items are lines, or the elements of one array.
class JsonEncoder final : public RowEncoder {
 public:
  JsonEncoder(const OutputSpec& spec, const RowShape& shape)
      : shape_(shape), as_array_(spec.format == OutputFormat::kJson), wrap_(spec.wrap) {
    for (const std::string& column : shape.columns) {
      ByteBuffer& name = names_.emplace_back();
      if (names_.size() > 1) name.Append(',');
      AppendJsonString(column, name);
      name.Append(':');
    }
  }

  void Encode(std::span<const Section> sections, ByteBuffer& out) const override {
    ByteBuffer opening;
    for (const Section& section : sections) {
      opening.Clear();
      opening.Append('{');
      if (shape_.windowed) {
        opening.Append(R"("window_start":")");
        opening.Append(section.window_start);
        opening.Append(R"(","window_end":")");
        opening.Append(section.window_end);
        opening.Append("\",");
      }
      if (wrap_.empty()) {
        AppendItems(section, opening, out);
      } else {
        AppendWrapped(section, opening, out);
      }
    }
  }

  void End(bool empty, ByteBuffer& out) override {
    if (as_array_) out.Append(empty ? "[]\n" : "\n]\n");
  }

 private:
  static void AppendKnown(const ByteBuffer& text, ByteBuffer& out) {
    out.SetEnd(CopyPadded(out.Reserve(text.size()), text.view()));
  }

  void OpenItem(bool first, const ByteBuffer& opening, ByteBuffer& out) const {
    if (as_array_) out.Append(first ? "[\n" : ",\n");
    AppendKnown(opening, out);
  }

  void AppendItems(const Section& section, const ByteBuffer& opening, ByteBuffer& out) const {
    for (const Row& row : section.rows) {
      OpenItem(section.opens_output && &row == section.rows.data(), opening, out);
      AppendMembers(row, out);
      if (!as_array_) out.Append('\n');
    }
  }

  void AppendWrapped(const Section& section, const ByteBuffer& opening, ByteBuffer& out) const {
    if (section.opens_window) {
      OpenItem(section.opens_output, opening, out);
      AppendJsonString(wrap_, out);
      out.Append(":[");
    }
    for (const Row& row : section.rows) {
      out.Append(section.opens_window && &row == section.rows.data() ? "{" : ",{");
      AppendMembers(row, out);
    }
    if (section.closes_window) out.Append(as_array_ ? "]}" : "]}\n");
  }

  void AppendMembers(const Row& row, ByteBuffer& out) const {
    for (size_t column = 0; column < row.values.size(); ++column) {
      AppendKnown(names_[column], out);
      AppendJson(row.values[column], out);
    }
    if (shape_.has_worker) {
      out.Append(R"(,"worker":)");
      AppendJson(Value::Int(row.worker), out);
    }
    if (row.partial) out.Append(R"(,"partial":true)");
    out.Append('}');
  }

  const RowShape shape_;
  const bool as_array_;
  const std::string wrap_;
  std::vector<ByteBuffer> names_;
};

}  // namespace

std::unique_ptr<RowEncoder> NewJsonEncoder(const OutputSpec& spec, const RowShape& shape) {
  return std::make_unique<JsonEncoder>(spec, shape);
}

}  // namespace weir
