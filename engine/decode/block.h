#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "aggregators/byte_buffer.h"
#include "aggregators/number.h"
#include "weir/ports.h"

namespace weir {

enum class Syntax : uint8_t {
  /// A JSON event on each line.
  kJsonLines,
  /// JSON values, each after a comma: part of an array.
  kJsonElements,
  /// JSON values, one after another.
  kJsonDocuments,
  /// The whole text is one JSON event.
  kJsonEvent,
  kCsv,
  /// For each event, a packed value (see key.h) for each field.
  kValues,
};

/// How to read an input's blocks. Immutable once shared.
struct Format {
  Syntax syntax = Syntax::kJsonLines;
  NumberStyle number_style = NumberStyle::kPlain;

  // For CSV.
  char delimiter = ',';
  std::vector<std::string> header;
  /// Each field's position in the header. kWholeRow for the field with an empty path.
  std::vector<size_t> columns;
  static constexpr size_t kWholeRow = SIZE_MAX;
  /// The header has a space after each separator, so such spaces are no part of a cell.
  bool spaced = false;
};

/// An event that is rejected, before its line is known.
struct Fault {
  /// In the block's text.
  size_t offset = 0;
  Reason reason = Reason::kSyntax;
  std::string message;
  std::string event;
  /// How many lines before `offset` the event starts.
  uint64_t lines_back = 0;
};

/// An event over a limit.
Fault LimitFault(size_t offset, std::string_view event, std::string_view message);
Fault OversizeFault(size_t offset, std::string_view event);
Fault EncodingFault(size_t offset, std::string_view event);

/// Damage after which the input cannot be read any further.
struct Breakage {
  size_t offset = 0;
  std::string message;
};

/// Whole events from one input, and what was found wrong while cutting them out.
struct Block {
  ByteBuffer text;
  std::shared_ptr<const Format> format;
  /// Of the text, in the unpacked input.
  uint64_t input_offset = 0;
  /// What follows the text in the input and is in no block: a header, or an oversize event.
  uint64_t skipped_bytes = 0;
  uint64_t skipped_lines = 0;
  std::vector<Fault> faults;
  std::optional<Breakage> breakage;
};

}  // namespace weir
