#include "engine/common/descriptor.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "engine/common/limits.h"
#include "engine/common/text.h"

namespace weir {

Descriptor::~Descriptor() {
  if (is_open()) close(number_);
}

absl::Status SystemError(std::string_view verb, std::string_view name, int error) {
  return absl::UnknownError(
      Concat("cannot ", verb, " ", name, ": ", std::generic_category().message(error)));
}

Descriptor CreateInPlaceOf(const std::string& old, const std::string& path, mode_t permissions) {
  struct stat info {};
  const bool replaces = stat(old.c_str(), &info) == 0;
  if (replaces && faccessat(AT_FDCWD, old.c_str(), W_OK, AT_EACCESS) != 0) return {};
  Descriptor file(
      open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : permissions));
  if (!replaces || !file.is_open()) return file;
  // The group's rights must not pass to another group.
  const bool same_group = fchown(file.get(), info.st_uid, info.st_gid) == 0 ||
                          fchown(file.get(), static_cast<uid_t>(-1), info.st_gid) == 0;
  fchmod(file.get(), info.st_mode & permissions & (same_group ? ~0U : ~mode_t{S_IRWXG}));
  return file;
}

absl::Status KeepPrivate(int descriptor, std::string_view name) {
  struct stat info {};
  const bool kept = fstat(descriptor, &info) == 0 &&
                    ((info.st_mode & (S_IRWXG | S_IRWXO)) == 0 || fchmod(descriptor, 0600) == 0);
  return kept ? absl::OkStatus() : SystemError("keep others from reading", name);
}

bool WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd room = {descriptor, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

ssize_t ReadSome(int descriptor, std::span<char> buffer) {
  while (true) {
    const ssize_t got = read(descriptor, buffer.data(), buffer.size());
    if (got >= 0 || (errno != EAGAIN && errno != EINTR)) return got;
    pollfd more = {descriptor, POLLIN, 0};
    poll(&more, 1, -1);
  }
}

std::string ReadAt(int descriptor, off_t offset, size_t bytes) {
  std::string text(bytes, '\0');
  const ssize_t got = pread(descriptor, text.data(), bytes, offset);
  text.resize(static_cast<size_t>(std::max<ssize_t>(got, 0)));
  return text;
}

absl::StatusOr<std::string> ReadSmallFile(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) return UsageError(SystemError("read", path).message());
  std::string text;
  std::array<char, 16 << 10> piece{};
  while (text.size() <= kMaxSourceBytes) {
    const ssize_t got = ReadSome(file.get(), piece);
    if (got < 0) return UsageError(SystemError("read", path).message());
    if (got == 0) return text;
    text.append(piece.data(), static_cast<size_t>(got));
  }
  return UsageError(path, " is larger than ", kMaxSourceBytes >> 20, " MiB");
}

}  // namespace weir
