#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "engine/decode/decoder.h"
#include "engine/decode/splitter.h"
#include "weir/ports.h"

namespace weir {

/// Reads one input as the engine would, but on the caller's thread and in order: for commands that
/// look at events instead of grouping them.
class EventReader {
 public:
  /// The next events. It lives only for the call.
  struct Batch {
    const Format& format;
    /// What the events' extents refer to.
    std::string_view text;
    const Events& events;
    /// Of the text, in the input.
    uint64_t offset;
    uint64_t first_line;
    /// The events among these that could not be read.
    std::vector<Reject> rejects;

    uint64_t LineAt(size_t text_offset) const;
  };
  using Visit = std::function<absl::Status(const Batch&)>;

  /// Events get a column for each of `fields`. With none, CSV gets one for each in its header.
  EventReader(std::string name, const InputSpec& input, std::vector<FieldPath> fields, Visit visit);

  /// Takes the next UTF-8 text, cut anywhere. Fails as the engine would, or as `visit` does.
  absl::Status Add(std::string_view text);
  absl::Status Finish();

  /// Null unless the input is CSV, and its header has been read.
  std::shared_ptr<const Format> csv_format() const;

 private:
  absl::Status Cut(Splitter::Urgency urgency);
  absl::Status Read(Block& block);
  const Format& FormatOf(const Block& block);

  const std::string name_;
  const std::vector<FieldPath> fields_;
  const Visit visit_;
  Splitter splitter_;
  Decoder decoder_;
  std::unique_ptr<Events> events_;
  std::optional<Format> all_columns_;
  uint64_t line_ = 1;
};

}  // namespace weir
