#include "engine/connectors/follow.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "engine/common/descriptor.h"
#include "engine/common/read_buffer.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/connectors/continued_output.h"

namespace weir {
namespace {

constexpr size_t kComparedBytes = Fingerprint::kTailBytes;
constexpr size_t kScannedBytes = size_t{64} << 10;
// A rotated file is read until it has not grown for this long.
constexpr std::chrono::seconds kRotatedGrace(30);

// The offset after the last line end.
off_t EndOfWholeLines(int descriptor, off_t size) {
  for (off_t end = size; end > 0;) {
    const off_t begin = std::max<off_t>(0, end - static_cast<off_t>(kScannedBytes));
    const size_t found = ReadAt(descriptor, begin, static_cast<size_t>(end - begin)).rfind('\n');
    if (found != std::string::npos) return begin + static_cast<off_t>(found) + 1;
    end = begin;
  }
  return 0;
}

// The first line of a file that is CSV, and nothing for JSON.
std::string HeaderLine(int descriptor, const ProducerOptions& options) {
  const std::string head = ReadAt(descriptor, 0, kScannedBytes);
  const bool csv = options.input.format == InputFormat::kAuto
                       ? options.name.ends_with(".csv") || options.name.ends_with(".tsv") ||
                             head.find('{') == std::string::npos
                       : options.input.format == InputFormat::kCsv;
  return csv ? head.substr(0, head.find('\n') + 1) : "";
}

// Where a file may be after rotation: under any name in its directory if it was renamed, and
// otherwise in a copy whose name starts as its own does.
std::vector<std::string> PlacesToLook(const std::string& path, uint64_t inode) {
  const std::string directory = DirectoryOf(path);
  const std::string stem = std::filesystem::path(path).stem();
  std::vector<std::string> places;
  for (const std::string& name :
       SystemDisk()->List(directory).value_or(std::vector<std::string>())) {
    const std::string place = Concat(directory, "/", name);
    struct stat info {};
    if (stat(place.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) continue;
    if (info.st_ino == inode) {
      places.insert(places.begin(), place);
    } else if (name.starts_with(stem)) {
      places.push_back(place);
    }
  }
  return places;
}

}  // namespace

void Follower::Tail::MoveTo(uint64_t new_offset) {
  offset = new_offset;
  const size_t compared = std::min<uint64_t>(offset, kComparedBytes);
  last_bytes = ReadAt(descriptor(), static_cast<off_t>(offset - compared), compared);
}

absl::StatusOr<Follower::Opened> Follower::OpenFile(const std::string& path) {
  Opened opened;
  WEIR_ASSIGN_OR_RETURN(opened.file, SystemDisk()->OpenToRead(path));
  if (fstat(opened.file->descriptor(), &opened.info) != 0) return SystemError("read", path);
  return opened;
}

absl::Status Follower::Open(std::span<const InputPart> saved, bool from_end) {
  WEIR_ASSIGN_OR_RETURN(Opened named, OpenFile(options_.name));
  for (auto part = saved.rbegin(); part != saved.rend(); ++part) {
    std::optional<Opened> found = Find(*part, named);
    if (!found) {
      ledger_->Forget(options_.source, *part);
      ledger_->options().warn(Concat("the file that was ", options_.name,
                                     " is gone, so any lines after its line ", part->position.lines,
                                     " are not counted"));
      continue;
    }
    WEIR_ASSIGN_OR_RETURN(Tail tail, Attach(*std::move(found), *part));
    if (SameFile(tail.info, named.info)) {
      current_ = std::move(tail);
    } else {
      rotated_.insert(rotated_.begin(), std::move(tail));
    }
  }
  catching_up_ = !rotated_.empty();
  if (current_) return absl::OkStatus();
  WEIR_ASSIGN_OR_RETURN(current_, AttachNew(std::move(named), from_end && saved.empty()));
  return absl::OkStatus();
}

std::optional<Follower::Opened> Follower::Find(const InputPart& part, const Opened& named) const {
  const auto is_part = [&](const Opened& opened) {
    const auto has_it = [&](const Tail& tail) { return SameFile(tail.info, opened.info); };
    if (current_ && has_it(*current_)) return false;
    if (std::any_of(rotated_.begin(), rotated_.end(), has_it)) return false;
    return part.fingerprint.Matches(*opened.file).value_or(false);
  };
  if (named.info.st_ino == part.inode && is_part(named)) return named;
  for (const std::string& place : PlacesToLook(options_.name, part.inode)) {
    const absl::StatusOr<Opened> opened = OpenFile(place);
    if (!opened.ok()) continue;
    // Two logs may well begin with the same few bytes.
    const bool telling = opened->info.st_ino == part.inode || part.fingerprint.whole ||
                         part.fingerprint.size >= kComparedBytes;
    if (telling && is_part(*opened)) return *opened;
  }
  return std::nullopt;
}

absl::StatusOr<Follower::Tail> Follower::Attach(Opened opened, const InputPart& part) {
  WEIR_ASSIGN_OR_RETURN(
      Producer producer,
      engine_->NewProducer(ledger_ != nullptr ? part.Identify(options_) : options_));
  Tail tail{std::move(opened), part, std::move(producer)};
  tail.part.kind = InputPart::Kind::kFollowed;
  tail.part.inode = tail.info.st_ino;
  tail.header = ReadAt(tail.descriptor(), 0, part.header_bytes);
  tail.MoveTo(part.start);
  Record(tail);
  return tail;
}

absl::StatusOr<Follower::Tail> Follower::AttachNew(Opened opened, bool from_end) {
  InputPart part = ledger_ != nullptr ? ledger_->NewPart() : InputPart();
  if (from_end) {
    const int descriptor = opened.file->descriptor();
    part.start = static_cast<uint64_t>(EndOfWholeLines(descriptor, opened.info.st_size));
    part.header_bytes = std::min<uint64_t>(part.start, HeaderLine(descriptor, options_).size());
  }
  return Attach(std::move(opened), part);
}

// Begins anew with `opened`, and returns what was being read.
absl::StatusOr<Follower::Tail> Follower::Renew(Opened opened) {
  WEIR_ASSIGN_OR_RETURN(Tail tail, AttachNew(std::move(opened), /*from_end=*/false));
  std::swap(tail, *current_);
  // Otherwise, a restart after one more rotation would not know to look for it.
  if (ledger_ != nullptr) WEIR_RETURN_IF_ERROR(ledger_->options().save());
  return tail;
}

void Follower::Record(Tail& tail) const {
  if (ledger_ == nullptr) return;
  // While it replays, the checkpoint's fingerprint reaches further.
  if (tail.offset >= tail.part.fingerprint.size) {
    tail.part.fingerprint = Fingerprint::OfTail(tail.offset, tail.last_bytes);
  }
  ledger_->Record(options_.source, tail.part);
}

absl::StatusOr<bool> Follower::Step(std::span<char> buffer) {
  if (WasTruncated(*current_)) {
    WEIR_ASSIGN_OR_RETURN(Tail old, Renew({current_->file, current_->info}));
    WEIR_RETURN_IF_ERROR(old.producer.Close());
  }
  // Also while it is behind, or a file could come and go unseen.
  WEIR_ASSIGN_OR_RETURN(const bool switched, SwitchIfRotated());
  catching_up_ = catching_up_ || switched;
  WEIR_ASSIGN_OR_RETURN(const bool rotated_grew, DrainRotated(buffer));
  catching_up_ = catching_up_ && rotated_grew;
  if (catching_up_) return true;
  WEIR_ASSIGN_OR_RETURN(const bool grew, PushNew(*current_, buffer));
  return grew || rotated_grew;
}

absl::Status Follower::ReadToEnd(const StopFlag& stop) {
  const ReadBuffer buffer(kBufferBytes);
  for (bool more = true; more;) {
    if (stop.raised()) return absl::OkStatus();
    WEIR_ASSIGN_OR_RETURN(more, Step(buffer.span()));
  }
  for (Tail& old : rotated_) WEIR_RETURN_IF_ERROR(old.producer.Close());
  return current_->producer.Close();
}

bool Follower::WasTruncated(const Tail& tail) {
  const size_t bytes = tail.last_bytes.size();
  return ReadAt(tail.descriptor(), static_cast<off_t>(tail.offset - bytes), bytes) !=
         tail.last_bytes;
}

absl::StatusOr<bool> Follower::PushNew(Tail& tail, std::span<char> buffer) const {
  if (!tail.header.empty()) {
    WEIR_RETURN_IF_ERROR(tail.producer.Push(std::exchange(tail.header, {})));
  }
  WEIR_ASSIGN_OR_RETURN(const size_t got, tail.file->Read(tail.offset, buffer));
  if (got == 0) return false;
  const std::string_view bytes(buffer.data(), got);
  tail.offset += got;
  tail.last_bytes += bytes.substr(bytes.size() - std::min(bytes.size(), kComparedBytes));
  tail.last_bytes.erase(0,
                        tail.last_bytes.size() - std::min(tail.last_bytes.size(), kComparedBytes));
  tail.last_growth = std::chrono::steady_clock::now();
  Record(tail);
  WEIR_RETURN_IF_ERROR(tail.producer.Push(bytes));
  if (const uint64_t skipped = tail.producer.Skip(); skipped > 0)
    tail.MoveTo(tail.offset + skipped);
  return true;
}

absl::StatusOr<bool> Follower::SwitchIfRotated() {
  struct stat info {};
  // While the name is missing or its file is empty, the writer still has the old one.
  if (stat(options_.name.c_str(), &info) != 0 || SameFile(info, current_->info) ||
      !S_ISREG(info.st_mode) || info.st_size == 0) {
    return false;
  }
  absl::StatusOr<Opened> next = OpenFile(options_.name);
  if (absl::IsNotFound(next.status())) return false;
  WEIR_RETURN_IF_ERROR(next.status());
  current_->last_growth = std::chrono::steady_clock::now();
  for (Tail& old : rotated_) {
    if (!SameFile(old.info, next->info)) continue;
    // It has its name back, and must not be read twice.
    std::swap(old, *current_);
    return true;
  }
  WEIR_ASSIGN_OR_RETURN(Tail old, Renew(*std::move(next)));
  rotated_.push_back(std::move(old));
  return true;
}

absl::StatusOr<bool> Follower::DrainRotated(std::span<char> buffer) {
  bool any_grew = false;
  for (auto old = rotated_.begin(); old != rotated_.end();) {
    WEIR_ASSIGN_OR_RETURN(const bool grew, PushNew(*old, buffer));
    if (grew && catching_up_) return true;
    any_grew |= grew;
    if (grew || std::chrono::steady_clock::now() - old->last_growth < kRotatedGrace) {
      ++old;
    } else {
      WEIR_RETURN_IF_ERROR(old->producer.Close());
      old = rotated_.erase(old);
    }
  }
  return any_grew;
}

}  // namespace weir
