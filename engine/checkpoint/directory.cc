#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "weir/checkpoint.h"

namespace weir {
namespace {

constexpr std::string_view kCurrentName = "/checkpoint";
constexpr std::string_view kDraftName = "/checkpoint.new";

}  // namespace

CheckpointDirectory::CheckpointDirectory(std::string path, std::shared_ptr<Disk> disk,
                                         Disk::Lock lock)
    : path_(std::move(path)), disk_(std::move(disk)), lock_(std::move(lock)) {}

absl::StatusOr<CheckpointDirectory> CheckpointDirectory::Open(std::string path,
                                                              std::shared_ptr<Disk> disk) {
  if (disk == nullptr) disk = SystemDisk();
  WEIR_ASSIGN_OR_RETURN(Disk::Lock lock, disk->LockDirectory(path));
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return CheckpointDirectory(std::move(path), std::move(disk), std::move(lock));
}

absl::StatusOr<std::optional<Checkpoint>> CheckpointDirectory::Load() const {
  const std::string name = Concat(path_, kCurrentName);
  absl::StatusOr<std::unique_ptr<File>> file = disk_->OpenToRead(name);
  if (absl::IsNotFound(file.status())) return std::optional<Checkpoint>();
  WEIR_RETURN_IF_ERROR(file.status());
  WEIR_ASSIGN_OR_RETURN(Checkpoint checkpoint, Checkpoint::Read(*std::move(file), name));
  // If the last process died just after its rename, a power cut could still bring the older back.
  WEIR_RETURN_IF_ERROR(disk_->SyncDirectory(path_));
  return std::optional(std::move(checkpoint));
}

absl::Status CheckpointDirectory::Save(Engine& engine, const SaveOptions& options,
                                       const std::function<absl::Status()>& sync_outputs) {
  const std::string draft = Concat(path_, kDraftName);
  WEIR_ASSIGN_OR_RETURN(const std::unique_ptr<File> file,
                        disk_->Create(draft, Disk::Readers::kOwnerOnly, ""));
  absl::Status status = Checkpoint::Write(engine, *file, options);
  if (status.ok() && sync_outputs) status = sync_outputs();
  if (status.ok()) status = file->Sync();
  if (status.ok()) status = disk_->Rename(draft, Concat(path_, kCurrentName));
  if (status.ok()) return disk_->SyncDirectory(path_);
  disk_->Remove(draft).IgnoreError();
  return status;
}

}  // namespace weir
