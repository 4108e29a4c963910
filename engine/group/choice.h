#pragma once

#include <string>

#include "engine/group/plan.h"
#include "engine/group/window_groups.h"
#include "scheduler/thread_pool.h"

namespace weir {

/// Applies --having, --sort and --limit to a merged window's runs. A row on which --having fails
/// is kept, since it cannot go to the error port; the result is the message of one such failure, or
/// empty. Call it inside a task of `pool`.
std::string ChooseRows(const Plan& plan, ThreadPool& pool, WindowGroups& window);

}  // namespace weir
