#include "tools/run_merge.h"

#include <unistd.h>

#include <memory>
#include <utility>

#include "engine/common/descriptor.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "tools/console.h"
#include "tools/input_text.h"
#include "tools/job_outputs.h"
#include "tools/watcher.h"
#include "weir/partials.h"

namespace weir::cli {
namespace {

constexpr size_t kMergeReadBytes = size_t{1} << 20;

class MergeRun {
 public:
  explicit MergeRun(MergeJob job) : job_(std::move(job)) {}

  absl::StatusOr<int> Run() {
    if (job_.inputs.empty()) job_.inputs = {"-"};
    WEIR_ASSIGN_OR_RETURN(const std::vector<InputFile> inputs, FindInputs(job_.inputs));
    WEIR_RETURN_IF_ERROR(outputs_.Plan(job_.config, job_.paths, inputs));
    WEIR_RETURN_IF_ERROR(outputs_.Open(job_.paths, /*stream=*/false, {}));
    WEIR_RETURN_IF_ERROR(Merge(inputs));
    return outputs_.Finish(absl::OkStatus(), merger_->counters());
  }

 private:
  absl::Status Merge(std::span<const InputFile> inputs) {
    const Watcher watcher({.before_exit = [this] { outputs_.Discard(); }});
    for (const InputFile& input : inputs) WEIR_RETURN_IF_ERROR(Read(input));
    return merger_->Close();
  }

  absl::Status Read(const InputFile& input) {
    const std::string name = input.name();
    WEIR_ASSIGN_OR_RETURN(const Descriptor file, OpenInput(input));
    if (isatty(file.get()) != 0) {
      return UsageError("name the files that `weir group --partials` wrote, or pipe them in");
    }
    size_t total = 0;
    while (true) {
      const ssize_t got = ReadSome(file.get(), buffer_);
      if (got < 0) return SystemError("read", name);
      if (got == 0) break;
      total += static_cast<size_t>(got);
      WEIR_RETURN_IF_ERROR(Push(name, {buffer_.data(), static_cast<size_t>(got)}));
    }
    // Even a run without events writes a partial, so this is what a failed run left.
    if (total == 0) return absl::DataLossError(Concat(name, " is empty, so it holds no partials"));
    if (merger_ != nullptr) return merger_->EndFile(name);
    return Unreadable(name, ReadPartialSpec(head_).status());
  }

  // The first partial says what the job is, so bytes wait until it is whole.
  absl::Status Push(const std::string& name, std::string_view bytes) {
    if (merger_ != nullptr) return merger_->Push(name, bytes);
    head_.append(bytes);
    absl::StatusOr<GroupSpec> spec = ReadPartialSpec(head_);
    if (absl::IsOutOfRange(spec.status())) return absl::OkStatus();
    if (!spec.ok()) return Unreadable(name, spec.status());
    Ports ports = {.rows = [this](const Rows& rows) { return outputs_.rows().Write(rows.text); },
                   .warning = Warn};
    WEIR_ASSIGN_OR_RETURN(merger_, Merger::Start(MergedSpec(*std::move(spec), job_.config),
                                                 std::move(ports), job_.config.options));
    return merger_->Push(name, std::exchange(head_, {}));
  }

  static absl::Status Unreadable(const std::string& name, const absl::Status& why) {
    return absl::DataLossError(Concat(name, ": ", why.message()));
  }

  MergeJob job_;
  std::string buffer_ = std::string(kMergeReadBytes, '\0');
  std::string head_;
  JobOutputs outputs_;
  std::unique_ptr<Merger> merger_;
};

}  // namespace

GroupSpec MergedSpec(GroupSpec spec, const JobConfig& config) {
  if (config.Has("fill")) spec.fill = config.spec.fill;
  if (config.Has("calc")) spec.calc = config.spec.calc;
  if (config.Has("having")) spec.having = config.spec.having;
  if (config.Has("sort")) spec.sort = config.spec.sort;
  if (config.Has("limit")) spec.limit = config.spec.limit;
  return spec;
}

absl::StatusOr<int> RunMerge(MergeJob job) { return MergeRun(std::move(job)).Run(); }

}  // namespace weir::cli
