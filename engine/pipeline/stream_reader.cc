#include "engine/pipeline/stream_reader.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "engine/common/limits.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/decode/framer.h"
#include "engine/pipeline/input_jobs.h"

namespace weir::pipeline {
namespace {

// False if nothing came for a while.
bool WaitUntilReadable(int descriptor, const StopFlag& stop) {
  constexpr int kPatienceMillis = 100;
  std::array<pollfd, 2> waited{{{descriptor, POLLIN, 0}, {stop.descriptor(), POLLIN, 0}}};
  return poll(waited.data(), waited.size(), kPatienceMillis) > 0 && waited[0].revents != 0;
}

}  // namespace

StreamReader::StreamReader(Runtime& runtime, const ScanPlan& plan, std::string name, Stage* next)
    : runtime_(runtime),
      stream_(std::make_shared<Stream>()),
      work_(runtime.NewWork()),
      may_have_bom_(plan.skips_bom) {
  stream_->name = runtime.SourceName(std::move(name));
  stream_->scanner = plan.new_scanner();
  stream_->next = next;
  for (const Codec codec : plan.codecs) layers_.push_back(NewDecompressor(codec));
}

bool StreamReader::SubmitRanges(int descriptor) {
  const size_t step = runtime_.options().block_bytes;
  const off_t start = lseek(descriptor, 0, SEEK_CUR);
  struct stat info {};
  if (!is_plain() || stream_->scanner->delimiter() != "\n" || start < 0 ||
      fstat(descriptor, &info) != 0 || info.st_size - start <= static_cast<off_t>(step)) {
    return false;
  }
  stream_->descriptor = Descriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  if (!stream_->descriptor.is_open()) return false;
  stream_->file.descriptor = stream_->descriptor.get();
  stream_->file.format = PlainFormat(Syntax::kJsonLines);
  stream_->file_begin = static_cast<uint64_t>(start);
  stream_->file.end = static_cast<uint64_t>(info.st_size);
  uint64_t begin = stream_->file_begin;
  for (; begin < stream_->file.end && !runtime_.should_stop(); begin += step) {
    runtime_.WaitForRoom();
    runtime_.Submit(NewRangeJob(runtime_, stream_, begin), step);
  }
  lseek(descriptor, info.st_size, SEEK_SET);
  return true;
}

absl::Status StreamReader::ReadFrom(int descriptor, bool is_live) {
  FileTaker* const taker = stream_->next->file_taker();
  if (taker != nullptr && runtime_.has_one_finite_source() && is_plain() &&
      stream_->scanner->keeps_every_line()) {
    return taker->ReadFile(descriptor, stream_);
  }
  if (!is_live && SubmitRanges(descriptor)) return absl::OkStatus();
  return ReadFrom([&](std::span<char> buffer) -> absl::StatusOr<size_t> {
    if (is_live && !WaitUntilReadable(descriptor, runtime_.stop())) return TryLater();
    const ssize_t size = read(descriptor, buffer.data(), buffer.size());
    if (size >= 0) return static_cast<size_t>(size);
    return errno == EINTR || errno == EAGAIN
               ? TryLater()
               : absl::DataLossError(std::generic_category().message(errno));
  });
}

absl::Status StreamReader::ReadFrom(
    const std::function<absl::StatusOr<size_t>(std::span<char>)>& read) {
  const size_t step = runtime_.options().block_bytes;
  ByteBuffer packed;
  absl::Status status;
  while (status.ok() && !runtime_.should_stop()) {
    char* const to = (layers_.empty() ? text() : packed).Reserve(step);
    const absl::StatusOr<size_t> size = read({to, step});
    if (!size.ok() && IsTryLater(size.status())) {
      if (std::exchange(next_cut_at_, 0) > 0) status = Dispatch(false);
      next_cut_at_ = 0;
    } else if (!size.ok()) {
      status = size.status();
    } else if (*size == 0) {
      break;
    } else if (layers_.empty()) {
      text().SetEnd(to + *size);
      status = Dispatch(false);
    } else {
      status = Unpack(0, {to, *size});
    }
  }
  if (status.ok()) status = Finish();
  if (status.ok()) return status;
  return absl::DataLossError(Concat("cannot read ", *stream_->name, ": ", status.message()));
}

absl::Status StreamReader::Add(std::string_view bytes) {
  text().Append(bytes);
  return Dispatch(false);
}

absl::Status StreamReader::Unpack(size_t layer, std::string_view bytes) {
  if (runtime_.failed()) return absl::CancelledError();
  if (layer == layers_.size()) return Add(bytes);
  return layers_[layer]->Add(
      bytes, [&](std::string_view unpacked) { return Unpack(layer + 1, unpacked); });
}

absl::Status StreamReader::Finish() {
  for (size_t layer = 0; layer < layers_.size() && !runtime_.should_stop(); ++layer) {
    WEIR_RETURN_IF_ERROR(
        layers_[layer]->Finish([&](std::string_view rest) { return Unpack(layer + 1, rest); }));
  }
  // Whole units that have not been looked for yet must not share the fate of a damaged end.
  next_cut_at_ = 0;
  WEIR_RETURN_IF_ERROR(Dispatch(false));
  return Dispatch(true);
}

bool StreamReader::DropLeadingText(bool at_end) {
  constexpr std::string_view kBom = "\xEF\xBB\xBF";
  if (may_have_bom_) {
    if (text().size() < kBom.size() && kBom.starts_with(text().view()) && !at_end) return false;
    if (text().view().starts_with(kBom)) text().RemovePrefix(kBom.size());
    may_have_bom_ = false;
  }
  if (!in_oversize_unit_) return true;
  const std::string_view delimiter = stream_->scanner->delimiter();
  const size_t end = bloblang::FindText(text().view(), delimiter);
  in_oversize_unit_ = end == std::string_view::npos;
  text().RemovePrefix(in_oversize_unit_
                          ? text().size() - std::min(text().size(), delimiter.size() - 1)
                          : end + delimiter.size());
  return !in_oversize_unit_;
}

absl::Status StreamReader::Dispatch(bool at_end) {
  if (!DropLeadingText(at_end) || (text().size() < next_cut_at_ && !at_end))
    return absl::OkStatus();
  const absl::StatusOr<size_t> whole = stream_->scanner->Cut(text().view(), at_end);
  if (!whole.ok()) return whole.status();
  const size_t size = at_end ? text().size() : *whole;
  constexpr size_t kCheapToRescanBytes = size_t{1} << 20;
  next_cut_at_ = size > 0 || text().size() < kCheapToRescanBytes
                     ? 0
                     : std::min(2 * text().size(), kMaxEventBytes + 2);
  if (size > 0) {
    Submit(size, false);
  } else if (text().size() > kMaxEventBytes + 1) {
    if (stream_->scanner->delimiter().empty())
      return absl::DataLossError("a message is larger than 64 MiB");
    Submit(kKeptOfOversizeBytes, true);
    in_oversize_unit_ = true;
    next_cut_at_ = 0;
  }
  return absl::OkStatus();
}

void StreamReader::Submit(size_t bytes, bool is_oversize) {
  runtime_.WaitForRoom();
  std::unique_ptr<Work> work = std::exchange(work_, runtime_.NewWork());
  Memory& memory = *work->memory();
  // With room for the next read too, so that the buffer is made once.
  text().Reserve(memory.text.size() - bytes + runtime_.options().block_bytes * 9 / 8);
  text().Append(memory.text.view().substr(bytes));
  memory.text.Truncate(bytes);
  runtime_.Submit(
      NewTextJob(std::move(work), stream_, std::exchange(is_first_, false), is_oversize),
      std::max(bytes, runtime_.options().block_bytes));
}

}  // namespace weir::pipeline
