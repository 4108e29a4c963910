#pragma once

#include <cstdint>
#include <vector>

#include "engine/group/batch.h"
#include "engine/group/origin.h"

namespace weir {

/// Adds a mark for the end of a selected batch, and gives each mark the last window of the batch's
/// rows before it. Without event time, that is window 0. `input_offset` is that of the batch's
/// text.
void MarkWindows(const Batch& batch, uint64_t input_offset, std::vector<Mark>& marks);

}  // namespace weir
