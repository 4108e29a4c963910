#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "absl/time/clock.h"
#include "engine/bloblang/json.h"
#include "engine/bloblang/timestamp.h"
#include "engine/common/descriptor.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/pipeline/builder.h"
#include "engine/pipeline/input_paths.h"
#include "engine/pipeline/scan_plan.h"
#include "engine/pipeline/stream_reader.h"

namespace weir::pipeline {
namespace {

class FileInput final : public Source {
 public:
  // `batcher`, if given, is flushed after each file.
  FileInput(Builder& builder, Fields& fields, ScanPlan plan, Stage* next,
            SerialStage* batcher = nullptr)
      : paths_(PathsOf(fields, builder)), plan_(std::move(plan)), next_(next), batcher_(batcher) {
    fields.Flag("auto_replay_nacks");
    Graph& graph = builder.graph();
    graph.input_paths.insert(graph.input_paths.end(), paths_.begin(), paths_.end());
    deletes_ = fields.Flag("delete_on_finish");
  }

  bool is_live() const override {
    return std::ranges::any_of(paths_, [](const std::string& path) {
      struct stat info {};
      return stat(path.c_str(), &info) == 0 && !S_ISREG(info.st_mode);
    });
  }

  absl::Status Read(Runtime& runtime) override {
    for (const std::string& path : paths_) {
      WEIR_RETURN_IF_ERROR(ReadFile(runtime, path));
      if (runtime.should_stop()) break;
      if (batcher_ != nullptr) runtime.Flush(*batcher_);
      ++files_read_;
    }
    return absl::OkStatus();
  }

