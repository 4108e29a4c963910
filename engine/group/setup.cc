#include "engine/group/setup.h"

#include <algorithm>

#include "engine/common/limits.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/decode/json_scalars.h"
#include "engine/group/blame.h"

namespace weir {
namespace {

absl::Status CheckWorkers(const Plan& plan, const EngineOptions& options) {
  if (options.workers < 0 || options.workers > kMaxWorkers) {
    return Blame(UsageError("it must be from 1 to ", kMaxWorkers), "workers");
  }
  if (options.block_bytes == 0 || options.block_bytes > kMaxBlockBytes) {
    return Blame(UsageError("it must be from 1 byte to 64 MiB"), "block-size");
  }
  const std::vector<std::string>& names = plan.rows.output_names;
  if (!options.merge && std::find(names.begin(), names.end(), "worker") != names.end()) {
    return Blame(UsageError("two output fields would be named \"worker\""), "no-merge");
  }
  return absl::OkStatus();
}

absl::Status CheckWrap(const Plan& plan, const OutputSpec& output) {
  if (output.wrap.empty()) return absl::OkStatus();
  if (output.format == OutputFormat::kCsv || output.format == OutputFormat::kTable ||
      output.format == OutputFormat::kPartials) {
    return UsageError("it needs the format ndjson or json");
  }
  if (plan.grid.windowed() && (output.wrap == "window_start" || output.wrap == "window_end")) {
    return UsageError("two output fields would be named \"", output.wrap, "\"");
  }
  return IsUtf8(output.wrap) ? absl::OkStatus() : UsageError("the name is not UTF-8");
}

absl::Status CheckSaving(const Plan& plan, const EngineOptions& options, bool partials) {
  if (const PlannedAggregation* const unsavable = plan.Unsavable();
      unsavable != nullptr && (partials || options.memory_bytes != 0)) {
    return Blame(UsageError(unsavable->label, " has no Save and Load"),
                 partials ? "partials" : "memory");
  }
  if (!partials) return absl::OkStatus();
  if (!options.merge) return Blame(UsageError("partials are always merged"), "no-merge");
  const PartialsSpec& spec = options.output.partials;
  if (spec.source > PartialsSpec::kMostSource) {
    return Blame(UsageError("it must be from 0 to ", PartialsSpec::kMostSource), "source");
  }
  if (spec.splits == 0 || spec.splits > PartialsSpec::kMostSplits) {
    return Blame(UsageError("it must be from 1 to ", PartialsSpec::kMostSplits), "splits");
  }
  return absl::OkStatus();
}

// Now, and not hours into the run.
absl::Status CheckSpillDirectory(const EngineOptions& options) {
  if (options.spill_directory.empty()) return absl::OkStatus();
  const absl::Status status = options.disk->OpenTemporary(options.spill_directory).status();
  return status.ok() ? status : UsageError(status.message());
}

// A block takes a cell in each column for each event, however few fields the events have.
size_t FittingBlockBytes(const Plan& plan, size_t wanted) {
  const size_t columns = plan.events.column_count;
  return columns <= 64 ? wanted : std::min(wanted, (size_t{16} << 20) / columns);
}

}  // namespace

absl::StatusOr<Setup> SetUp(const GroupSpec& spec, const EngineOptions& options,
                            Plan::Reads reads) {
  const bool writes_partials = options.output.format == OutputFormat::kPartials;
  WEIR_ASSIGN_OR_RETURN(
      std::unique_ptr<const Plan> plan,
      Plan::Make(spec, options.aggregators, reads,
                 writes_partials ? Plan::Writes::kPartials : Plan::Writes::kRows));
  WEIR_RETURN_IF_ERROR(CheckWorkers(*plan, options));
  WEIR_RETURN_IF_ERROR(Blame(CheckWrap(*plan, options.output), "wrap"));
  WEIR_RETURN_IF_ERROR(
      CheckSaving(*plan, options, writes_partials || reads == Plan::Reads::kPartials));
  Setup setup{std::move(plan), options};
  if (options.disk == nullptr) setup.options.disk = SystemDisk();
  WEIR_RETURN_IF_ERROR(Blame(CheckSpillDirectory(setup.options), "spill-dir"));
  if (options.workers == 0) setup.options.workers = std::min(AvailableCpus(), kMaxWorkers);
  setup.options.block_bytes = FittingBlockBytes(*setup.plan, options.block_bytes);
  return setup;
}

}  // namespace weir
