#pragma once

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "engine/group/machine.h"
#include "weir/checkpoint.h"

// The groups of a checkpoint: those of the workers and of the backlog, in memory or spilled.

namespace weir {

/// Hands every open group to `write`, in chunks of about 1 MiB or of one group, and changes
/// nothing. The first chunk says which windows have left. Call it from a SubmitAlone() job.
/// `ends_output` if the output is about to be ended, as it stands.
absl::Status SaveGroups(Machine& machine, bool ends_output,
                        absl::FunctionRef<absl::Status(std::string_view)> write);

/// Takes the chunks back in their order, before any event, with any number of workers, and within
/// the memory limit. It waits for room, so call it outside the pool. A chunk that makes no sense
/// stops the dispatcher with DataLoss, perhaps after this has returned.
absl::Status RestoreGroups(Machine& machine, RestoredOutput output, std::string_view chunk);

}  // namespace weir
