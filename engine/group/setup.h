#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "engine/group/plan.h"
#include "weir/engine.h"

namespace weir {

/// What a Machine is made from.
struct Setup {
  std::unique_ptr<const Plan> plan;
  EngineOptions options;
};

/// Checks a job and how it is to run, and fills in the workers and the disk.
absl::StatusOr<Setup> SetUp(const GroupSpec& spec, const EngineOptions& options, Plan::Reads reads);

}  // namespace weir
