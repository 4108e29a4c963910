#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "engine/common/descriptor.h"
#include "engine/common/limits.h"
#include "engine/decode/file_range.h"
#include "engine/pipeline/runtime.h"
#include "engine/pipeline/scanners.h"

namespace weir::pipeline {

/// A byte more than a reject shows, to tell whether that ends between characters.
inline constexpr size_t kKeptOfOversizeBytes = kShownOfOversizeBytes + 1;

/// What the blocks of one file or pipe share.
struct Stream {
  const std::string* name = nullptr;
  std::unique_ptr<Scanner> scanner;
  Stage* next = nullptr;
  /// How many messages of a block make a batch.
  size_t batch_size = 1;
  /// For every message. Its text is in `arena`.
  Datum metadata = Datum::EmptyObject();
  Arena arena;
  /// If workers read it by themselves.
  Descriptor descriptor;
  SplitFile file;
  uint64_t file_begin = 0;
  /// In the blocks that have been admitted.
  uint64_t lines = 0;
  uint64_t units = 0;
};

/// For the whole units in the text of the work's memory, or the start of one that is too long.
std::unique_ptr<Job> NewTextJob(std::unique_ptr<Work> work, std::shared_ptr<Stream> stream,
                                bool is_first, bool is_oversize);

/// For the lines of the stream's file that start within a block's size from `begin`.
std::unique_ptr<Job> NewRangeJob(Runtime& runtime, std::shared_ptr<Stream> stream, uint64_t begin);

}  // namespace weir::pipeline
