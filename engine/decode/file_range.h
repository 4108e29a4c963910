#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "engine/decode/block.h"
#include "engine/decode/decoder.h"
#include "engine/decode/events.h"

namespace weir {

/// The part of a regular file that workers read by themselves.
struct SplitFile {
  int descriptor = -1;
  std::shared_ptr<const Format> format;
  uint64_t end = 0;
  /// Set once a range has started inside quotes. From then on, guesses look closer.
  mutable std::atomic<bool> has_quoted_lines = false;
  /// Set once a range has given up. The ranges after it are then empty.
  mutable std::atomic<bool> abandoned = false;
};

/// The events of a SplitFile that start in [begin, end).
struct FileRange {
  const SplitFile* file = nullptr;
  uint64_t begin = 0;
  uint64_t end = 0;
  /// Where the first event at or after `begin` starts, if that is known.
  std::optional<uint64_t> first_event;
};

/// What was decoded from a range. If it was not told where its first event starts, that is a guess,
/// since a line end in CSV may be inside quotes, and a JSON object inside another: check it against
/// the range before. Off lines, an event starts where the one before it ends.
struct RangeResult {
  /// In the file. Both are the range's end if no event starts in it.
  uint64_t first_event = 0;
  uint64_t next_event = 0;
  /// Where `first_event` is in the text.
  size_t text_begin = 0;
  double read_seconds = 0;
  /// The range is not just a run of JSON values: it holds the end of their array, or damage, or its
  /// own end was guessed wrongly. Nothing was decoded, and a framer must go on from `first_event`.
  bool gave_up = false;
};

/// Reads the range into `text`, as far beyond it as its last event goes, and decodes it into
/// `events`, which is empty. DataLoss if the file cannot be read or has shrunk.
absl::StatusOr<RangeResult> DecodeRange(const FileRange& range, Decoder& decoder, ByteBuffer& text,
                                        Events& events);

/// The same for a file of kJsonLines, without the decoding. The text ends with its last whole line,
/// and `events` gets only the fault of an oversize line after that.
absl::StatusOr<RangeResult> ReadLineRange(const FileRange& range, ByteBuffer& text, Events& events);

}  // namespace weir
