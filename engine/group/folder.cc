#include "engine/group/folder.h"

#include <algorithm>

#include "engine/common/text.h"
#include "scheduler/stopwatch.h"

namespace weir {
namespace {

// The slots of a smaller table stay in the cache.
constexpr size_t kLargeTableGroups = 4096;

}  // namespace

void Folder::SetKeyColumns(Batch& batch) {
  const Columns columns = batch.columns();
  key_columns_.clear();
  for (const ColumnId key : plan_.events.keys) key_columns_.push_back(columns[key]);
}

void Folder::ShareByKey(Batch& batch, size_t workers) {
  SetKeyColumns(batch);
  batch.shares.resize(workers);
  for (std::vector<uint32_t>& share : batch.shares) share.clear();
  ForEachKeyBatch(batch.rows, [&](std::span<const uint32_t> rows) {
    const Keys keys = keys_.Build(key_columns_, rows);
    for (size_t at = 0; at < rows.size(); ++at) {
      batch.shares[(StableHash(keys[at]) >> 32) * workers >> 32].push_back(rows[at]);
    }
  });
}

absl::Status Folder::Fold(Batch& batch, std::span<const uint32_t> rows, const Setting& setting,
                          std::vector<Fault>& refused, StageSeconds& seconds) {
  SetKeyColumns(batch);
  row_groups_.resize(std::max(row_groups_.size(), batch.events.size()));
  row_arenas_.resize(row_groups_.size());
  if (rows.empty()) return absl::OkStatus();
  Stopwatch stopwatch;
  const auto fold = [&](std::span<const uint32_t> some) {
    FindGroups(some, setting.first_place);
    seconds.key += stopwatch.Lap();
    FoldAggregations(batch, some, setting.first_place);
  };
  const std::optional<PaneIndex> only = OnlyPane(batch, setting);
  rows = SetFleetingAside(batch, rows, setting);
  absl::Status status;
  ForEachKeyBatch(rows, [&](std::span<const uint32_t> some) {
    if (!status.ok()) return;
    const bool stale = ForgetStaleRoutes();
    if (Table* const bundle = tables_.Bundle(); bundle != nullptr) {
      UseBundle(batch, some, *bundle);
    } else if (!only) {
      FindTables(batch, some, setting);
    } else if (stale || some.data() == rows.data()) {
      row_tables_.fill(&TableFor(*only, setting.first_open));
    }
    if (tables_.room() != TableStore::Room::kPlenty || large_groups_.any_full()) [[unlikely]] {
      some = RefuseExcess(batch, some, refused);
    }
    fold(some);
    for (; !perhaps_empty_.empty(); perhaps_empty_.pop_back())
      tables_.DropIfEmpty(perhaps_empty_.back());
    status = tables_.KeepBudget();
    seconds.fold += stopwatch.Lap();
  });
  ForEachKeyBatch(fleeting_, [&](std::span<const uint32_t> some) {
    UseBundle(batch, some, tables_.BundleForClosing());
    fold(some);
    seconds.fold += stopwatch.Lap();
  });
  return status;
}

// Where the batch both fills and closes many small windows, their rows go to `fleeting_`. Returns
// the others.
std::span<const uint32_t> Folder::SetFleetingAside(const Batch& batch,
                                                   std::span<const uint32_t> rows,
                                                   const Setting& setting) {
  fleeting_.clear();
  if (setting.closes_before == kBeforeAllWindows || setting.first_open_by_row != nullptr ||
      large_groups_.any_full()) {
    return rows;
  }
  const WindowGrid& grid = plan_.grid;
  const WindowIndex first = std::max(setting.first_open, grid.FirstWindowAt(batch.span.earliest));
  const WindowIndex end = std::min(setting.closes_before, grid.FirstWindowAt(batch.span.latest));
  if (end <= first ||
      !tables_.SuitsBundle(rows.size(), static_cast<size_t>(end - first), batch.text.size())) {
    return rows;
  }
  const Millis from = grid.Start(first);
  const Millis before = grid.Start(end);
  lasting_.clear();
  for (const uint32_t row : rows) {
    (batch.times[row] >= from && batch.times[row] < before ? fleeting_ : lasting_).push_back(row);
  }
  return lasting_;
}

// The pane of all the batch's rows, if they have one table.
std::optional<PaneIndex> Folder::OnlyPane(const Batch& batch, const Setting& setting) const {
  if (!plan_.events.time) return setting.pane;
  const WindowGrid::Pane pane = plan_.grid.PaneAt(batch.span.earliest);
  if (batch.span.latest >= pane.end || setting.first_open_by_row != nullptr) return std::nullopt;
  return pane.index;
}

void Folder::UseBundle(const Batch& batch, std::span<const uint32_t> rows, Table& bundle) {
  panes_.resize(std::max(panes_.size(), batch.events.size()));
  WindowGrid::Pane pane;
  for (const uint32_t row : rows) {
    const Millis time = batch.times[row];
    if (time < pane.begin || time >= pane.end) pane = plan_.grid.PaneAt(time);
    panes_[row] = Value::Int(pane.index);
  }
  key_columns_.resize(plan_.events.keys.size() + 1);
  key_columns_.back() = panes_.data();
  row_tables_.fill(&bundle);
}

bool Folder::ForgetStaleRoutes() {
  if (std::exchange(routed_version_, tables_.version()) == tables_.version()) return false;
  routes_.fill({});
  last_route_ = route_before_ = {};
  return true;
}

// Returns the other rows, and keeps `row_tables_` in step with them.
std::span<const uint32_t> Folder::RefuseExcess(const Batch& batch, std::span<const uint32_t> rows,
                                               std::vector<Fault>& refused) {
  using Room = TableStore::Room;
  const Room room = tables_.room();
  const Keys keys = keys_.Build(key_columns_, rows);
  size_t count = 0;
  for (size_t at = 0; at < rows.size(); ++at) {
    Table& table = *row_tables_[at];
    const bool has_room =
        room == Room::kPlenty ||
        (room == Room::kForKnownGroups && table.groups.Contains(keys[at], plan_.state_bytes));
    if (has_room && !large_groups_.IsFull(keys[at], table.id.pane)) {
      row_tables_[count] = &table;
      accepted_[count++] = rows[at];
      continue;
    }
    refused.push_back(batch.FaultOf(
        rows[at], Reason::kLimit,
        has_room ? Concat(plan_.NameOfGroup(keys[at]), " has taken a quarter of --memory")
                 : "the open windows have filled both --memory and --max-spill"));
    if (table.groups.size() == 0) perhaps_empty_.push_back(table.id);
  }
  return {accepted_.data(), count};
}

void Folder::FindTables(const Batch& batch, std::span<const uint32_t> rows,
                        const Setting& setting) {
  const Millis* const times = batch.times.data();
  if (setting.first_open_by_row != nullptr) {
    for (size_t at = 0; at < rows.size(); ++at) {
      row_tables_[at] = RouteFor(times[rows[at]], setting.first_open_by_row[rows[at]]).table;
    }
    return;
  }
  // Near a window's edge events alternate between two tables, which must not cost a branch.
  const auto usable = [&](const Route& route) {
    return route.first_open == setting.first_open ? route : Route();
  };
  Route last = usable(last_route_);
  Route before = usable(route_before_);
  const auto holds = [](const Route& route, Millis time) {
    return static_cast<uint64_t>(time - route.begin) <
           static_cast<uint64_t>(route.end - route.begin);
  };
  for (size_t at = 0; at < rows.size(); ++at) {
    const Millis time = times[rows[at]];
    const uintptr_t in_last = holds(last, time) ? std::bit_cast<uintptr_t>(last.table) : 0;
    const uintptr_t in_before = holds(before, time) ? std::bit_cast<uintptr_t>(before.table) : 0;
    auto* table = std::bit_cast<Table*>(in_last | in_before);
    if (table == nullptr) [[unlikely]] {
      before = std::exchange(last, RouteFor(time, setting.first_open));
      table = last.table;
    }
    row_tables_[at] = table;
  }
  last_route_ = last;
  route_before_ = before;
}

const Folder::Route& Folder::RouteFor(Millis time, WindowIndex first_open) {
  const WindowGrid::Pane pane = plan_.grid.PaneAt(time);
  Route& route = routes_[static_cast<size_t>(pane.index) % routes_.size()];
  if (route.table == nullptr || route.begin != pane.begin || route.first_open != first_open) {
    route = {pane.begin, pane.end, first_open, &TableFor(pane.index, first_open)};
  }
  return route;
}

Table& Folder::TableFor(PaneIndex pane, WindowIndex first_open) {
  return tables_.ForEvents({std::max(plan_.grid.FirstWindow(pane), first_open), pane});
}

void Folder::FindGroups(std::span<const uint32_t> rows, Place first_place) {
  Table* const* const tables = row_tables_.data();
  std::array<char*, KeyBuilder::kMaxRows> found;
  const auto target = [&](size_t at) {
    return KeyTable::Target{tables[at]->groups, tables[at]->arena, first_place + rows[at]};
  };
  const bool large = tables[0]->groups.size() >= kLargeTableGroups;
  const size_t added = KeyTable::FindOrAddAll(keys_.Build(key_columns_, rows), plan_.state_bytes,
                                              large, target, found.data());
  tables_.CountGroups(added);
  char** const groups = row_groups_.data();
  Arena** const arenas = row_arenas_.data();
  for (size_t at = 0; at < rows.size(); ++at) {
    groups[rows[at]] = found[at];
    arenas[rows[at]] = &tables[at]->arena;
  }
}

void Folder::FoldAggregations(const Batch& batch, std::span<const uint32_t> rows,
                              Place first_place) {
  std::array<uint32_t, KeyBuilder::kMaxRows> applying;
  for (size_t index = 0; index < plan_.aggregations.size(); ++index) {
    const PlannedAggregation& aggregation = plan_.aggregations[index];
    std::span<const uint32_t> chosen = rows;
    if (aggregation.condition) {
      const uint8_t* const holds = batch.holds[*aggregation.condition].data();
      size_t count = 0;
      for (const uint32_t row : rows) {
        applying[count] = row;
        count += holds[row];
      }
      chosen = {applying.data(), count};
    }
    aggregation.aggregator->Fold({chosen, row_groups_.data(), aggregation.offset,
                                  row_arenas_.data(), batch.operands[index], first_place});
  }
}

}  // namespace weir
