#pragma once

#include "tools/command.h"
#include "tools/run_job.h"

namespace weir::cli {

/// --follow, --listen, --metrics, and the flags that go with them. `job` must outlive them.
Flags LiveFlags(Job& job);

/// --checkpoint and --checkpoint-every.
Flags CheckpointFlags(Job& job);

}  // namespace weir::cli
