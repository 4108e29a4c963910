#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engine/group/records.h"
#include "engine/group/spill/spill_files.h"
#include "engine/group/table.h"

// A run of tables holds them in the order of their ids. Each is a header, the offsets of its
// buckets, and its records, which are sorted into the buckets by the top bits of their keys'
// hashes. So any range of hashes can be read with no index in memory.

namespace weir {

struct SpilledTable {
  struct Header {
    Table::Id id;
    /// What it took in memory.
    uint64_t memory_bytes;
    uint64_t groups;
    uint64_t record_bytes;
    int32_t worker;
    uint32_t bucket_bits;
  };
  /// Bytes of its run from `offset` on, which were read with a header.
  struct ReadAhead {
    /// Null unless it has them all.
    const char* Find(uint64_t from, uint64_t count) const {
      return from >= offset && from + count <= offset + bytes.size()
                 ? bytes.data() + (from - offset)
                 : nullptr;
    }

    uint64_t offset;
    ByteBuffer bytes;
  };
  using TakeRecords = absl::FunctionRef<absl::Status(std::string_view)>;

  /// Hands `take` whole records, about `piece_bytes` at a time: those of `range`, and some others.
  absl::Status Read(HashRange range, size_t piece_bytes, TakeRecords take) const;

  uint64_t records_offset() const;

  Header header;
  std::shared_ptr<const Run> run;
  uint64_t offset;
  /// Null unless it holds the records, as it does for many small tables.
  std::shared_ptr<const ReadAhead> ahead;
};

using SpilledTables = std::vector<SpilledTable>;

uint64_t MemoryBytesOf(std::span<const SpilledTable> tables);

/// Goes through the tables of some runs in the order of their ids. A copy goes on by itself.
class SpilledQueue {
 public:
  absl::Status Add(const Runs& runs);

  bool empty() const { return heads_.empty(); }
  const Table::Id& next_id() const { return heads_.front().header.id; }
  absl::StatusOr<SpilledTable> Take();

 private:
  absl::Status Push(SpilledTable table);

  SpilledTables heads_;  // a heap
};

/// A record of unusual size, and where it is in its run.
struct LargeRecord {
  std::string key;
  Table::Id id;
  uint64_t offset;
  uint64_t bytes;
};

/// Appends tables to a run.
class SpilledTableWriter {
 public:
  SpilledTableWriter(const Plan& plan, RunWriter& out, size_t large_bytes = SIZE_MAX)
      : plan_(plan), out_(out), large_bytes_(large_bytes), records_(plan) {}

  absl::Status Write(const Table& table);

  // For a table that comes in parts, by ascending ranges of hashes.

  /// `expected` gives the id, the worker, and estimates of the memory and the groups.
  void Begin(const SpilledTable::Header& expected);
  absl::Status Add(const Table& part);
  absl::Status End();

  /// Those of at least `large_bytes`.
  const std::vector<LargeRecord>& large_records() const { return large_; }

 private:
  const Plan& plan_;
  RunWriter& out_;
  const size_t large_bytes_;
  RecordWriter records_;
  SpilledTable table_{};
  std::vector<uint64_t> starts_;
  std::vector<LargeRecord> large_;
};

}  // namespace weir
