#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "aggregators/byte_buffer.h"
#include "weir/arena.h"

namespace weir::pipeline {

enum class ArchiveFormat : uint8_t { kTar, kZip };

struct ArchiveEntry {
  std::string_view name;
  std::string_view bytes;
};

/// Whether libarchive is there. The other two need it.
absl::Status LoadArchiveLibrary();

absl::Status WriteArchive(ArchiveFormat format, std::span<const ArchiveEntry> entries,
                          ByteBuffer& out);

/// Adds every entry, with its text in `arena`, up to the limits in codecs.h.
absl::Status ReadArchive(ArchiveFormat format, std::string_view bytes, Arena& arena,
                         std::vector<ArchiveEntry>& entries);

}  // namespace weir::pipeline
