#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "weir/disk.h"

// The framing of checkpoints and journals: a size, a checksum, and that many bytes. Each checksum
// is seeded with the record's offset and a number of the file's own, so a record is valid only
// where it was written.

namespace weir {

inline constexpr size_t kRecordHeadBytes = 16;

uint64_t Checksum(std::string_view bytes, uint64_t seed);

class SealedWriter {
 public:
  SealedWriter(File& file, uint64_t offset, uint64_t seed)
      : file_(&file), offset_(offset), seed_(seed) {}

  absl::Status Write(std::string_view bytes);
  uint64_t offset() const { return offset_; }

 private:
  File* file_;
  uint64_t offset_;
  uint64_t seed_;
};

class SealedReader {
 public:
  /// `size` is the file's.
  SealedReader(File& file, uint64_t size, uint64_t offset, uint64_t seed)
      : file_(file), size_(size), offset_(offset), seed_(seed) {}

  /// The next record, which lives until the next call. DataLoss if it is cut short or fails its
  /// checksum; reading then goes on where the record claims to end.
  absl::StatusOr<std::string_view> Next();
  uint64_t offset() const { return offset_; }
  bool at_end() const { return offset_ >= size_; }

 private:
  File& file_;
  const uint64_t size_;
  uint64_t offset_;
  const uint64_t seed_;
  std::string bytes_;
};

}  // namespace weir
