#include "engine/pipeline/input_jobs.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/common/limits.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/decode/file_range.h"

namespace weir::pipeline {
namespace {

// Finds its messages in parallel, learns its first line in order, and runs them in parallel.
class InputJob : public BlockJob {
 public:
  InputJob(std::unique_ptr<Work> work, std::shared_ptr<Stream> stream, bool is_first,
           bool is_oversize)
      : BlockJob(std::move(work)),
        stream_(std::move(stream)),
        is_first_(is_first),
        ends_oversize_(is_oversize) {}

  void Prepare(int worker) override {
    Memory& memory = *work_->memory();
    memory.parents.push_back(stream_);
    work_->tally.bytes = memory.text.size() - begin_;
    const std::string oversize(
        ends_oversize_ ? memory.text.view().substr(oversize_begin_, kKeptOfOversizeBytes) : "");
    if (ends_oversize_) memory.text.Truncate(oversize_begin_);
    memory.text.Seal();
    Scan scan{*work_, stream_->name, work_->runtime.decoder(worker), is_first_, begin_};
    if (memory.text.size() > begin_) stream_->scanner->Split(scan);
    if (ends_oversize_) scan.Reject(oversize, Reason::kLimit, {});
    lines_ = scan.lines + (ends_oversize_ ? 1 : 0);
    work_->tally.events = scan.units;
  }

  Route Admit() override {
    lines_before_ = std::exchange(stream_->lines, stream_->lines + lines_);
    units_before_ = std::exchange(stream_->units, stream_->units + work_->tally.events);
    return Route::kOwnWorker;
  }

  void Apply(int /*worker*/) override {
    for (Reject& reject : work_->rejects) reject.line += lines_before_;
    for (Batch rest = work_->found; !rest.empty();) {
      const Batch batch = rest.first(std::min(rest.size(), stream_->batch_size));
      for (Message& message : batch) Complete(message);
      stream_->next->Write(batch, *work_);
      rest = rest.subspan(batch.size());
    }
  }

 protected:
  const Stream& stream() const { return *stream_; }
  void SetBegin(size_t begin) { begin_ = begin; }
  void EndWithOversize(size_t begin) {
    ends_oversize_ = true;
    oversize_begin_ = begin;
  }

 private:
  void Complete(Message& message) {
    message.trace.line += lines_before_;
    const Datum own = std::exchange(message.metadata, stream_->metadata);
    for (const auto& [name, value] : own.members()) work_->SetMetadata(message, name, value);
    stream_->scanner->Number(message, units_before_ + message.trace.position, *work_);
  }

  const std::shared_ptr<Stream> stream_;
  const bool is_first_;
  size_t begin_ = 0;
  bool ends_oversize_;
  size_t oversize_begin_ = 0;
  uint64_t lines_ = 0;
  uint64_t lines_before_ = 0;
  uint64_t units_before_ = 0;
};

// It takes its memory only when a worker starts on it, so that is memory which is still cached.
class RangeJob final : public InputJob {
 public:
  RangeJob(Runtime& runtime, std::shared_ptr<Stream> file, uint64_t begin)
      : InputJob(nullptr, std::move(file), false, false),
        runtime_(runtime),
        is_at_start_(begin == stream().file_begin),
        base_(is_at_start_ ? begin : begin - 1) {}

  void Prepare(int worker) override {
    work_ = runtime_.NewWork();
    status_ = ReadLines(work_->memory()->text);
    if (status_.ok()) InputJob::Prepare(worker);
  }

  absl::Status Retire() override {
    if (status_.ok()) return InputJob::Retire();
    absl::Status failure =
        absl::DataLossError(Concat("cannot read ", *stream().name, ": ", status_.message()));
    runtime_.Abort(failure);
    return failure;
  }

 private:
  absl::Status ReadMore(size_t bytes, ByteBuffer& text) const {
    const uint64_t offset = base_ + text.size();
    return AppendFromFile(stream().file.get(), offset,
                          std::min<uint64_t>(bytes, stream().file_end - offset), text);
  }

  // The text starts a byte early, which shows whether a line starts with the range.
  absl::Status ReadLines(ByteBuffer& text) {
    constexpr size_t kLookAheadBytes = 2048;
    const size_t last = runtime_.options().block_bytes - (is_at_start_ ? 1 : 0);
    WEIR_RETURN_IF_ERROR(ReadMore(last + kLookAheadBytes, text));
    const size_t begin = is_at_start_ ? 0 : text.view().substr(0, last).find('\n') + 1;
    if (begin == 0 && !is_at_start_) {
      text.Clear();
      return absl::OkStatus();
    }
    SetBegin(begin);
    for (size_t from = last; base_ + from < stream().file_end;) {
      if (const size_t line_end = text.view().find('\n', from);
          line_end != std::string_view::npos) {
        text.Truncate(line_end + 1);
        break;
      }
      from = text.size();
      if (from - last > kMaxEventBytes + 1) {
        EndWithOversize(text.view().rfind('\n', last) + 1);
        break;
      }
      WEIR_RETURN_IF_ERROR(ReadMore(std::min(from - last, kMaxEventBytes / 8), text));
    }
    return absl::OkStatus();
  }

  Runtime& runtime_;
  const bool is_at_start_;
  const uint64_t base_;
  absl::Status status_;
};

}  // namespace

std::unique_ptr<Job> NewTextJob(std::unique_ptr<Work> work, std::shared_ptr<Stream> stream,
                                bool is_first, bool is_oversize) {
  return std::make_unique<InputJob>(std::move(work), std::move(stream), is_first, is_oversize);
}

std::unique_ptr<Job> NewRangeJob(Runtime& runtime, std::shared_ptr<Stream> stream, uint64_t begin) {
  return std::make_unique<RangeJob>(runtime, std::move(stream), begin);
}

}  // namespace weir::pipeline
