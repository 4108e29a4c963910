#include "engine/group/records.h"

#include <algorithm>
#include <numeric>

namespace weir {

void RecordWriter::Append(const char* entry, Place place, ByteBuffer& out) {
  body_.Clear();
  body_.Count(place);
  body_.set_first_place(place);
  const char* key = entry + plan_.state_bytes;
  for (size_t left = plan_.events.keys.size(); left > 0; --left) body_.Scalar(UnpackValue(key));
  for (const PlannedAggregation& each : plan_.aggregations) {
    each.aggregator->Save(entry + each.offset, body_);
  }
  size_.Clear();
  size_.Count(body_.size());
  out.Append(size_.view());
  out.Append(body_.view());
}

size_t RecordBytes(std::string_view bytes) {
  StateReader in(bytes);
  const uint64_t size = std::min<uint64_t>(in.Count(), SIZE_MAX / 2);
  return in.ok() ? bytes.size() - in.rest().size() + size : 0;
}

std::string_view WholeRecords(std::string_view bytes, size_t enough) {
  size_t whole = 0;
  while (whole < enough) {
    const size_t next = RecordBytes(bytes.substr(whole));
    if (next == 0 || next > bytes.size() - whole) break;
    whole += next;
  }
  return bytes.substr(0, whole);
}

absl::Status DamagedGroups() { return absl::DataLossError("a saved group is damaged"); }

RecordLoader::RecordLoader(const Plan& plan)
    : plan_(plan), cells_(plan.events.keys.size() * KeyBuilder::kMaxRows) {
  for (size_t at = 0; at < cells_.size(); at += KeyBuilder::kMaxRows)
    columns_.push_back(&cells_[at]);
  std::iota(rows_.begin(), rows_.end(), 0U);
}

// Reads the next record's place and key into `row`, and returns its states.
inline StateReader RecordLoader::Open(StateReader& records, size_t row, Place offset) {
  StateReader record(records.Text());
  places_[row] = record.Count() + offset;
  record.set_first_place(places_[row]);
  for (size_t at = row; at < cells_.size(); at += KeyBuilder::kMaxRows)
    cells_[at] = record.Scalar();
  records.Check(record.ok());
  return record;
}

inline void RecordLoader::LoadStates(StateReader& record, char* entry, Arena& arena) const {
  for (const PlannedAggregation& each : plan_.aggregations) {
    each.aggregator->Load(entry + each.offset, record, arena);
  }
  record.Check(record.rest().empty());
}

absl::Status RecordLoader::Merge(std::string_view records, Table& table, Place offset,
                                 HashRange range) {
  table.in_order = false;
  std::vector<StateReader> states;
  states.reserve(KeyBuilder::kMaxRows);
  std::array<Key, KeyBuilder::kMaxRows> kept_keys;
  std::array<uint32_t, KeyBuilder::kMaxRows> kept;
  std::array<char*, KeyBuilder::kMaxRows> entries;
  StateReader in(records);
  while (!in.rest().empty()) {
    states.clear();
    while (states.size() < KeyBuilder::kMaxRows && !in.rest().empty()) {
      states.push_back(Open(in, states.size(), offset));
    }
    const Keys keys = keys_.Build(columns_, {rows_.data(), states.size()});
    size_t count = 0;
    for (uint32_t row = 0; row < keys.size(); ++row) {
      kept[count] = row;
      kept_keys[count] = keys[row];
      count += range.holds(keys[row].hash) ? 1 : 0;
    }
    const auto target = [&](size_t at) {
      return KeyTable::Target{table.groups, table.arena, places_[kept[at]]};
    };
    const size_t added = KeyTable::FindOrAddAll<KeyTable::Arrival::kAnyOrder>(
        {{kept_keys.data(), count}, keys.most_bytes}, plan_.state_bytes, /*prefetch=*/true, target,
        entries.data());
    for (size_t at = 0; at < count; ++at) {
      if (added < count) table.groups.KeepEarliest(entries[at], places_[kept[at]]);
      LoadStates(states[kept[at]], entries[at], table.arena);
      in.Check(states[kept[at]].ok());
    }
  }
  return in.ok() ? absl::OkStatus() : DamagedGroups();
}

const char* RecordLoader::Load(StateReader& records, Place& place, Arena& arena) {
  StateReader record = Open(records, 0, 0);
  place = places_[0];
  size_t key_bytes = kShortestKeyBytes;
  for (const Value* column : columns_) key_bytes += PackedBytes(*column);
  char* const entry = arena.Allocate(plan_.state_bytes + key_bytes);
  std::memset(entry, 0, plan_.state_bytes);
  char* end = entry + plan_.state_bytes;
  for (const Value* column : columns_) end = PackValue(*column, end);
  std::memset(end, 0, kShortestKeyBytes);
  LoadStates(record, entry, arena);
  records.Check(record.ok());
  return entry;
}

}  // namespace weir
