#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "aggregators/byte_buffer.h"
#include "aggregators/number.h"
#include "engine/encode/row_encoder.h"

namespace weir::cli {

/// Encodes a table that a command has put together itself.
class RowWriter {
 public:
  using Sink = std::function<absl::Status(std::string_view)>;

  /// With `converts_numbers`, text that spells a number is written as that number.
  RowWriter(OutputSpec output, Sink sink, bool converts_numbers = false)
      : output_(std::move(output)), sink_(std::move(sink)), converts_numbers_(converts_numbers) {}

  /// Comes first. Later calls change nothing.
  void Open(const std::vector<std::string>& columns, NumberStyle style = NumberStyle::kPlain);
  /// Row after row, each with a value for every column.
  absl::Status Write(std::span<const Value> cells);
  absl::Status End();

 private:
  absl::Status Encode(std::span<const Row> rows, bool last);

  OutputSpec output_;
  Sink sink_;
  bool converts_numbers_;
  NumberStyle style_ = NumberStyle::kPlain;
  size_t width_ = 0;
  std::unique_ptr<RowEncoder> encoder_;
  ByteBuffer text_;
  bool started_ = false;
};

}  // namespace weir::cli
