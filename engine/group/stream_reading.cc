// How a stream reads a descriptor.

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "engine/common/read_buffer.h"
#include "engine/common/status_macros.h"
#include "engine/group/stream.h"

namespace weir {
namespace {

constexpr size_t kReadBytes = size_t{128} << 10;
// Enough to tell a file's framing, after which workers read it themselves.
constexpr size_t kFirstReadBytes = size_t{16} << 10;
constexpr int kPipeBytes = 1 << 20;

absl::Status LastReadError() { return absl::DataLossError(std::generic_category().message(errno)); }

// Waits until `descriptor` is readable, or `stop_descriptor`; either may be -1.
bool ShouldStop(int descriptor, int stop_descriptor, int timeout_ms) {
  std::array<pollfd, 2> watched{{{stop_descriptor, POLLIN, 0}, {descriptor, POLLIN, 0}}};
  while (poll(watched.data(), watched.size(), timeout_ms) < 0 && errno == EINTR) continue;
  return watched[0].revents != 0;
}

// What a pipe already holds was sent before the stop, so it is still read.
size_t BytesWaiting(int descriptor) {
  int waiting = 0;
  return ioctl(descriptor, FIONREAD, &waiting) == 0 ? static_cast<size_t>(waiting) : 0;
}

}  // namespace

absl::Status Producer::Stream::ReadFrom(int descriptor, int stop_descriptor) {
  const auto fail = [&] {
    const absl::Status error = LastReadError();
    const Lock lock(mutex_);
    return Fail(error);
  };
  struct stat about {};
  if (fstat(descriptor, &about) != 0) return fail();
  const bool regular = S_ISREG(about.st_mode);
  if (S_ISFIFO(about.st_mode) && fcntl(descriptor, F_GETPIPE_SZ) < kPipeBytes) {
    fcntl(descriptor, F_SETPIPE_SZ, kPipeBytes);
  }

  const bool small = regular && static_cast<uint64_t>(about.st_size) < kFirstReadBytes;
  alignas(64) std::array<char, kFirstReadBytes> small_buffer;
  std::optional<ReadBuffer> large_buffer;
  const std::span<char> buffer = small ? small_buffer : large_buffer.emplace(kReadBytes).span();
  std::optional<size_t> last_bytes;  // to read, once told to stop
  for (bool first = true;; first = false) {
    const size_t wanted = first && regular ? kFirstReadBytes : buffer.size();
    if (!last_bytes && !(first && small) && ShouldStop(descriptor, stop_descriptor, -1)) {
      last_bytes = regular ? 0 : BytesWaiting(descriptor);
    }
    if (last_bytes == 0) break;
    const ssize_t got =
        read(descriptor, buffer.data(), std::min(wanted, last_bytes.value_or(wanted)));
    if (got == 0) return absl::OkStatus();
    if (got < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (got < 0) return fail();
    if (last_bytes) *last_bytes -= static_cast<size_t>(got);
    WEIR_RETURN_IF_ERROR(PushBytes({buffer.data(), static_cast<size_t>(got)}, {}, Patience::kWait));
    if (!regular) continue;
    if (first && small && got == about.st_size) return absl::OkStatus();
    if (const uint64_t skipped = Skip(); skipped > 0) {
      if (lseek(descriptor, static_cast<off_t>(skipped), SEEK_CUR) < 0) return fail();
    }
    WEIR_RETURN_IF_ERROR(
        ReadRanges(descriptor, static_cast<uint64_t>(about.st_size), stop_descriptor));
  }
  const Lock lock(mutex_);
  interrupted_ = true;
  return absl::OkStatus();
}

// Hands out the file from here on as ranges, if it can be split. Its very end is left to be read in
// the usual way, so that it may lack a line end or still be growing.
absl::Status Producer::Stream::ReadRanges(int descriptor, uint64_t size, int stop_descriptor) {
  constexpr uint64_t kTailBytes = 4096;
  constexpr uint64_t kRangesBetweenLooks = 64;
  constexpr uint64_t kRangesWorthATry = 8;
  const size_t block_bytes = machine_.options.block_bytes;
  Lock lock(mutex_);
  if (size < 2 * block_bytes + kTailBytes || splitter_.offset() < unsplit_until_) {
    return absl::OkStatus();
  }
  if (ended_ || (unpacker_ && !unpacker_->passes_through())) return absl::OkStatus();
  const auto position = static_cast<uint64_t>(lseek(descriptor, 0, SEEK_CUR));
  if (position > size || size - position < 2 * block_bytes + kTailBytes) return absl::OkStatus();
  WEIR_RETURN_IF_ERROR(Cut(Splitter::Urgency::kWhenWorthIt));
  const SplitFile file{descriptor, splitter_.SplittableFormat(), size};
  const size_t pending = splitter_.pending().size();
  if (file.format == nullptr || pending > kReadBytes || pending >= position || !marks_.empty() ||
      splitter_.left_to_drop() > 0) {
    return absl::OkStatus();
  }

  const uint64_t first = position - pending;
  splitter_.SkipTo(splitter_.offset());
  input_bytes_ -= pending;  // modulo 2^64, as it is added up
  absl::Status status;
  for (uint64_t begin = first, count = 1;
       status.ok() && begin < size - kTailBytes && !file.abandoned; begin += block_bytes, ++count) {
    const uint64_t end = std::min(begin + block_bytes, size - kTailBytes);
    Submit({.block = {.input_offset = splitter_.offset() - first},
            .range = FileRange{&file, begin, end,
                               begin == first ? std::optional(first) : std::nullopt}});
    status = MakeRoom(Patience::kWait, lock);
    if (count % kRangesBetweenLooks == 0 && ShouldStop(-1, stop_descriptor, 0)) break;
  }
  // The jobs use `file` and the descriptor.
  const uint64_t last_job = last_job_;
  lock.unlock();
  WEIR_RETURN_IF_ERROR(machine_.dispatcher.WaitFor(last_job));
  WEIR_RETURN_IF_ERROR(status);
  lock.lock();
  splitter_.SkipTo(splitter_.offset() + (origin_->next_event - first));
  if (file.abandoned) {
    // A try that ends early wastes work, so such tries get ever rarer.
    const bool worth_it = origin_->next_event - first >= kRangesWorthATry * block_bytes;
    unsplit_bytes_ = worth_it ? block_bytes : 2 * unsplit_bytes_ + block_bytes;
    unsplit_until_ = splitter_.offset() + unsplit_bytes_;
  }
  if (lseek(descriptor, static_cast<off_t>(origin_->next_event), SEEK_SET) < 0)
    return Fail(LastReadError());
  return absl::OkStatus();
}

}  // namespace weir
