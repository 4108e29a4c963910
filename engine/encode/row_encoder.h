#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "aggregators/byte_buffer.h"
#include "weir/ports.h"
#include "weir/spec.h"

namespace weir {

/// The fields of a job's rows.
struct RowShape {
  bool windowed = false;
  std::vector<std::string> columns;
  bool has_worker = false;
  /// For formats with a header, which must say so before any such row.
  bool may_be_partial = false;
};

/// Consecutive rows of one window.
struct Section {
  std::string_view window_start;
  std::string_view window_end;
  std::span<const Row> rows;
  bool opens_window = false;
  bool closes_window = false;
  /// Nothing has been written before it.
  bool opens_output = false;
};

class RowEncoder {
 public:
  virtual ~RowEncoder() = default;

  /// Whether Measure() must see rows before they are encoded, to lay them out.
  virtual bool measures() const { return false; }
  /// From many threads at once, while none encodes.
  virtual void Measure(std::span<const Section> /*sections*/) {}
  /// What goes before `first`, of the sections that were measured together.
  virtual void Lead(const Section& /*first*/, ByteBuffer& /*out*/) {}
  /// From many threads at once.
  virtual void Encode(std::span<const Section> sections, ByteBuffer& out) const = 0;
  /// All three, for one thread.
  void MeasureAndEncode(const Section& section, ByteBuffer& out) {
    Measure({&section, 1});
    Lead(section, out);
    Encode({&section, 1}, out);
  }
  /// Ends the output. `empty` says that there was no section.
  virtual void End(bool /*empty*/, ByteBuffer& /*out*/) {}
};

/// Null for OutputFormat::kNone.
std::unique_ptr<RowEncoder> NewRowEncoder(const OutputSpec& spec, const RowShape& shape);

std::unique_ptr<RowEncoder> NewJsonEncoder(const OutputSpec& spec, const RowShape& shape);
std::unique_ptr<RowEncoder> NewCsvEncoder(const OutputSpec& spec, const RowShape& shape);
std::unique_ptr<RowEncoder> NewTableEncoder(const RowShape& shape);

/// For formats with a header: its names, and the cells that go under them.
std::vector<std::string> HeaderNames(const RowShape& shape);

template <class Visit>
void ForEachCell(const RowShape& shape, const Section& section, const Row& row, Visit visit) {
  if (shape.windowed) {
    visit(Value::String(section.window_start));
    visit(Value::String(section.window_end));
  }
  for (const Value& value : row.values) visit(value);
  if (shape.has_worker) visit(Value::Int(row.worker));
  if (shape.may_be_partial) visit(row.partial ? Value::Bool(true) : Value::Null());
}

}  // namespace weir
