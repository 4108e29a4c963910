#include "weir/pipeline.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "engine/common/limits.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/pipeline/builder.h"
#include "engine/pipeline/runtime.h"

namespace weir {
namespace {

std::optional<std::string> ProcessVariable(const std::string& name) {
  const char* const value = std::getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

}  // namespace

struct Pipeline::Parts {
  pipeline::Graph graph;
  pipeline::SharedCounters counters;
  bool has_run = false;
};

Pipeline::Pipeline(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Pipeline::Pipeline(Pipeline&&) noexcept = default;
Pipeline& Pipeline::operator=(Pipeline&&) noexcept = default;
Pipeline::~Pipeline() = default;

absl::StatusOr<Pipeline> Pipeline::Parse(std::string_view yaml, const PipelineOrigin& origin) {
  WEIR_ASSIGN_OR_RETURN(
      const std::string text,
      ExpandVariables(yaml, origin.name, origin.variable ? origin.variable : ProcessVariable));
  WEIR_ASSIGN_OR_RETURN(const YamlNode root, ParseYaml(text, origin.name));
  auto parts = std::make_unique<Parts>();
  Mistakes mistakes(text);
  pipeline::Builder(parts->graph, mistakes, std::filesystem::path(origin.name).parent_path())
      .Build(root);
  WEIR_RETURN_IF_ERROR(mistakes.status());
  return Pipeline(std::move(parts));
}

absl::Status Pipeline::Run(const PipelinePorts& ports, StopFlag& stop,
                           const PipelineOptions& options) {
  if (options.workers < 0 || options.workers > kMaxWorkers)
    return UsageError("workers must be from 0 to ", kMaxWorkers);
  if (options.block_bytes == 0 || options.block_bytes > kMaxBlockBytes) {
    return UsageError("a block must have from 1 to ", kMaxBlockBytes, " bytes");
  }
  if (std::exchange(parts_->has_run, true))
    return absl::FailedPreconditionError("the pipeline has already run");
  return pipeline::Runtime(parts_->graph, ports, options, stop, parts_->counters).Run();
}

Counters Pipeline::counters() const {
  const std::scoped_lock lock(parts_->counters.mutex);
  return parts_->counters.counters;
}

const std::vector<std::string>& Pipeline::warnings() const { return parts_->graph.warnings; }
const std::vector<std::string>& Pipeline::input_paths() const { return parts_->graph.input_paths; }
const std::vector<std::string>& Pipeline::output_paths() const {
  return parts_->graph.output_paths;
}

bool Pipeline::is_live() const {
  return std::ranges::any_of(parts_->graph.sources, &pipeline::Source::is_live);
}

}  // namespace weir
