#include "engine/group/spill/spill.h"

#include <algorithm>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/group/bundle.h"

namespace weir {
namespace {

std::shared_ptr<Table> NewTableFor(std::span<const SpilledTable> tables) {
  return std::make_shared<Table>(tables[0].header.id, tables[0].header.worker, nullptr);
}

uint64_t GroupsOf(std::span<const SpilledTable> tables) {
  uint64_t groups = 0;
  for (const SpilledTable& table : tables) groups += table.header.groups;
  return groups;
}

std::vector<uint32_t> DistinctHashes(const Table& table) {
  std::vector<uint32_t> hashes;
  for (const KeyTable::Item& item : table.groups.items()) hashes.push_back(item.hash);
  std::sort(hashes.begin(), hashes.end());
  hashes.erase(std::unique(hashes.begin(), hashes.end()), hashes.end());
  return hashes;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Run>> Spill::Write(Tables tables, From from) {
  std::sort(tables.begin(), tables.end(),
            [](const auto& left, const auto& right) { return left->id < right->id; });
  const bool growing = from == From::kWorker;
  RunWriter out(files, growing ? budget.worker_spill_bytes : budget.spill_bytes);
  SpilledTableWriter writer(
      plan, out, growing && budget.stream ? large_groups.large_record_bytes() : SIZE_MAX);
  for (const std::shared_ptr<Table>& table : tables) WEIR_RETURN_IF_ERROR(writer.Write(*table));
  WEIR_ASSIGN_OR_RETURN(std::shared_ptr<const Run> run, out.Finish());
  WEIR_RETURN_IF_ERROR(large_groups.Note(run, writer.large_records()));
  return run;
}

absl::StatusOr<std::shared_ptr<const Run>> Spill::WriteBundle(const Table& bundle) {
  RunWriter out(files, budget.spill_bytes);
  SpilledTableWriter writer(plan, out);
  WEIR_RETURN_IF_ERROR(
      ForEachPane(plan, bundle, [&](const Table& pane) { return writer.Write(pane); }));
  return out.Finish();
}

absl::StatusOr<std::shared_ptr<const Run>> Spill::Compact(const Runs& runs) {
  SpilledQueue queue;
  WEIR_RETURN_IF_ERROR(queue.Add(runs));
  RunWriter out(files, budget.spill_bytes);
  SpilledTableWriter writer(plan, out);
  while (!queue.empty()) {
    SpilledTables same;
    for (const Table::Id id = queue.next_id(); !queue.empty() && queue.next_id() == id;) {
      WEIR_ASSIGN_OR_RETURN(same.emplace_back(), queue.Take());
    }
    writer.Begin(
        {same[0].header.id, MemoryBytesOf(same), GroupsOf(same), 0, same[0].header.worker});
    const auto add = [&](const std::shared_ptr<Table>& part) { return writer.Add(*part); };
    for (size_t index = 0, count = RangeCount(same); index < count; ++index) {
      WEIR_RETURN_IF_ERROR(Merge(same, Range(index, count), add));
    }
    WEIR_RETURN_IF_ERROR(writer.End());
  }
  return out.Finish();
}

// Arrays double, so a range is given room to spare.
size_t Spill::RangeCount(std::span<const SpilledTable> tables) const {
  return std::min(MemoryBytesOf(tables) / (budget.range_bytes / 2), GroupsOf(tables)) + 1;
}

HashRange Spill::Range(size_t index, size_t count) {
  const auto edge = [&](size_t at) { return static_cast<uint32_t>((uint64_t{at} << 32) / count); };
  return {edge(index), edge(index + 1) - 1};
}

// Stops, without an error, once the table is over `most_bytes`.
absl::Status Spill::Load(std::span<const SpilledTable> tables, HashRange range, size_t most_bytes,
                         Table& into) const {
  constexpr size_t kLeastPieceBytes = 1024;
  constexpr size_t kMostPieceBytes = size_t{128} << 10;
  const size_t piece_bytes = std::clamp(budget.range_bytes / 32, kLeastPieceBytes, kMostPieceBytes);
  const auto merge = [&](std::string_view records) {
    WEIR_RETURN_IF_ERROR(MergeRecords(plan, records, into, 0, range));
    return into.bytes() > most_bytes ? absl::AbortedError("") : absl::OkStatus();
  };
  for (const SpilledTable& table : tables) {
    absl::Status status = table.Read(range, piece_bytes, merge);
    if (!status.ok()) return into.bytes() > most_bytes ? absl::OkStatus() : std::move(status);
  }
  return absl::OkStatus();
}

absl::Status Spill::Merge(std::span<const SpilledTable> tables, HashRange range, TakeTable take) {
  constexpr size_t kMostIndexBytesOfGroup = 112;
  std::shared_ptr<Table> table = NewTableFor(tables);
  const double share = (static_cast<double>(range.last - range.first) + 1) * 0x1p-32;
  const auto expected = static_cast<size_t>(static_cast<double>(GroupsOf(tables)) * share);
  table->groups.Reserve(std::min(expected, budget.range_bytes / 2 / kMostIndexBytesOfGroup),
                        table->arena);
  WEIR_RETURN_IF_ERROR(Load(tables, range, budget.range_bytes, *table));
  if (table->groups.size() == 0) return absl::OkStatus();
  if (table->bytes() <= budget.range_bytes) return take(std::move(table));

  // Too much. What has been seen of it says where to split.
  const std::vector<uint32_t> hashes = DistinctHashes(*std::exchange(table, nullptr));
  const uint32_t middle = hashes[hashes.size() / 2];
  if (middle > range.first) WEIR_RETURN_IF_ERROR(Merge(tables, {range.first, middle - 1}, take));
  if (hashes.size() > 1) return Merge(tables, {middle, range.last}, take);
  WEIR_RETURN_IF_ERROR(MergeLarge(tables, middle, take));
  return middle < range.last ? Merge(tables, {middle + 1, range.last}, take) : absl::OkStatus();
}

absl::Status Spill::MergeLarge(std::span<const SpilledTable> tables, uint32_t hash,
                               TakeTable take) {
  const std::lock_guard lock(large_mutex_);
  // A stream has accepted the group's events, so it must write them.
  const size_t most_bytes = budget.stream ? SIZE_MAX : budget.group_bytes;
  std::shared_ptr<Table> table = NewTableFor(tables);
  WEIR_RETURN_IF_ERROR(Load(tables, {hash, hash}, most_bytes, *table));
  if (table->bytes() <= most_bytes) return take(std::move(table));
  return absl::ResourceExhaustedError(
      Concat(plan.NameOfGroup(table->groups.items()[0].key(plan.state_bytes)),
             " needs more than half of --memory; raise that, or group more finely"));
}

}  // namespace weir
