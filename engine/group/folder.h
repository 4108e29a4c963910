#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "aggregators/key.h"
#include "engine/group/batch.h"
#include "engine/group/plan.h"
#include "engine/group/table_store.h"
#include "weir/counters.h"

namespace weir {

/// Folds events into one worker's tables, which nobody else touches.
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
    /// The windows before this one close as soon as the batch is folded.
    WindowIndex closes_before = kBeforeAllWindows;
  };

  Folder(Spill& spill, TableStore& tables)
      : plan_(spill.plan), large_groups_(spill.large_groups), tables_(tables) {}

  /// Fills in the batch's shares.
  void ShareByKey(Batch& batch, size_t workers);

  /// Folds ascending `rows`, except those that a stream has no room for, which go to `refused`.
  /// Batches come in input order.
  absl::Status Fold(Batch& batch, std::span<const uint32_t> rows, const Setting& setting,
                    std::vector<Fault>& refused, StageSeconds& seconds);

 private:
  // A table, and the events that go to it.
  struct Route {
    Millis begin = 0;
    Millis end = 0;
    WindowIndex first_open = 0;
    Table* table = nullptr;
  };

  void SetKeyColumns(Batch& batch);
  std::span<const uint32_t> SetFleetingAside(const Batch& batch, std::span<const uint32_t> rows,
                                             const Setting& setting);
  std::optional<PaneIndex> OnlyPane(const Batch& batch, const Setting& setting) const;
  bool ForgetStaleRoutes();
  void UseBundle(const Batch& batch, std::span<const uint32_t> rows, Table& bundle);
  void FindTables(const Batch& batch, std::span<const uint32_t> rows, const Setting& setting);
  std::span<const uint32_t> RefuseExcess(const Batch& batch, std::span<const uint32_t> rows,
                                         std::vector<Fault>& refused);
  const Route& RouteFor(Millis time, WindowIndex first_open);
  Table& TableFor(PaneIndex pane, WindowIndex first_open);
  void FindGroups(std::span<const uint32_t> rows, Place first_place);
  void FoldAggregations(const Batch& batch, std::span<const uint32_t> rows, Place first_place);

  const Plan& plan_;
  const LargeGroups& large_groups_;
  TableStore& tables_;
  uint64_t routed_version_ = 0;
  std::array<Route, 256> routes_{};  // recent ones, by pane
  Route last_route_;
  Route route_before_;

  std::vector<const Value*> key_columns_;
  std::vector<Value> panes_;  // by row, for a bundle
  std::vector<uint32_t> fleeting_;
  std::vector<uint32_t> lasting_;
  KeyBuilder keys_;
  std::array<Table*, KeyBuilder::kMaxRows> row_tables_{};
  std::array<uint32_t, KeyBuilder::kMaxRows> accepted_{};
  std::vector<Table::Id> perhaps_empty_;
  std::vector<char*> row_groups_;
  std::vector<Arena*> row_arenas_;
};

}  // namespace weir
