#include "weir/disk.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "engine/common/descriptor.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir {
namespace {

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

std::shared_ptr<Disk> SystemDisk() { return std::make_shared<LocalDisk>(); }

}  // namespace weir
