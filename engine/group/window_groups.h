#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/group/table.h"
#include "weir/aggregator.h"
#include "weir/arena.h"

namespace weir {

/// A group whose states are final.
struct GroupRef {
  const char* entry;
  Place place : 54;
  uint64_t worker : 10;
};

/// One window on its way out.
struct WindowGroups {
  WindowIndex window = 0;
  bool partial = false;
  /// It is reported even if it has no rows.
  bool filled = false;
  Tables tables;

  /// Its rows in order, in runs of a size that one task should take. None is empty.
  std::vector<std::span<const GroupRef>> runs;
  /// About how much state a row has.
  size_t row_bytes = 0;
  std::string start_text;
  std::string end_text;
  /// What `runs` and merged states need. Each arena is for one task.
  std::vector<std::unique_ptr<Arena>> arenas;

  Arena& NewArena() { return *arenas.emplace_back(std::make_unique<Arena>()); }
};

}  // namespace weir
