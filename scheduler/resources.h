#pragma once

#include <cstdint>

namespace weir {

/// The bytes that the process may use: the least of the machine's, its cgroups' and its rlimits'.
/// Cgroups are read once in a process, here and for AvailableCpus().
uint64_t AvailableMemory();

inline uint64_t DefaultMemoryBytes() { return AvailableMemory() / 2; }

/// What a setting of memory comes to, where 0 asks for the default.
inline uint64_t MemoryBytesFor(uint64_t setting) {
  return setting != 0 ? setting : DefaultMemoryBytes();
}

}  // namespace weir
