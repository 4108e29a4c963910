#include "aggregators/value_set.h"

namespace weir {

void SaveValueSet(const ValueSet& set, StateWriter& out, const SavedPayload& payload) {
  const auto save = [&](const KeyTable::Item& item) {
    out.Where(item.place);
    out.Scalar(ValueOf(item, payload.bytes));
    if (payload.save != nullptr) payload.save(item.entry, out);
  };
  // A value that several parts hold is saved again only for its payload.
  ForEachDistinct(set, payload.bytes, save,
                  [&](const KeyTable::Item& /*first*/, const KeyTable::Item& again) {
                    if (payload.save != nullptr) save(again);
                  });
  out.Where(0);
}

void LoadValueSet(ValueSet& into, StateReader& in, Arena& arena, const SavedPayload& payload) {
  thread_local KeyBuilder builder;
  static constexpr uint32_t kRow = 0;
  for (Place place = in.Where(); place != 0; place = in.Where()) {
    const Value value = in.Scalar();
    const Value* const column = &value;
    const Key key = builder.Build({&column, 1}, {&kRow, 1})[0];
    char* const entry =
        into.own.FindOrAdd<KeyTable::Arrival::kAnyOrder>(key, place, payload.bytes, arena);
    into.own.KeepEarliest(entry, place);
    if (payload.load != nullptr) payload.load(entry, in, arena);
  }
}

}  // namespace weir
