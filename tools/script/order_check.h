#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/decode/event_reader.h"
#include "weir/spec.h"

namespace weir::cli {

/// Follows the keys of a table that is said to be sorted.
class OrderCheck {
 public:
  /// `spec` outlives this.
  OrderCheck(std::string table_name, const GroupSpec& spec)
      : table_name_(std::move(table_name)), spec_(spec), key_(spec.by.size()) {}

  /// The batch's first columns are the keys. Gives the offset in the input of its last event that
  /// starts a group and ends another, if there is one. Fails at a key that is out of order.
  absl::StatusOr<std::optional<uint64_t>> LastNewGroup(const EventReader::Batch& batch);

 private:
  Value AsKey(const Value& cell, NumberStyle style);
  void Keep();
  absl::Status Disorder(uint64_t line) const;

  const std::string table_name_;
  const GroupSpec& spec_;
  std::vector<Value> key_;
  /// Empty before the first event.
  std::vector<Value> previous_;
  std::vector<std::string> kept_texts_;
  Arena arena_;
};

}  // namespace weir::cli
