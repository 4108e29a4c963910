#include "bench/by_hand.h"

#include <simdjson.h>
#include <tbb/concurrent_hash_map.h>

#include <algorithm>
#include <cmath>
#include <string>

namespace weir::bench {
namespace {

struct GroupKey {
  int64_t window = 0;
  std::string key;
};

struct GroupHash {
  static size_t hash(const GroupKey& group) {
    return std::hash<std::string>()(group.key) + static_cast<size_t>(group.window);
  }
  static bool equal(const GroupKey& left, const GroupKey& right) {
    return left.window == right.window && left.key == right.key;
  }
};

struct GroupState {
  int64_t count = 0;
  double sum = 0;
  double max = -HUGE_VAL;
};

simdjson::dom::parser& ThreadParser() {
  thread_local simdjson::dom::parser parser;
  return parser;
}

ParsedEvent Fields(simdjson::dom::element event) {
  return {event["time"].get_int64(), event["key"].get_string(), event["value"].get_double()};
}

}  // namespace

struct ByHand::Groups : tbb::concurrent_hash_map<GroupKey, GroupState, GroupHash> {};

ByHand::ByHand() : groups_(std::make_unique<Groups>()) {}
ByHand::~ByHand() = default;

void ByHand::AddChunk(std::string_view lines) {
  simdjson::dom::document_stream events =
      ThreadParser().parse_many(lines.data(), lines.size(), lines.size());
  for (const simdjson::dom::element event : events) AddParsed(Fields(event));
}

void ByHand::AddEvent(std::string_view json) {
  AddParsed(Fields(ThreadParser().parse(json.data(), json.size(), /*realloc_if_needed=*/false)));
}

void ByHand::AddParsed(const ParsedEvent& event) {
  thread_local GroupKey group;
  group.window = event.time / kWindowMilliseconds;
  group.key = event.key;
  Groups::accessor entry;
  groups_->insert(entry, group);
  GroupState& state = entry->second;
  ++state.count;
  state.sum += event.value;
  state.max = std::max(state.max, event.value);
}

RowTotals ByHand::Finish() const {
  RowTotals totals;
  for (const auto& [group, state] : *groups_) totals.AddRow(state.count, state.sum, state.max);
  return totals;
}

}  // namespace weir::bench
