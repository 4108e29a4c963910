#include "engine/group/records.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "absl/container/inlined_vector.h"

namespace weir {
namespace {

// Returns the next record after its place.
StateReader OpenRecord(StateReader& records, Place offset, Place& place) {
  StateReader record(records.Text());
  place = record.Count() + offset;
  record.set_first_place(place);
  return record;
}

bool LoadStates(const Plan& plan, StateReader& record, char* entry, Arena& arena) {
  for (const PlannedAggregation& each : plan.aggregations) {
    each.aggregator->Load(entry + each.offset, record, arena);
  }
  return record.Check(record.rest().empty());
}

// As many records as are looked up together.
class RecordBatch {
 public:
  RecordBatch() { std::iota(rows_.begin(), rows_.end(), 0U); }

  void Read(const Plan& plan, StateReader& in, Place offset) {
    cells_.resize(plan.events.keys.size() * kRows);
    columns_.clear();
    for (size_t at = 0; at < cells_.size(); at += kRows) columns_.push_back(&cells_[at]);
    states_.clear();
    for (size_t row = 0; row < kRows && !in.rest().empty(); ++row) {
      StateReader record = OpenRecord(in, offset, places_[row]);
      for (size_t at = row; at < cells_.size(); at += kRows) cells_[at] = record.Scalar();
      in.Check(record.ok());
      states_.push_back(record);
    }
  }

  // Fails `in` if a state makes no sense.
  void MergeInto(const Plan& plan, HashRange range, Table& table, StateReader& in) {
    const Keys keys = keys_.Build(columns_, {rows_.data(), states_.size()});
    std::array<Key, kRows> kept_keys;
    std::array<uint32_t, kRows> kept;
    size_t count = 0;
    for (uint32_t row = 0; row < keys.size(); ++row) {
      kept[count] = row;
      kept_keys[count] = keys[row];
      count += range.holds(keys[row].hash) ? 1 : 0;
    }
    const auto target = [&](size_t at) {
      return KeyTable::Target{table.groups, table.arena, places_[kept[at]]};
    };
    std::array<char*, kRows> entries;
    const size_t added = KeyTable::FindOrAddAll<KeyTable::Arrival::kAnyOrder>(
        {{kept_keys.data(), count}, keys.most_bytes}, plan.state_bytes, /*prefetch=*/true, target,
        entries.data());
    for (size_t at = 0; at < count; ++at) {
      if (added < count) table.groups.KeepEarliest(entries[at], places_[kept[at]]);
      in.Check(LoadStates(plan, states_[kept[at]], entries[at], table.arena));
    }
  }

 private:
  static constexpr size_t kRows = KeyBuilder::kMaxRows;

  std::vector<Value> cells_;
  std::vector<const Value*> columns_;
  std::array<uint32_t, kRows> rows_;
  std::array<Place, kRows> places_;
  std::vector<StateReader> states_;
  KeyBuilder keys_;
};

}  // namespace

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

absl::Status MergeRecords(const Plan& plan, std::string_view records, Table& table, Place offset,
                          HashRange range) {
  thread_local RecordBatch batch;
  table.in_order = false;
  StateReader in(records);
  while (!in.rest().empty()) {
    batch.Read(plan, in, offset);
    batch.MergeInto(plan, range, table, in);
  }
  return in.ok() ? absl::OkStatus() : DamagedGroups();
}

const char* LoadRecord(const Plan& plan, StateReader& records, Place& place, Arena& arena) {
  StateReader record = OpenRecord(records, 0, place);
  size_t key_bytes = kShortestKeyBytes;
  absl::InlinedVector<Value, 8> values(plan.events.keys.size());
  for (Value& value : values) key_bytes += PackedBytes(value = record.Scalar());
  char* const entry = arena.Allocate(plan.state_bytes + key_bytes);
  std::memset(entry, 0, plan.state_bytes);
  char* end = entry + plan.state_bytes;
  for (const Value& value : values) end = PackValue(value, end);
  std::memset(end, 0, kShortestKeyBytes);
  records.Check(LoadStates(plan, record, entry, arena));
  return entry;
}

}  // namespace weir
