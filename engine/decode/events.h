#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/decode/block.h"
#include "weir/arena.h"
#include "weir/value.h"

namespace weir {

/// An event's bytes in its block, with its line end if it has one.
struct Extent {
  uint32_t begin;
  uint32_t end;
};

/// A decoded block: a row for each valid event, and a column for each field. A cell is a view of
/// the block's text or of `arena`. A number is kNumberText as it was spelled, unless it was pushed
/// as a value. Reuse it: its arrays keep their size.
class Events {
 public:
  /// There may be more columns than the decoder has fields.
  explicit Events(size_t column_count) : columns_(column_count) {}

  void Clear() {
    size_ = 0;
    lines = 0;
    faults.clear();
    breakage.reset();
    arena.Clear();
  }

  /// Makes room for `rows` more. That may move the columns.
  void Reserve(size_t rows) {
    if (size_ + rows > capacity()) Grow(std::max({size_ + rows, 2 * capacity(), size_t{16}}));
  }

  size_t size() const { return size_; }
  size_t capacity() const { return extents_.size(); }
  void set_size(size_t rows) { size_ = rows; }

  Value* const* columns() { return columns_.data(); }
  const Value* const* columns() const { return columns_.data(); }
  Extent* extents() { return extents_.data(); }
  const Extent* extents() const { return extents_.data(); }

  /// Line ends in the text that was decoded.
  uint64_t lines = 0;
  /// The events that have no row.
  std::vector<Fault> faults;
  std::optional<Breakage> breakage;
  Arena arena;

 private:
  void Grow(size_t rows) {
    // An odd number of cache lines, so that a row's cells do not compete for one cache set.
    rows = (rows + 7) / 8 * 8 + 4;
    std::vector<Value> cells(rows * columns_.size());
    for (size_t column = 0; column < columns_.size(); ++column) {
      std::copy_n(columns_[column], size_, &cells[column * rows]);
      columns_[column] = &cells[column * rows];
    }
    cells_.swap(cells);
    extents_.resize(rows);
  }

  size_t size_ = 0;
  std::vector<Value> cells_;
  std::vector<Value*> columns_;
  std::vector<Extent> extents_;
};

/// `text` without a last LF or CRLF.
inline std::string_view WithoutLineEnd(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text;
}

inline std::string_view EventText(std::string_view block, Extent extent) {
  return WithoutLineEnd(block.substr(extent.begin, extent.end - extent.begin));
}

}  // namespace weir
