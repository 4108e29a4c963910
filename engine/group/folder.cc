#include "engine/group/folder.h"

#include <algorithm>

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

void Folder::Fold(Batch& batch, std::span<const uint32_t> rows, const Setting& setting,
                  StageSeconds& seconds) {
  SetKeyColumns(batch);
  row_groups_.resize(std::max(row_groups_.size(), batch.events.size()));
  row_arenas_.resize(row_groups_.size());
  if (rows.empty()) return;
  Stopwatch stopwatch;
  Table* const only = OnlyTable(batch, setting);
  row_tables_.fill(only);
  ForEachKeyBatch(rows, [&](std::span<const uint32_t> some) {
    if (only == nullptr) FindTables(batch, some, setting);
    FindGroups(some, setting.first_place);
    seconds.key += stopwatch.Lap();
    FoldAggregations(batch, some, setting.first_place);
    seconds.fold += stopwatch.Lap();
  });
}

// The table of all the batch's rows, if they have one.
Table* Folder::OnlyTable(const Batch& batch, const Setting& setting) {
  if (!plan_.events.time) return &TableFor(setting.pane, setting.first_open);
  const WindowGrid::Pane pane = plan_.grid.PaneAt(batch.span.earliest);
  if (batch.span.latest >= pane.end || setting.first_open_by_row != nullptr) return nullptr;
  return &TableFor(pane.index, setting.first_open);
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
  const Table::Id id{std::max(plan_.grid.FirstWindow(pane), first_open), pane};
  std::shared_ptr<Table>& table = tables_.try_emplace(tables_.end(), id)->second;
  if (table != nullptr) return *table;
  table = std::make_shared<Table>(id, worker_, &bytes_);
  // A pane is likely to have as many groups as the last. A small table gets spare room, which
  // puts more keys in their first slot.
  if (newest_ != nullptr) newest_groups_ = newest_->groups.size();
  table->groups.Reserve(newest_groups_ * (newest_groups_ < kLargeTableGroups ? 2 : 1),
                        table->arena);
  newest_ = table.get();
  return *table;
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
  groups_.store(groups() + added, std::memory_order_relaxed);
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

Tables Folder::TakeClosed(WindowIndex first_open) {
  if (newest_ != nullptr && newest_->id.epoch < first_open) {
    newest_groups_ = std::exchange(newest_, nullptr)->groups.size();
  }
  Tables closed;
  uint64_t open_groups = groups();
  auto each = tables_.begin();
  for (; each != tables_.end() && each->first.epoch < first_open; ++each) {
    open_groups -= each->second->groups.size();
    closed.push_back(std::move(each->second));
  }
  tables_.erase(tables_.begin(), each);
  groups_.store(open_groups, std::memory_order_relaxed);
  routes_.fill({});
  last_route_ = route_before_ = {};
  return closed;
}

Tables Folder::Share() const {
  Tables all;
  for (const auto& [id, table] : tables_) all.push_back(table);
  return all;
}

}  // namespace weir
