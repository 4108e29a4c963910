#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace weir {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  /// Takes the result of open() or the like, which may be -1.
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  bool is_open() const { return number_ >= 0; }
  /// Leaves closing it to the caller.
  int Release() { return std::exchange(number_, -1); }

 private:
  int number_ = -1;
};

/// `cannot VERB NAME: ` and what `error` means. Never InvalidArgument or TryLater().
absl::Status SystemError(std::string_view verb, std::string_view name, int error = errno);

inline bool SameFile(const struct stat& one, const struct stat& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

/// Makes the file `path`, to be renamed to `old` later. If there is such a file, the new one gets
/// its owner, and those of `permissions` that it has. On failure, leaves errno set.
Descriptor CreateInPlaceOf(const std::string& old, const std::string& path, mode_t permissions);

/// Leaves a regular file to its owner alone.
absl::Status KeepPrivate(int descriptor, std::string_view name);

/// Writes all of `bytes`, and waits if it must. On failure, returns false and leaves errno set.
bool WriteAll(int descriptor, std::string_view bytes);

/// Waits for the next bytes, and returns how many it put in `buffer`: 0 at the end, and -1 with
/// errno set on failure.
ssize_t ReadSome(int descriptor, std::span<char> buffer);

/// At most `bytes` from `offset` of a regular file. Nothing if it cannot be read.
std::string ReadAt(int descriptor, off_t offset, size_t bytes);

/// The whole of a config, a key or the like. InvalidArgument if it cannot be read, or is over
/// kMaxSourceBytes.
absl::StatusOr<std::string> ReadSmallFile(const std::string& path);

}  // namespace weir
