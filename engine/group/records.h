#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "aggregators/byte_buffer.h"
#include "aggregators/key.h"
#include "engine/group/plan.h"
#include "engine/group/table.h"
#include "weir/saved_state.h"

// A record is one group as spills, checkpoints and partials store it: its size, the place where it
// first appeared, its key's values, and its states. Records that are read are in padded bytes.

namespace weir {

/// For one thread at a time.
class RecordWriter {
 public:
  explicit RecordWriter(const Plan& plan) : plan_(plan) {}

  void Append(const char* entry, Place place, ByteBuffer& out);

 private:
  const Plan& plan_;
  StateWriter body_;
  StateWriter size_;
};

/// The size of the record that `bytes` start with, even if they hold only some of it. 0 if they are
/// too few to tell.
size_t RecordBytes(std::string_view bytes);
/// The whole records at the start of `bytes`, up to and with the one that reaches `enough`.
std::string_view WholeRecords(std::string_view bytes, size_t enough = SIZE_MAX);

/// Some of the values of Key::hash.
struct HashRange {
  uint32_t first = 0;
  uint32_t last = UINT32_MAX;

  bool holds(uint32_t hash) const { return hash - first <= last - first; }
};

/// Merges the records with keys in `range` into a table that only this has filled, with their
/// places moved by `offset`. DataLoss if they make no sense.
absl::Status MergeRecords(const Plan& plan, std::string_view records, Table& table,
                          Place offset = 0, HashRange range = {});

/// Makes the next record a group outside any table, and returns its entry.
const char* LoadRecord(const Plan& plan, StateReader& records, Place& place, Arena& arena);

absl::Status DamagedGroups();

}  // namespace weir
