#include "engine/connectors/journal.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "engine/checkpoint/sealed.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "weir/saved_state.h"

namespace weir {
namespace {

constexpr std::string_view kSegmentPrefix = "journal-";

// Whether a later record says that the text at `offset` had been synced. Then no crash tore it.
absl::StatusOr<bool> WasSynced(SealedReader& records, uint64_t offset) {
  while (!records.at_end()) {
    const absl::StatusOr<std::string_view> record = records.Next();
    if (absl::IsDataLoss(record.status())) break;
    WEIR_RETURN_IF_ERROR(record.status());
    if (StateReader(*record).Count() > offset) return true;
  }
  return false;
}

}  // namespace

std::string DiskJournal::PathOf(uint64_t segment) const {
  return Concat(options_.directory, "/", kSegmentPrefix, segment);
}

absl::Status DiskJournal::Check(uint64_t offset) {
  WEIR_ASSIGN_OR_RETURN(const std::vector<std::string> names, disk_.List(options_.directory));
  for (const std::string& name : names) {
    uint64_t segment = 0;
    if (name.starts_with(kSegmentPrefix) &&
        absl::SimpleAtoi(name.substr(kSegmentPrefix.size()), &segment)) {
      segments_.insert(segment);
    }
  }
  replay_from_ = offset;
  return Scan([](std::string_view) { return absl::OkStatus(); });
}

absl::Status DiskJournal::Scan(Visit visit) {
  auto segment = segments_.upper_bound(replay_from_);
  end_ = segment == segments_.begin() ? 0 : *--segment;
  for (; segment != segments_.end() && *segment == end_; ++segment) {
    WEIR_RETURN_IF_ERROR(ScanSegment(*segment, visit));
  }
  if (segment == segments_.end() && end_ >= replay_from_) return absl::OkStatus();
  return absl::DataLossError(Concat("the journal in ", options_.directory,
                                    " is damaged: it breaks off after byte ", end_));
}

absl::Status DiskJournal::ScanSegment(uint64_t segment, Visit visit) {
  WEIR_ASSIGN_OR_RETURN(const std::unique_ptr<File> file, disk_.OpenToRead(PathOf(segment)));
  WEIR_ASSIGN_OR_RETURN(const File::Facts facts, file->Stat());
  SealedReader records(*file, facts.size, 0, segment);
  for (file_bytes_ = 0; !records.at_end(); file_bytes_ = records.offset()) {
    const absl::StatusOr<std::string_view> record = records.Next();
    if (absl::IsDataLoss(record.status())) {
      WEIR_ASSIGN_OR_RETURN(const bool damaged, WasSynced(records, end_));
      if (!damaged) break;
      return absl::DataLossError(Concat(PathOf(segment), " is damaged: a checksum is wrong"));
    }
    WEIR_RETURN_IF_ERROR(record.status());
    StateReader in(*record);
    in.Count();
    const std::string_view text = in.rest();
    const uint64_t held = replay_from_ - std::min(replay_from_, end_);
    if (held < text.size()) WEIR_RETURN_IF_ERROR(visit(text.substr(held)));
    end_ += text.size();
  }
  return absl::OkStatus();
}

absl::Status DiskJournal::Open() {
  if (segments_.empty()) return StartSegment();
  WEIR_ASSIGN_OR_RETURN(file_,
                        disk_.OpenToWrite(PathOf(*segments_.rbegin()), Disk::Readers::kOwnerOnly));
  WEIR_RETURN_IF_ERROR(file_->Truncate(file_bytes_));
  WEIR_RETURN_IF_ERROR(file_->Sync());
  synced_ = end_;
  return disk_.SyncDirectory(options_.directory);
}

absl::Status DiskJournal::Replay(Producer& producer) {
  const std::lock_guard lock(mutex_);
  producer_ = &producer;
  return Scan([&](std::string_view text) { return producer.Push(text); });
}

absl::Status DiskJournal::StartSegment() {
  if (synced_ < end_) WEIR_RETURN_IF_ERROR(file_->Sync());
  synced_ = end_;
  WEIR_ASSIGN_OR_RETURN(file_, disk_.Create(PathOf(end_), Disk::Readers::kOwnerOnly, ""));
  file_bytes_ = 0;
  segments_.insert(end_);
  return disk_.SyncDirectory(options_.directory);
}

absl::Status DiskJournal::Append(std::string_view lines) {
  StateWriter record;
  record.Count(synced_);
  record.Bytes(lines);
  SealedWriter writer(*file_, file_bytes_, *segments_.rbegin());
  WEIR_RETURN_IF_ERROR(writer.Write(record.view()));
  file_bytes_ = writer.offset();
  end_ += lines.size();
  return absl::OkStatus();
}

absl::Status DiskJournal::Note(absl::Status status) {
  if (!status.ok() && failure_.ok()) options_.failed(failure_ = status);
  return status;
}

// A cut may fall between the push and the record. But its checkpoint waits for Sync(), and so for
// the record: no checkpoint holds a part of a push whose rest is lost.
absl::Status DiskJournal::TryPush(std::string_view lines) {
  const std::lock_guard lock(mutex_);
  WEIR_RETURN_IF_ERROR(failure_);
  if (lines.empty()) return absl::OkStatus();
  WEIR_RETURN_IF_ERROR(producer_->TryPush(lines));
  return Note(Append(lines));
}

absl::Status DiskJournal::Sync() {
  std::unique_lock lock(mutex_);
  const uint64_t wanted = end_;
  lock.unlock();
  const std::lock_guard turn(syncing_);
  lock.lock();
  if (!failure_.ok() || synced_ >= wanted) return failure_;
  const uint64_t end = end_;
  const std::shared_ptr<File> file = file_;
  lock.unlock();
  const absl::Status status = file->Sync();
  lock.lock();
  WEIR_RETURN_IF_ERROR(Note(status));
  synced_ = end;
  const bool full = failure_.ok() && file_bytes_ >= options_.segment_bytes;
  return full ? Note(StartSegment()) : failure_;
}

absl::Status DiskJournal::Trim(uint64_t offset) {
  const std::lock_guard lock(mutex_);
  while (segments_.size() > 1 && *std::next(segments_.begin()) <= offset) {
    WEIR_RETURN_IF_ERROR(disk_.Remove(PathOf(segments_.extract(segments_.begin()).value())));
  }
  return absl::OkStatus();
}

absl::Status DiskJournal::RemoveAll() {
  const std::lock_guard lock(mutex_);
  for (const uint64_t segment : std::exchange(segments_, {})) {
    WEIR_RETURN_IF_ERROR(disk_.Remove(PathOf(segment)));
  }
  return absl::OkStatus();
}

}  // namespace weir
