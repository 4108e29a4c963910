#include "engine/connectors/follow.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir {
namespace {

constexpr size_t kComparedBytes = 1024;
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

}  // namespace

absl::Status Follower::Open(bool from_end) {
  current_.file = Descriptor(open(options_.name.c_str(), O_RDONLY | O_CLOEXEC));
  if (!current_.file.is_open() || fstat(current_.file.get(), &current_.info) != 0) {
    return SystemError("read", options_.name);
  }
  return from_end ? SkipToEnd() : absl::OkStatus();
}

absl::Status Follower::SkipToEnd() {
  const int file = current_.file.get();
  current_.offset = EndOfWholeLines(file, current_.info.st_size);
  const off_t compared = std::min(current_.offset, static_cast<off_t>(kComparedBytes));
  current_.last_bytes = ReadAt(file, current_.offset - compared, static_cast<size_t>(compared));
  return producer_->Push(HeaderLine(file, options_));
}

absl::StatusOr<bool> Follower::Step(std::span<char> buffer) {
  WEIR_ASSIGN_OR_RETURN(const bool rotated_grew, DrainRotated(buffer));
  if (WasTruncated(current_)) {
    WEIR_ASSIGN_OR_RETURN(Producer old, RenewProducer());
    WEIR_RETURN_IF_ERROR(old.Close());
    current_.offset = 0;
    current_.last_bytes.clear();
  }
  WEIR_ASSIGN_OR_RETURN(const bool grew, PushNew(current_, *producer_, buffer));
  if (grew) return true;
  WEIR_ASSIGN_OR_RETURN(const bool switched, SwitchIfRotated());
  if (switched) return PushNew(current_, *producer_, buffer);
  return rotated_grew;
}

bool Follower::WasTruncated(const Tail& tail) {
  const size_t bytes = tail.last_bytes.size();
  return ReadAt(tail.file.get(), tail.offset - static_cast<off_t>(bytes), bytes) != tail.last_bytes;
}

absl::StatusOr<bool> Follower::PushNew(Tail& tail, Producer& producer,
                                       std::span<char> buffer) const {
  const ssize_t got = pread(tail.file.get(), buffer.data(), buffer.size(), tail.offset);
  if (got < 0) return SystemError("read", options_.name);
  if (got == 0) return false;
  const std::string_view bytes(buffer.data(), static_cast<size_t>(got));
  tail.offset += got;
  tail.last_bytes += bytes.substr(bytes.size() - std::min(bytes.size(), kComparedBytes));
  tail.last_bytes.erase(0,
                        tail.last_bytes.size() - std::min(tail.last_bytes.size(), kComparedBytes));
  WEIR_RETURN_IF_ERROR(producer.Push(bytes));
  return true;
}

absl::StatusOr<Producer> Follower::RenewProducer() {
  WEIR_ASSIGN_OR_RETURN(Producer renewed, engine_->NewProducer(options_));
  return std::exchange(*producer_, std::move(renewed));
}

absl::StatusOr<bool> Follower::SwitchIfRotated() {
  Tail next;
  const char* path = options_.name.c_str();
  // While the name is missing or its file is empty, the writer still has the old one.
  if (stat(path, &next.info) != 0 || SameFile(next.info, current_.info) ||
      !S_ISREG(next.info.st_mode) || next.info.st_size == 0) {
    return false;
  }
  next.file = Descriptor(open(path, O_RDONLY | O_CLOEXEC));
  if (!next.file.is_open() && errno == ENOENT) return false;
  if (!next.file.is_open() || fstat(next.file.get(), &next.info) != 0) {
    return SystemError("read", options_.name);
  }
  for (Rotated& old : rotated_) {
    if (!SameFile(old.tail.info, next.info)) continue;
    // It has its name back, and must not be read twice.
    std::swap(old.tail, current_);
    std::swap(old.producer, *producer_);
    return true;
  }
  WEIR_ASSIGN_OR_RETURN(Producer old, RenewProducer());
  rotated_.push_back(
      {std::exchange(current_, std::move(next)), std::move(old), std::chrono::steady_clock::now()});
  return true;
}

absl::StatusOr<bool> Follower::DrainRotated(std::span<char> buffer) {
  bool any_grew = false;
  for (auto old = rotated_.begin(); old != rotated_.end();) {
    WEIR_ASSIGN_OR_RETURN(const bool grew, PushNew(old->tail, old->producer, buffer));
    const SteadyTime now = std::chrono::steady_clock::now();
    if (grew) old->last_growth = now;
    any_grew |= grew;
    if (now - old->last_growth < kRotatedGrace) {
      ++old;
    } else {
      WEIR_RETURN_IF_ERROR(old->producer.Close());
      old = rotated_.erase(old);
    }
  }
  return any_grew;
}

}  // namespace weir
