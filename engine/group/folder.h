#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "aggregators/key.h"
#include "engine/group/batch.h"
#include "engine/group/plan.h"
#include "engine/group/table.h"
#include "weir/counters.h"

namespace weir {

/// One worker's GroupBy state: a table for each open pane, which nobody else touches.
class Folder {
 public:
  /// Where a batch stands in the input and in time.
  struct Setting {
    Place first_place = 0;
    /// Without event time, the pane of all its rows.
    PaneIndex pane = 0;
    /// The first window that is open for its rows, unless `first_open_by_row` says.
    WindowIndex first_open = kBeforeAllWindows;
    const WindowIndex* first_open_by_row = nullptr;
  };

  Folder(const Plan& plan, int worker) : plan_(plan), worker_(worker) {}

  /// Fills in the batch's shares.
  void ShareByKey(Batch& batch, size_t workers);

  /// Folds ascending `rows`. Batches come in input order.
  void Fold(Batch& batch, std::span<const uint32_t> rows, const Setting& setting,
            StageSeconds& seconds);

  /// Gives up the tables that no window from `first_open` on keeps here.
  Tables TakeClosed(WindowIndex first_open);
  /// All its tables, which it keeps.
  Tables Share() const;

  // Safe from any thread.
  uint64_t groups() const { return groups_.load(std::memory_order_relaxed); }
  uint64_t bytes() const { return static_cast<uint64_t>(bytes_.load(std::memory_order_relaxed)); }

 private:
  // A table, and the events that go to it.
  struct Route {
    Millis begin = 0;
    Millis end = 0;
    WindowIndex first_open = 0;
    Table* table = nullptr;
  };

  void SetKeyColumns(Batch& batch);
  Table* OnlyTable(const Batch& batch, const Setting& setting);
  void FindTables(const Batch& batch, std::span<const uint32_t> rows, const Setting& setting);
  const Route& RouteFor(Millis time, WindowIndex first_open);
  Table& TableFor(PaneIndex pane, WindowIndex first_open);
  void FindGroups(std::span<const uint32_t> rows, Place first_place);
  void FoldAggregations(const Batch& batch, std::span<const uint32_t> rows, Place first_place);

  const Plan& plan_;
  const int worker_;
  std::atomic<int64_t> bytes_ = 0;
  std::atomic<uint64_t> groups_ = 0;
  std::map<Table::Id, std::shared_ptr<Table>> tables_;
  std::array<Route, 256> routes_{};  // recent ones, by pane
  const Table* newest_ = nullptr;
  size_t newest_groups_ = 0;
  Route last_route_;
  Route route_before_;

  std::vector<const Value*> key_columns_;
  KeyBuilder keys_;
  std::array<Table*, KeyBuilder::kMaxRows> row_tables_{};
  std::vector<char*> row_groups_;
  std::vector<Arena*> row_arenas_;
};

}  // namespace weir
