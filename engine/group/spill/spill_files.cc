#include "engine/group/spill/spill_files.h"

#include <cstdlib>
#include <utility>

#include "engine/common/status_macros.h"

namespace weir {
namespace {

// Runs start on a block, so that each can be given back whole.
constexpr uint64_t kDiskBlockBytes = 4096;
// A longer file takes no more runs, so that it can vanish even if the job never ends.
constexpr uint64_t kLongFileBytes = uint64_t{4} << 30;

uint64_t InWholeBlocks(uint64_t bytes) {
  return (bytes + kDiskBlockBytes - 1) / kDiskBlockBytes * kDiskBlockBytes;
}

// /tmp is often in memory.
std::string DefaultSpillDirectory() {
  const char* const named = std::getenv("TMPDIR");
  return named != nullptr && *named != 0 ? named : "/var/tmp";
}

}  // namespace

SpillFiles::SpillFiles(std::shared_ptr<Disk> disk, std::string directory)
    : disk_(std::move(disk)),
      directory_(directory.empty() ? DefaultSpillDirectory() : std::move(directory)) {}

absl::StatusOr<std::shared_ptr<SpillFiles::Appendable>> SpillFiles::Take() {
  for (const std::lock_guard lock(mutex_); !idle_.empty();) {
    std::shared_ptr<Appendable> file = idle_.back().lock();
    idle_.pop_back();
    if (file != nullptr) return file;
  }
  auto fresh = std::make_shared<Appendable>();
  WEIR_ASSIGN_OR_RETURN(fresh->file, disk_->OpenTemporary(directory_));
  return fresh;
}

void SpillFiles::GiveBack(const std::shared_ptr<Appendable>& file) {
  const std::lock_guard lock(mutex_);
  if (file->end < kLongFileBytes) idle_.push_back(file);
}

Run::~Run() {
  if (file_.use_count() > 1) file_->file->Discard(begin_, InWholeBlocks(size_));
  files_.bytes_ -= size_;
}

absl::Status Run::Read(uint64_t offset, std::span<char> into) const {
  return file_->file->ReadAll(begin_ + offset, into);
}

absl::Status Run::AppendTo(ByteBuffer& out, uint64_t offset, size_t bytes) const {
  char* const to = out.Reserve(bytes);
  out.SetEnd(to + bytes);
  return Read(offset, {to, bytes});
}

absl::Status RunWriter::Flush() {
  if (buffer_.empty()) return absl::OkStatus();
  if (run_->file_ == nullptr) {
    WEIR_ASSIGN_OR_RETURN(run_->file_, files_.Take());
    run_->begin_ = run_->file_->end;
  }
  const uint64_t offset = run_->begin_ + std::exchange(run_->size_, position());
  if ((files_.bytes_ += buffer_.size()) > quota_) {
    return absl::ResourceExhaustedError(
        "the state fits neither --memory nor --max-spill; raise one of them");
  }
  files_.written_ += buffer_.size();
  absl::Status status = run_->file_->file->Write(offset, buffer_.view());
  buffer_.Clear();
  // Whatever the disk says, it must not pass for the quota.
  return status.ok() ? status : absl::UnknownError(status.message());
}

absl::Status RunWriter::Patch(uint64_t position, std::string_view bytes) {
  if (position < run_->size_) return run_->file_->file->Write(run_->begin_ + position, bytes);
  bytes.copy(buffer_.data() + (position - run_->size_), bytes.size());
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Run>> RunWriter::Finish() {
  WEIR_RETURN_IF_ERROR(Flush());
  if (run_->file_ != nullptr) {
    run_->file_->end = run_->begin_ + InWholeBlocks(run_->size_);
    files_.GiveBack(run_->file_);
  }
  return std::move(run_);
}

}  // namespace weir
