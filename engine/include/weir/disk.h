#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace weir {

/// An open file. Calls may overlap. The message of a failure names the path.
class File {
 public:
  struct Facts {
    uint64_t size = 0;
    int64_t modified_nanos = 0;
  };

  virtual ~File() = default;

  /// Reads some bytes, and returns how many: 0 only at the end of the file.
  virtual absl::StatusOr<size_t> Read(uint64_t offset, std::span<char> into) = 0;
  /// After a failure, any part of `bytes` may have been written.
  virtual absl::Status Write(uint64_t offset, std::string_view bytes) = 0;
  /// These bytes will not be read again, so their space may be given back.
  virtual void Discard(uint64_t /*offset*/, uint64_t /*bytes*/) {}

  // Only checkpoints need these. By default they are Unimplemented.

  virtual absl::StatusOr<Facts> Stat();
  virtual absl::Status Truncate(uint64_t size);
  /// Makes its bytes and its size outlast a power cut.
  virtual absl::Status Sync();
  /// Lets workers read an input by themselves. -1 if it has none.
  virtual int descriptor() const { return -1; }

  /// Reads until `into` is full. DataLoss if the file ends first.
  absl::Status ReadAll(uint64_t offset, std::span<char> into);
};

/// The file system, as far as weir stores state in it. Replace it to test faults, or to store
/// elsewhere. Safe from any thread.
class Disk {
 public:
  enum class Readers : uint8_t { kAsUsual, kOwnerOnly };
  /// Held until it is destroyed or the process dies.
  using Lock = std::shared_ptr<void>;

  virtual ~Disk() = default;

  /// A file that nobody else can open, and that vanishes when it is closed or the process dies.
  virtual absl::StatusOr<std::unique_ptr<File>> OpenTemporary(const std::string& directory) = 0;

  // Only checkpoints need the rest. By default they are Unimplemented.

  /// NotFound if there is no such file.
  virtual absl::StatusOr<std::unique_ptr<File>> OpenToRead(const std::string& path);
  /// Keeps what the file holds, and makes it if it is missing.
  virtual absl::StatusOr<std::unique_ptr<File>> OpenToWrite(const std::string& path,
                                                            Readers readers);
  /// An empty file, in place of any that has the name. If `replaces` names a file, the new one is
  /// given its owner and its permissions.
  virtual absl::StatusOr<std::unique_ptr<File>> Create(const std::string& path, Readers readers,
                                                       const std::string& replaces);
  /// Atomic, within one directory.
  virtual absl::Status Rename(const std::string& from, const std::string& to);
  virtual absl::Status Remove(const std::string& path);
  /// The names in a directory, in any order.
  virtual absl::StatusOr<std::vector<std::string>> List(const std::string& directory);
  /// Makes the names in a directory outlast a power cut.
  virtual absl::Status SyncDirectory(const std::string& directory);
  /// Makes the directory, durably and for its owner only, if it is missing. FailedPrecondition if
  /// another has its lock.
  virtual absl::StatusOr<Lock> LockDirectory(const std::string& directory);
};

std::shared_ptr<Disk> SystemDisk();

}  // namespace weir
