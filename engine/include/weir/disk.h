#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace weir {

/// An open file. Calls may overlap. The message of a failure names the path.
class File {
 public:
  virtual ~File() = default;

  /// Reads some bytes, and returns how many: 0 only at the end of the file.
  virtual absl::StatusOr<size_t> Read(uint64_t offset, std::span<char> into) = 0;
  /// After a failure, any part of `bytes` may have been written.
  virtual absl::Status Write(uint64_t offset, std::string_view bytes) = 0;
  /// These bytes will not be read again, so their space may be given back.
  virtual void Discard(uint64_t /*offset*/, uint64_t /*bytes*/) {}

  /// Reads until `into` is full. DataLoss if the file ends first.
  absl::Status ReadAll(uint64_t offset, std::span<char> into);
};

/// The file system, as far as weir stores state in it. Replace it to test faults, or to store
/// elsewhere. Safe from any thread.
class Disk {
 public:
  virtual ~Disk() = default;

  /// A file that nobody else can open, and that vanishes when it is closed or the process dies.
  virtual absl::StatusOr<std::unique_ptr<File>> OpenTemporary(const std::string& directory) = 0;
};

std::shared_ptr<Disk> SystemDisk();

}  // namespace weir