  absl::Status Acknowledge() override {
    for (const std::string& path : std::span(paths_).first(deletes_ ? files_read_ : 0)) {
      if (unlink(path.c_str()) != 0) return SystemError("delete", path);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status ReadFile(Runtime& runtime, const std::string& path) const {
    // Without O_NONBLOCK, opening a FIFO would wait for its writer, and for nothing else.
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat info {};
    if (!file.is_open() || fstat(file.get(), &info) != 0) return SystemError("read", path);
    StreamReader reader(runtime, plan_, path, next_);
    bloblang::Context context(reader.stream().arena, {});
    const bloblang::Timestamp changed =
        bloblang::InZone(absl::FromTimeT(info.st_mtime), absl::UTCTimeZone());
    reader.stream().metadata = context.NewObject(
        {{"mod_time", Datum::String(bloblang::ToText(context, Datum::Time(&changed)))},
         {"mod_time_unix", Datum::Int(info.st_mtime)},
         {"path", Datum::String(context.Copy(path))}});
    return reader.ReadFrom(file.get(), !S_ISREG(info.st_mode));
  }

  const std::vector<std::string> paths_;
  const ScanPlan plan_;
  Stage* const next_;
  SerialStage* const batcher_;
  bool deletes_ = false;
  size_t files_read_ = 0;
};

class StandardInput final : public Source {
 public:
  StandardInput(const Settings& settings, Stage* next) : next_(next) {
    Fields fields = settings.fields();
    fields.Flag("auto_replay_nacks");
    plan_ = ScanPlanOf(fields, settings.builder.mistakes());
    std::vector<std::string>& paths = settings.builder.graph().input_paths;
    if (std::ranges::count(paths, "-") > 0)
      settings.builder.mistakes().Add(settings.node, "only one input can read stdin");
    paths.emplace_back("-");
  }

  bool is_live() const override {
    struct stat info {};
    return fstat(STDIN_FILENO, &info) != 0 || !S_ISREG(info.st_mode);
  }

  absl::Status Read(Runtime& runtime) override {
    StreamReader reader(runtime, plan_, "stdin", next_);
    return runtime.ports().read ? reader.ReadFrom(runtime.ports().read)
                                : reader.ReadFrom(STDIN_FILENO, is_live());
  }

 private:
  Stage* const next_;
  ScanPlan plan_;
};

// Makes empty lines, which its mapping then fills.
class Generator final : public Source {
 public:
  Generator(const Settings& settings, Stage* next) {
    Fields fields = settings.fields();
    fields.Flag("auto_replay_nacks");
    next_ = AddProcessing(settings.builder,
                          {AddMapping(settings.builder, fields.Required("mapping"))}, next);
    count_ = static_cast<uint64_t>(fields.Integer("count", 0));
    batch_size_ = static_cast<size_t>(fields.Integer("batch_size", 1, 1, kMaxUnpackedParts));
    std::string interval = fields.Text("interval", "1s");
    if (interval.starts_with("@every ")) interval.erase(0, interval.find(' ') + 1);
    const std::optional<int64_t> nanos = interval.empty() ? 0 : bloblang::ParseGoDuration(interval);
    if (!nanos)
      fields.Refuse("interval", "expected a duration such as 1s; weir has no cron schedules");
    interval_ = absl::Nanoseconds(nanos.value_or(0));
  }

  bool is_live() const override { return count_ == 0 || is_paced(); }

  absl::Status Read(Runtime& runtime) override {
    constexpr size_t kMessagesInABlock = 1024;
    StreamReader reader(runtime, {.new_scanner = [] { return NewLineScanner(); }}, "generate",
                        next_);
    reader.stream().batch_size = batch_size_;
    const std::string lines(batch_size_ * (is_paced() ? 1 : kMessagesInABlock / batch_size_ + 1),
                            '\n');
    absl::Time due = absl::Now();
    for (uint64_t left = count_ == 0 ? UINT64_MAX : count_; left > 0;
         left -= std::min(left, lines.size())) {
      while (absl::Now() < due && !runtime.should_stop()) runtime.stop().Wait(due - absl::Now());
      if (runtime.should_stop()) break;
      WEIR_RETURN_IF_ERROR(reader.Add(std::string_view(lines).substr(0, left)));
      due = std::max(due + interval_, absl::Now());
    }
    return absl::OkStatus();
  }

 private:
  bool is_paced() const { return interval_ > absl::ZeroDuration(); }

  Stage* next_;
  uint64_t count_;
  size_t batch_size_;
  absl::Duration interval_;
};

void AddSource(Builder& builder, Source* source, const Route& route) {
  source->batchers = route.batchers;
  builder.graph().sources.push_back(source);
}

template <class Kind>
void MakeSource(const Settings& settings, const Route& route) {
  AddSource(settings.builder, settings.builder.Add<Kind>(settings, route.next), route);
}

void MakeFileInput(const Settings& settings, const Route& route) {
  Builder& builder = settings.builder;
  Fields fields = settings.fields();
  AddSource(
      builder,
      builder.Add<FileInput>(builder, fields, ScanPlanOf(fields, builder.mistakes()), route.next),
      route);
}

void MakeCsvInput(const Settings& settings, const Route& route) {
  Builder& builder = settings.builder;
  Fields fields = settings.fields();
  CsvSettings csv = CsvSettingsOf(fields, "delimiter");
  csv.numbers_rows = false;
  const ScanPlan plan{.skips_bom = true, .new_scanner = [csv] { return NewCsvScanner(csv); }};
  const auto count = static_cast<size_t>(fields.Integer("batch_count", 1, 1));
  SerialStage* const batcher = count > 1 ? AddCountBatcher(builder, count, route.next) : nullptr;
  AddSource(
      builder,
      builder.Add<FileInput>(builder, fields, plan, count > 1 ? batcher : route.next, batcher),
      route);
}

Route ThroughPolicy(Builder& builder, const YamlNode& policy, Route route) {
  if (SerialStage* const batcher = AddBatcher(builder, policy, route.next)) {
    route.next = batcher;
    route.batchers.insert(route.batchers.begin(), batcher);
  }
  return route;
}

void MakeBatchedInput(const Settings& settings, const Route& route) {
  Fields fields = settings.fields();
  const Route batched = ThroughPolicy(settings.builder, fields["policy"], route);
  if (batched.next == route.next)
    fields.Refuse("policy", "it needs a count, a byte_size, a period or a check");
  if (const YamlNode& child = fields.Required("child"); !child.is_null())
    settings.builder.InputOf(child, batched);
}

void MakeInputBroker(const Settings& settings, const Route& route) {
  Builder& builder = settings.builder;
  Fields fields = settings.fields();
  const Route batched = ThroughPolicy(builder, fields["batching"], route);
  const std::span<const YamlNode> inputs = ItemsOf(fields.Required("inputs"), builder.mistakes());
  if (inputs.empty()) return fields.Refuse("inputs", "the list is empty");
  int64_t copies = fields.Integer("copies", 1, 1, kMostCopies);
  do {
    for (const YamlNode& input : inputs) builder.InputOf(input, batched);
  } while (--copies > 0 && builder.wants_copies());
}

constexpr auto kInputs = std::to_array<InputKind>({
    {"stdin", MakeSource<StandardInput>},
    {"file", MakeFileInput},
    {"csv", MakeCsvInput},
    {"generate", MakeSource<Generator>},
    {"batched", MakeBatchedInput},
    {"broker", MakeInputBroker},
    {"kafka_franz", AddFranzInput},
    {"redpanda", AddRedpandaInput},
});

}  // namespace

std::span<const InputKind> Inputs() { return kInputs; }

}  // namespace weir::pipeline
