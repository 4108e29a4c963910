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

  /// Whether it must see many rows at once, and in order, to lay them out. If not, Encode() may run
  /// on many threads at once.
  virtual bool is_serial() const { return false; }
  virtual void Encode(std::span<const Section> sections, ByteBuffer& out) = 0;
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
