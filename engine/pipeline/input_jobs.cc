#include "engine/pipeline/input_jobs.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/common/text.h"

namespace weir::pipeline {
namespace {

// Finds its messages in parallel, learns its first line in order, and runs them in parallel.
class InputJob : public BlockJob {
 public:
  InputJob(std::unique_ptr<Work> work, std::shared_ptr<Stream> stream, bool is_first,
           bool is_oversize)
      : BlockJob(std::move(work)), stream_(std::move(stream)), is_first_(is_first) {
    if (!is_oversize) return;
    ByteBuffer& text = work_->memory()->text;
    oversize_ = text.view();
    text.Clear();
  }

  void Prepare(int worker) override {
    Memory& memory = *work_->memory();
    memory.parents.push_back(stream_);
    work_->tally.bytes = memory.text.size() - begin_ + (oversize_ ? oversize_->size() : 0);
    memory.text.Seal();
    Scan scan{*work_, stream_->name, work_->runtime.decoder(worker), is_first_, begin_};
    if (memory.text.size() > begin_) stream_->scanner->Split(scan);
    if (oversize_) scan.Reject(*oversize_, Reason::kLimit, {});
    lines_ = scan.lines + (oversize_ ? 1 : 0);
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
  const std::shared_ptr<Stream> stream_;
  size_t begin_ = 0;
  // The start of a unit that is too long, and follows the text.
  std::optional<std::string> oversize_;

 private:
  void Complete(Message& message) {
    message.trace.line += lines_before_;
    const Datum own = std::exchange(message.metadata, stream_->metadata);
    for (const auto& [name, value] : own.members()) work_->SetMetadata(message, name, value);
    stream_->scanner->Number(message, units_before_ + message.trace.position, *work_);
  }

  const bool is_first_;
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
        range_{&stream_->file, begin,
               std::min<uint64_t>(begin + runtime.options().block_bytes, stream_->file.end),
               begin == stream_->file_begin ? std::optional(begin) : std::nullopt} {}

  void Prepare(int worker) override {
    work_ = runtime_.NewWork();
    Events oversize(0);
    const absl::StatusOr<RangeResult> result =
        ReadLineRange(range_, work_->memory()->text, oversize);
    status_ = result.status();
    if (!result.ok()) return;
    begin_ = result->text_begin;
    if (!oversize.faults.empty()) oversize_ = std::move(oversize.faults[0].event);
    InputJob::Prepare(worker);
  }

  absl::Status Retire() override {
    if (status_.ok()) return InputJob::Retire();
    absl::Status failure =
        absl::DataLossError(Concat("cannot read ", *stream_->name, ": ", status_.message()));
    runtime_.Abort(failure);
    return failure;
  }

 private:
  Runtime& runtime_;
  const FileRange range_;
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
