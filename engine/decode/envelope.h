#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "aggregators/byte_buffer.h"
#include "engine/decode/field_path.h"

namespace weir {

/// Walks what a JSON document has around its array of events, a byte at a time, and keeps that text
/// so that it can be validated.
class Envelope {
 public:
  enum class Step : uint8_t { kInside, kOpensRecords, kEnds, kBroken };

  explicit Envelope(FieldPath records) : records_(std::move(records)) {}

  /// Starts a new document.
  void Reset();

  /// After kOpensRecords, the next byte is the one after that array.
  Step Add(char byte);

  std::string_view text() const { return text_.view(); }
  bool had_records() const { return had_records_; }
  const FieldPath& records() const { return records_; }

 private:
  static constexpr size_t kOffPath = SIZE_MAX;

  struct Level {
    bool is_array;
    /// How many segments of the path lead to this container, and to its current child.
    size_t segments;
    size_t child_segments = kOffPath;
    size_t position = 0;
  };

  Step Open(bool is_array);
  void EnterElement(Level& array) const;
  void EnterMember(Level& object) const;

  const FieldPath records_;
  ByteBuffer text_;
  std::vector<Level> levels_;
  size_t string_begin_ = 0;  // of the last string, with its quotes
  size_t string_end_ = 0;
  bool in_string_ = false;
  bool in_escape_ = false;
  bool had_records_ = false;
};

}  // namespace weir
