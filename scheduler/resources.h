#pragma once

#include <cstdint>

namespace weir {

/// The bytes that the process may use: the least of the machine's, its cgroups' and its rlimits'.
uint64_t AvailableMemory();

inline uint64_t DefaultMemoryBytes() { return AvailableMemory() / 2; }

}  // namespace weir
