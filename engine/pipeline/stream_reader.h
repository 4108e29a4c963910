#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "engine/pipeline/input_jobs.h"
#include "engine/pipeline/runtime.h"
#include "engine/pipeline/scanners.h"

namespace weir::pipeline {

/// Cuts one input into blocks, and submits them. Errors are DataLoss.
class StreamReader {
 public:
  StreamReader(Runtime& runtime, const ScanPlan& plan, std::string name, Stage* next);

  /// To be changed only before any bytes are added.
  Stream& stream() { return *stream_; }

  /// Reads to the end of the input, or until the runtime says to stop.
  absl::Status ReadFrom(int descriptor, bool is_live);
  absl::Status ReadFrom(const std::function<absl::StatusOr<size_t>(std::span<char>)>& read);

  /// Takes the next bytes, after any unpacking.
  absl::Status Add(std::string_view bytes);

 private:
  ByteBuffer& text() { return work_->memory()->text; }
  bool is_plain() const { return layers_.empty() && !may_have_bom_; }
  /// Has the workers read the lines of a regular file. False if it is not a job for them.
  bool SubmitRanges(int descriptor);
  absl::Status Unpack(size_t layer, std::string_view bytes);
  absl::Status Finish();
  absl::Status Dispatch(bool at_end);
  /// False while more must be read before cutting.
  bool DropLeadingText(bool at_end);
  void Submit(size_t bytes, bool is_oversize);

  Runtime& runtime_;
  std::shared_ptr<Stream> stream_;
  std::vector<std::unique_ptr<ByteFilter>> layers_;
  std::unique_ptr<Work> work_;
  bool may_have_bom_;
  bool is_first_ = true;
  bool in_oversize_unit_ = false;
  /// Scanning a long unit again after every read would take quadratic time.
  size_t next_cut_at_ = 0;
};

}  // namespace weir::pipeline
