#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "aggregators/byte_buffer.h"
#include "engine/group/machine.h"

namespace weir {

/// Saved groups on their way to a worker: from partials, or from a checkpoint.
struct Load {
  struct Entry {
    Table::Id id;
    /// To add to its places.
    Place offset;
    size_t record_bytes;
  };

  void Add(Table::Id id, Place offset, std::string_view more) {
    tables.push_back({id, offset, more.size()});
    records.Append(more);
  }
  bool full() const {
    return records.size() + tables.size() * Table::kOwnBytes >= size_t{128} << 10;
  }

  /// For messages.
  std::string name;
  std::vector<Entry> tables;
  ByteBuffer records;
};

/// Waits for room, so call it outside the pool.
void SubmitLoad(Machine& machine, Load load);

}  // namespace weir
