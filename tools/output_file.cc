#include "tools/output_file.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <filesystem>
#include <optional>
#include <system_error>

#include "absl/time/clock.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir::cli {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kOwnerOnly = 0600;
constexpr mode_t kAnyone = 0666;

std::optional<struct stat> Look(const std::string& path) {
  struct stat info {};
  if ((path == "-" ? fstat(STDOUT_FILENO, &info) : stat(path.c_str(), &info)) != 0) return {};
  return info;
}

// Standard output or error, if that is what `path` names.
std::optional<int> StandardDescriptor(const std::string& path) {
  const std::optional<struct stat> named = Look(path);
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat info {};
    if (named && fstat(descriptor, &info) == 0 && SameFile(info, *named)) return descriptor;
  }
  return {};
}

// Where writing to `path` would land, even if nothing is there yet.
fs::path Resolved(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  const fs::path canonical = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : canonical;
}

bool Collide(const std::string& one, const std::string& other) {
  const std::optional<struct stat> first = Look(one);
  const std::optional<struct stat> second = Look(other);
  if (!first || !second) return !first && !second && Resolved(one) == Resolved(other);
  return SameFile(*first, *second) && S_ISREG(first->st_mode) && !StandardDescriptor(one);
}

}  // namespace

absl::Status OutputFile::Open(const std::string& path, Mode mode, Readers readers,
                              OutputFormat format) {
  path_ = path == "-" ? "standard output" : path;
  const mode_t permissions = readers == Readers::kOwnerOnly ? kOwnerOnly : kAnyone;
  const std::optional<struct stat> old = Look(path);
  const std::optional<int> standard = StandardDescriptor(path);
  if (standard) {
    file_ = Descriptor(fcntl(*standard, F_DUPFD_CLOEXEC, 0));
  } else if (old && !S_ISREG(old->st_mode)) {
    file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
  } else if (mode == Mode::kReplace) {
    return OpenBeside(permissions);
  } else {
    const int how = mode == Mode::kTruncate ? O_WRONLY | O_TRUNC : O_RDWR | O_APPEND;
    file_ = Descriptor(open(path.c_str(), how | O_CREAT | O_CLOEXEC, permissions));
  }
  if (!file_.is_open() || fstat(file_.get(), &info_) != 0) return Failure();
  if (standard || !is_regular()) return absl::OkStatus();
  if (readers == Readers::kOwnerOnly) WEIR_RETURN_IF_ERROR(KeepPrivate(file_.get(), path_));
  return AppendToOldText(format);
}

absl::Status OutputFile::OpenBeside(mode_t permissions) {
  const fs::path target = Resolved(path_);
  const std::string temporary =
      target.parent_path() / Concat(".weir-", getpid(), "-", absl::GetCurrentTimeNanos());
  file_ = CreateInPlaceOf(target, temporary, permissions);
  if (!file_.is_open()) return Failure();
  temporary_ = temporary;
  target_ = target;
  return fstat(file_.get(), &info_) == 0 ? absl::OkStatus() : Failure();
}

absl::Status OutputFile::AppendToOldText(OutputFormat format) {
  const auto read = [this](uint64_t offset, size_t bytes) {
    return ReadAt(file_.get(), static_cast<off_t>(offset), bytes);
  };
  WEIR_ASSIGN_OR_RETURN(const std::string_view seam,
                        old_text_.Read(path_, static_cast<uint64_t>(info_.st_size), format, read));
  return WriteAll(file_.get(), seam) ? absl::OkStatus() : Failure();
}

absl::Status OutputFile::Write(std::string_view text) {
  return WriteAll(file_.get(), old_text_.WithoutItsHeader(text)) ? absl::OkStatus() : Failure();
}

absl::Status OutputFile::Sync() const {
  return !is_regular() || fdatasync(file_.get()) == 0 ? absl::OkStatus() : Failure();
}

absl::Status OutputFile::Commit() {
  if (temporary_.empty()) return absl::OkStatus();
  const bool done = fdatasync(file_.get()) == 0 && rename(temporary_.c_str(), target_.c_str()) == 0;
  return done ? absl::OkStatus() : Failure();
}

void OutputFile::Discard() const {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

absl::Status OutputFile::CheckReader() const {
  pollfd pipe = {file_.get(), 0, 0};
  const bool gone =
      S_ISFIFO(info_.st_mode) && poll(&pipe, 1, 0) > 0 && (pipe.revents & POLLERR) != 0;
  return gone ? Failure(EPIPE) : absl::OkStatus();
}

absl::Status OutputFile::Failure(int error) const {
  // `weir ... | head` is no cause for a message.
  if (error == EPIPE && path_ == "standard output") return absl::UnknownError("");
  return SystemError("write", path_, error);
}

bool IsTerminal(const std::string& path) {
  const std::optional<int> standard = StandardDescriptor(path);
  return standard && isatty(*standard) != 0;
}

std::string RegularTarget(const std::string& path) {
  const std::optional<struct stat> info = Look(path);
  if (path.empty() || path == "-" || StandardDescriptor(path)) return "";
  return info && !S_ISREG(info->st_mode) ? "" : Resolved(path).string();
}

absl::Status RefuseOverlap(std::span<const NamedOutput> outputs,
                           std::span<const InputFile> inputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto& [flag, path] = outputs[i];
    if (path.empty()) continue;
    const std::optional<struct stat> info = Look(path);
    const bool holds_text = info && (S_ISREG(info->st_mode) || S_ISFIFO(info->st_mode));
    for (const InputFile& input : inputs) {
      if (holds_text && SameFile(*info, input.info)) {
        return UsageError(path == "-" ? "standard output" : flag, " would write to ", input.name(),
                          ", which is an input");
      }
    }
    for (const NamedOutput& earlier : outputs.first(i)) {
      if (!earlier.path.empty() && Collide(earlier.path, path)) {
        return UsageError(earlier.flag, " and ", flag, " are the same file, ", path);
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace weir::cli
