#include "weir/partials.h"

#include <xxhash.h>

#include <stdexcept>

#include "engine/common/text.h"
#include "tests/fuzz/targets.h"
#include "weir/config.h"

// An input is the choice of an output format, then the body of a partial. It gets valid checksums,
// so that damage reaches the readers of specs, keys and states.

namespace weir::fuzz {
namespace {

constexpr size_t kPartialHeadBytes = 24;
constexpr size_t kPartialTailBytes = 8;

template <class Number>
std::string BytesOf(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

// As docs/formats.md describes it.
std::string SealedPartial(std::string_view body) {
  const auto checksum = [](std::string_view bytes) {
    return static_cast<uint64_t>(XXH3_64bits(bytes.data(), bytes.size()));
  };
  const std::string head = BytesOf(uint64_t{body.size()}) + BytesOf(uint32_t{1});
  return Concat("\x89weirP\r\n", head, BytesOf(static_cast<uint32_t>(checksum(head))), body,
                BytesOf(checksum(body)));
}

absl::Status MergeWithItself(const std::string& partial, OutputFormat format) {
  const absl::StatusOr<GroupSpec> spec = ReadPartialSpec(partial);
  if (!spec.ok()) return spec.status();
  size_t written = 0;
  const auto count = [&written](const Rows& rows) {
    return (written += rows.text.size()) < kMostOutputBytes ? absl::OkStatus()
                                                            : absl::CancelledError();
  };
  const auto merger = Merger::Start(*spec, {.rows = count}, {.workers = 1, .output = {format}});
  if (!merger.ok()) return merger.status();
  for (const char* const name : {"first", "second"}) (*merger)->Add(name, partial).IgnoreError();
  return (*merger)->Close();
}

std::string CheckPartial(std::string_view input) {
  const auto format = TakeChoice(input, 2) == 0 ? OutputFormat::kNdjson : OutputFormat::kPartials;
  if (IsUnfitToRun(input)) return "";
  const absl::Status status = MergeWithItself(SealedPartial(input), format);
  return absl::IsInternal(status) ? status.ToString() : "";
}

std::string FirstPartial(const std::string& config) {
  std::string partials;
  const auto keep = [&partials](const Rows& rows) {
    partials += rows.text;
    return absl::OkStatus();
  };
  const auto engine = Engine::Start(ParseJobConfig(config).value().spec, {.rows = keep},
                                    {.workers = 1, .output = {OutputFormat::kPartials}});
  engine.value()->NewProducer().value().Push(kStatefulEvents).IgnoreError();
  engine.value()->Close().IgnoreError();
  return partials.substr(0, ReadPartialInfo(partials).value().bytes);
}

}  // namespace

Target PartialsTarget() {
  Target target = {"partials", CheckPartial};
  for (const std::string& config : StatefulJobs()) {
    const std::string partial = FirstPartial(config);
    const std::string body =
        partial.substr(kPartialHeadBytes, partial.size() - kPartialHeadBytes - kPartialTailBytes);
    if (SealedPartial(body) != partial) throw std::logic_error("the format has changed");
    target.seeds.push_back(Concat(target.seeds.size() % 2, body));
  }
  return target;
}

}  // namespace weir::fuzz
