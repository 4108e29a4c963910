#include "engine/connectors/continued_output.h"

#include <filesystem>
#include <utility>

#include "engine/checkpoint/sealed.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir {

std::string DirectoryOf(const std::string& path) {
  const std::string parent = std::filesystem::path(path).parent_path();
  return parent.empty() ? "." : parent;
}

ContinuedOutput::~ContinuedOutput() {
  if (!draft_.empty()) disk_.Remove(draft_).IgnoreError();
}

void ContinuedOutput::Take(StateReader& in) {
  saved_ = {std::string(in.Text()), Fingerprint::Take(in), in.Count() != 0};
}

absl::Status ContinuedOutput::Put(StateWriter& out) {
  Saved now;
  if (is_in_place()) {
    WEIR_ASSIGN_OR_RETURN(const Fingerprint end, Fingerprint::OfTail(size_, *file_));
    now = {options_.path, end, wrote_};
  }
  out.Text(now.path);
  now.end.Put(out);
  out.Count(now.wrote);
  return absl::OkStatus();
}

absl::Status ContinuedOutput::Check(const std::string& directory) {
  const std::string& path = options_.path;
  if (path.empty() || saved_.path.empty()) return absl::OkStatus();
  // Under another path, it is the same file if the job's text has moved with it.
  if (path != saved_.path && !saved_.wrote) return absl::OkStatus();
  const absl::StatusOr<std::unique_ptr<File>> file = disk_.OpenToRead(path);
  if (!absl::IsNotFound(file.status())) {
    WEIR_RETURN_IF_ERROR(file.status());
    WEIR_ASSIGN_OR_RETURN(continues_, saved_.end.Matches(**file));
  }
  wrote_ = continues_ && saved_.wrote;
  if (continues_ || !saved_.wrote || path != saved_.path) return absl::OkStatus();
  return absl::FailedPreconditionError(
      Concat(path, " is not as the checkpoint in ", directory,
             " left it; put it back, or name a new file for what is still to come"));
}

absl::Status ContinuedOutput::Open() {
  const std::string& path = options_.path;
  if (path.empty()) return absl::OkStatus();
  if (!is_in_place()) {
    // The same in every run, so that crashes do not litter.
    const std::string draft = Concat(DirectoryOf(path), "/.weir-", absl::Hex(Checksum(path, 0)));
    WEIR_ASSIGN_OR_RETURN(file_, disk_.Create(draft, options_.readers, path));
    draft_ = draft;
    return absl::OkStatus();
  }
  WEIR_ASSIGN_OR_RETURN(file_, disk_.OpenToWrite(path, options_.readers));
  WEIR_ASSIGN_OR_RETURN(const File::Facts facts, file_->Stat());
  size_ = continues_ ? saved_.end.size : options_.mode == Mode::kAppend ? facts.size : 0;
  if (size_ < facts.size) WEIR_RETURN_IF_ERROR(file_->Truncate(size_));
  return wrote_ ? absl::OkStatus() : AppendToOldText();
}

absl::Status ContinuedOutput::AppendToOldText() {
  const auto read = [this](uint64_t offset, size_t size) -> absl::StatusOr<std::string> {
    std::string bytes(size, '\0');
    WEIR_RETURN_IF_ERROR(file_->ReadAll(offset, bytes));
    return bytes;
  };
  WEIR_ASSIGN_OR_RETURN(const std::string_view seam,
                        old_text_.Read(options_.path, size_, options_.format, read));
  return seam.empty() ? absl::OkStatus() : Append(seam);
}

absl::Status ContinuedOutput::Write(std::string_view text) {
  if (file_ == nullptr || text.empty()) return absl::OkStatus();
  wrote_ = true;
  return Append(old_text_.WithoutItsHeader(text));
}

absl::Status ContinuedOutput::Append(std::string_view text) {
  WEIR_RETURN_IF_ERROR(file_->Write(size_, text));
  size_ += text.size();
  needs_sync_ = true;
  return absl::OkStatus();
}

absl::Status ContinuedOutput::Sync() {
  if (!is_in_place() || !needs_sync_.exchange(false)) return absl::OkStatus();
  WEIR_RETURN_IF_ERROR(file_->Sync());
  return std::exchange(name_is_synced_, true) ? absl::OkStatus()
                                              : disk_.SyncDirectory(DirectoryOf(options_.path));
}

absl::Status ContinuedOutput::Commit() {
  if (draft_.empty()) return absl::OkStatus();
  WEIR_RETURN_IF_ERROR(file_->Sync());
  WEIR_RETURN_IF_ERROR(disk_.Rename(draft_, options_.path));
  draft_.clear();
  return disk_.SyncDirectory(DirectoryOf(options_.path));
}

}  // namespace weir
