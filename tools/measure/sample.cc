#include "tools/measure/sample.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "absl/time/time.h"
#include "engine/common/status_macros.h"
#include "tools/input_text.h"

namespace weir::measure {
namespace {

constexpr size_t kCopyBytes = size_t{1} << 20;

// Goes on only while this thread is off the CPU.
double WaitingClock() {
  timespec elapsed{};
  timespec working{};
  clock_gettime(CLOCK_MONOTONIC, &elapsed);
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &working);
  return absl::ToDoubleSeconds(absl::DurationFromTimespec(elapsed) -
                               absl::DurationFromTimespec(working));
}

}  // namespace

absl::Status Sample::AddPart(std::string name) {
  Descriptor file(memfd_create("weir-sample", MFD_CLOEXEC));
  if (!file.is_open()) return SystemError("hold a sample of", name);
  parts_.push_back({std::move(name), std::move(file)});
  return absl::OkStatus();
}

absl::Status Sample::Append(std::string_view bytes) {
  if (WriteAll(parts_.back().file.get(), bytes)) return absl::OkStatus();
  return SystemError("hold a sample of", parts_.back().name);
}

absl::Status Sample::Copy(const InputFile& file, uint64_t& bytes_left) {
  WEIR_ASSIGN_OR_RETURN(const Descriptor from, cli::OpenInput(file));
  WEIR_RETURN_IF_ERROR(AddPart(file.name()));
  std::string buffer(kCopyBytes, '\0');
  while (bytes_left > 0) {
    const double before = WaitingClock();
    const ssize_t got =
        ReadSome(from.get(), {buffer.data(), std::min<uint64_t>(kCopyBytes, bytes_left)});
    if (got < 0) return SystemError("read", file.name());
    wait_seconds_ += WaitingClock() - before;
    if (got == 0) return absl::OkStatus();
    WEIR_RETURN_IF_ERROR(Append({buffer.data(), static_cast<size_t>(got)}));
    bytes_left -= static_cast<uint64_t>(got);
  }
  cut_ = true;
  return absl::OkStatus();
}

absl::StatusOr<Sample> Sample::Take(std::span<const InputFile> files, uint64_t bytes) {
  Sample sample;
  for (const InputFile& file : files) {
    WEIR_RETURN_IF_ERROR(sample.Copy(file, bytes));
    if (sample.cut_) break;
  }
  return sample;
}

absl::StatusOr<Sample> Sample::Generate(const EventShape& shape, uint64_t events) {
  Sample sample;
  WEIR_RETURN_IF_ERROR(sample.AddPart("generated.ndjson"));
  EventGenerator generator(shape);
  std::string lines;
  while (events > 0) {
    for (lines.clear(); events > 0 && lines.size() < kCopyBytes; --events) {
      generator.AppendLine(lines);
    }
    WEIR_RETURN_IF_ERROR(sample.Append(lines));
  }
  return sample;
}

void Sample::DiscountCutEvent(Counters& counters) const {
  uint64_t& broken = counters.rejected_by_reason[static_cast<size_t>(Reason::kSyntax)];
  if (!cut_ || broken == 0) return;
  --broken;
  --counters.rejected;
  --counters.events;
}

absl::Status Sample::Feed(Engine& engine, const InputSpec& input) const {
  std::vector<Producer> producers;
  for (const Part& part : parts_) {
    const ProducerOptions options{part.name, std::to_string(producers.size()), input, false};
    WEIR_ASSIGN_OR_RETURN(Producer producer, engine.NewProducer(options));
    producers.push_back(std::move(producer));
  }
  for (size_t at = 0; at < parts_.size(); ++at) {
    lseek(parts_[at].file.get(), 0, SEEK_SET);
    WEIR_RETURN_IF_ERROR(producers[at].ReadFrom(parts_[at].file.get()));
    if (cut_ && at + 1 == parts_.size()) return engine.Close(Engine::Ending::kInterrupted);
    WEIR_RETURN_IF_ERROR(producers[at].Close());
  }
  return engine.Close();
}

}  // namespace weir::measure
