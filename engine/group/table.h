#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "aggregators/key_table.h"
#include "engine/group/window_grid.h"
#include "weir/arena.h"

namespace weir {

/// One worker's groups in one pane. A group is its states, then its key.
struct Table {
  /// Tables leave their worker in this order.
  struct Id {
    /// The first window that was still open when the events came, but none before the pane's own.
    /// The table leaves when that window closes. Its events count towards the pane's windows from
    /// there on, and make further rows for those before.
    WindowIndex epoch;
    PaneIndex pane;

    friend auto operator<=>(const Id&, const Id&) = default;
  };

  /// About what a table takes beside its arena.
  static constexpr size_t kOwnBytes = 256;

  Table(Id table_id, int owner, std::atomic<int64_t>* meter)
      : id(table_id), worker(owner), arena(meter) {}

  size_t bytes() const { return kOwnBytes + arena.bytes() + borrowed_bytes; }

  const Id id;
  const int worker;
  /// Its groups are listed by first appearance. Not so while saved groups are loaded into it.
  bool in_order = true;
  /// See pane_tree.h: the tables that it stands for, and the size of their block.
  std::vector<std::shared_ptr<Table>> parts;
  int64_t panes = 0;
  /// About how much of another table's memory its states refer to.
  size_t borrowed_bytes = 0;
  Arena arena;
  KeyTable groups;
};

using Tables = std::vector<std::shared_ptr<Table>>;

}  // namespace weir
