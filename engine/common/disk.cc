#include "weir/disk.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <thread>
#include <utility>

#include "engine/common/descriptor.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir {
namespace {

using OpenedFile = absl::StatusOr<std::unique_ptr<File>>;

mode_t PermissionsFor(Disk::Readers readers) {
  return readers == Disk::Readers::kOwnerOnly ? 0600 : 0666;
}

absl::Status OnlyForSpills() {
  return absl::UnimplementedError("this Disk has only temporary files");
}

class SystemFile final : public File {
 public:
  SystemFile(Descriptor descriptor, std::string name)
      : descriptor_(std::move(descriptor)), name_(std::move(name)) {}

  absl::StatusOr<size_t> Read(uint64_t offset, std::span<char> into) override {
    const ssize_t got = TEMP_FAILURE_RETRY(
        pread(descriptor_.get(), into.data(), into.size(), static_cast<off_t>(offset)));
    if (got < 0) return SystemError("read", name_);
    return static_cast<size_t>(got);
  }

  absl::Status Write(uint64_t offset, std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t done = TEMP_FAILURE_RETRY(
          pwrite(descriptor_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)));
      if (done < 0) return SystemError("write", name_);
      offset += static_cast<size_t>(done);
      bytes.remove_prefix(static_cast<size_t>(done));
    }
    return absl::OkStatus();
  }

  void Discard(uint64_t offset, uint64_t bytes) override {
    fallocate(descriptor_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              static_cast<off_t>(offset), static_cast<off_t>(bytes));
  }

  absl::StatusOr<Facts> Stat() override {
    struct stat info {};
    if (fstat(descriptor_.get(), &info) != 0) return SystemError("read", name_);
    return Facts{static_cast<uint64_t>(info.st_size),
                 info.st_mtim.tv_sec * 1'000'000'000 + info.st_mtim.tv_nsec};
  }

  absl::Status Truncate(uint64_t size) override {
    const bool done = ftruncate(descriptor_.get(), static_cast<off_t>(size)) == 0;
    return done ? absl::OkStatus() : SystemError("write", name_);
  }

  absl::Status Sync() override {
    return fdatasync(descriptor_.get()) == 0 ? absl::OkStatus() : SystemError("write", name_);
  }

  int descriptor() const override { return descriptor_.get(); }

 private:
  const Descriptor descriptor_;
  const std::string name_;
};

class LocalDisk final : public Disk {
 public:
  absl::StatusOr<std::unique_ptr<File>> OpenTemporary(const std::string& directory) override {
    std::string name = Concat("a temporary file in ", directory);
    Descriptor file(open(directory.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600));
    if (!file.is_open() && errno == EOPNOTSUPP) {  // as on NFS
      std::string path = Concat(directory, "/.weir-XXXXXX");
      file = Descriptor(mkostemp(path.data(), O_CLOEXEC));
      if (file.is_open()) unlink(path.c_str());
    }
    if (!file.is_open()) return SystemError("create", name);
    return std::make_unique<SystemFile>(std::move(file), std::move(name));
  }

  OpenedFile OpenToRead(const std::string& path) override {
    Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (file.is_open()) return std::make_unique<SystemFile>(std::move(file), path);
    const bool missing = errno == ENOENT;
    const absl::Status error = SystemError("read", path);
    return missing ? absl::NotFoundError(error.message()) : error;
  }

  OpenedFile OpenToWrite(const std::string& path, Readers readers) override {
    Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, PermissionsFor(readers)));
    if (!file.is_open()) return SystemError("write", path);
    if (readers == Readers::kOwnerOnly) WEIR_RETURN_IF_ERROR(KeepPrivate(file.get(), path));
    return std::make_unique<SystemFile>(std::move(file), path);
  }

  OpenedFile Create(const std::string& path, Readers readers,
                    const std::string& replaces) override {
    unlink(path.c_str());
    Descriptor file = CreateInPlaceOf(replaces, path, PermissionsFor(readers));
    const std::string& name = replaces.empty() ? path : replaces;
    if (!file.is_open()) return SystemError("write", name);
    return std::make_unique<SystemFile>(std::move(file), name);
  }

  absl::Status Rename(const std::string& from, const std::string& to) override {
    return rename(from.c_str(), to.c_str()) == 0 ? absl::OkStatus() : SystemError("write", to);
  }

  absl::Status Remove(const std::string& path) override {
    return unlink(path.c_str()) == 0 ? absl::OkStatus() : SystemError("remove", path);
  }

  absl::StatusOr<std::vector<std::string>> List(const std::string& directory) override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error) return SystemError("read", directory, error.value());
    return names;
  }

  absl::Status SyncDirectory(const std::string& directory) override {
    const Descriptor opened(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    const bool done = opened.is_open() && fsync(opened.get()) == 0;
    return done ? absl::OkStatus() : SystemError("write", directory);
  }

  absl::StatusOr<Lock> LockDirectory(const std::string& directory) override {
    if (mkdir(directory.c_str(), 0700) == 0) {
      WEIR_RETURN_IF_ERROR(SyncDirectory(directory + "/.."));
    } else if (errno != EEXIST) {
      return SystemError("create", directory);
    }
    const auto opened =
        std::make_shared<Descriptor>(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!opened->is_open()) return SystemError("open", directory);
    // A process that was killed a moment ago keeps its locks while its memory is freed.
    constexpr int kTries = 100;
    for (int tries = 1; flock(opened->get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
      if (errno != EWOULDBLOCK) return SystemError("lock", directory);
      if (tries == kTries) return absl::FailedPreconditionError(Concat(directory, " is in use"));
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    return opened;
  }
};

}  // namespace

absl::Status File::ReadAll(uint64_t offset, std::span<char> into) {
  while (!into.empty()) {
    WEIR_ASSIGN_OR_RETURN(const size_t got, Read(offset, into));
    if (got == 0) return absl::DataLossError("a file is shorter than what was written to it");
    offset += got;
    into = into.subspan(got);
  }
  return absl::OkStatus();
}

absl::StatusOr<File::Facts> File::Stat() { return OnlyForSpills(); }
absl::Status File::Truncate(uint64_t /*size*/) { return OnlyForSpills(); }
absl::Status File::Sync() { return OnlyForSpills(); }

OpenedFile Disk::OpenToRead(const std::string& /*path*/) { return OnlyForSpills(); }
OpenedFile Disk::OpenToWrite(const std::string& /*path*/, Readers /*readers*/) {
  return OnlyForSpills();
}
OpenedFile Disk::Create(const std::string& /*path*/, Readers /*readers*/,
                        const std::string& /*replaces*/) {
  return OnlyForSpills();
}
absl::Status Disk::Rename(const std::string& /*from*/, const std::string& /*to*/) {
  return OnlyForSpills();
}
absl::Status Disk::Remove(const std::string& /*path*/) { return OnlyForSpills(); }
absl::StatusOr<std::vector<std::string>> Disk::List(const std::string& /*directory*/) {
  return OnlyForSpills();
}
absl::Status Disk::SyncDirectory(const std::string& /*directory*/) { return OnlyForSpills(); }
absl::StatusOr<Disk::Lock> Disk::LockDirectory(const std::string& /*directory*/) {
  return OnlyForSpills();
}

std::shared_ptr<Disk> SystemDisk() { return std::make_shared<LocalDisk>(); }

}  // namespace weir
