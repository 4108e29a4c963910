#include "aggregators/distinct_values.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/strings/numbers.h"
#include "aggregators/ends.h"
#include "aggregators/json_text.h"
#include "aggregators/tally.h"

namespace weir {
namespace {

template <class Payload>
struct Distinct {
  const char* packed;
  Place place;
  Payload payload;

  Value value() const {
    const char* from = packed;
    return UnpackValue(from);
  }
};

size_t ItemCount(const ValueSet& set) {
  size_t count = 0;
  set.ForEach([&](const KeyTable& table) { count += table.size(); });
  return count;
}

// Each distinct value once, in no order, with its first place and the payloads of all parts
// combined. The set is left as it is.
template <class Payload, size_t PayloadBytes = sizeof(Payload), class Combine>
std::span<Distinct<Payload>> Gather(const ValueSet& set, Arena& scratch, Combine combine) {
  using Entry = Distinct<Payload>;
  constexpr size_t kAhead = 16;
  const size_t most = ItemCount(set);
  Entry* const all = scratch.Allocate<Entry>(most);
  Entry* end = all;
  HashIndex seen;
  if (set.absorbed != nullptr) seen.Reset(most, scratch);
  set.ForEach([&](const KeyTable& table) {
    const std::span<const KeyTable::Item> items = table.items();
    for (size_t at = 0; at < items.size(); ++at) {
      const Key key = items[at].key(PayloadBytes);
      Entry entry{key.bytes, items[at].place, {}};
      if constexpr (PayloadBytes > 0) entry.payload = LoadAs<Payload>(items[at].entry);
      if (set.absorbed != nullptr) {
        if (at + kAhead < items.size()) {
          __builtin_prefetch(&seen.Home(items[at + kAhead].hash));
          __builtin_prefetch(items[at + kAhead].entry);
        }
        HashIndex::Slot& slot = seen.Find<Entry>(
            key.hash, [&](const Entry* other) { return key.Matches(other->packed); });
        if (!slot.empty()) {
          Entry& known = *slot.get<Entry>();
          known.place = std::min(known.place, entry.place);
          combine(known.payload, entry.payload);
          continue;
        }
        slot.Set(key.hash, end);
      }
      *end++ = entry;
    }
  });
  return {all, end};
}

// Finish is called for many groups before its scratch is cleared, so working memory is kept apart.
Arena& ClearedWorkspace() {
  thread_local Arena workspace;
  workspace.Clear();
  return workspace;
}

using LastValue = Last</*SkipNulls=*/false>;
using Member = LastValue::State;

constexpr SavedPayload kSavedCount{
    sizeof(int64_t),
    [](const char* count, StateWriter& out) { out.Count(LoadAs<uint64_t>(count)); },
    [](char* count, StateReader& in, Arena& /*arena*/) {
      StoreAs(count, LoadAs<int64_t>(count) + ReadTally(in));
    }};

constexpr SavedPayload kSavedMember{
    sizeof(Member),
    [](const char* member, StateWriter& out) { LastValue().Save(LoadAs<Member>(member), out); },
    [](char* member, StateReader& in, Arena& arena) {
      LastValue().Load(*reinterpret_cast<Member*>(member), in, arena);
    }};

Value AsText(const Value& value, Arena& arena) {
  if (value.has_text()) return Value::String(value.text());
  thread_local ByteBuffer text;
  text.Clear();
  if (!value.is_null()) AppendJson(value, text);
  char* const copy = arena.Allocate(text.size() + 1);  // never null, so that it is padded
  return Value::String({copy, text.view().copy(copy, text.size())});
}

}  // namespace

void CountDistinct::Fold(const FoldBatch& batch) const {
  AddToValueSets(batch, /*skip_nulls=*/true, 0, [](uint32_t /*row*/, char* /*payload*/) {});
}

Value CountDistinct::Finish(const State& state, Arena& /*scratch*/) const {
  if (state.absorbed == nullptr) return Value::Int(static_cast<int64_t>(state.own.size()));
  const auto all = Gather<char, 0>(state, ClearedWorkspace(), [](char, char) {});
  return Value::Int(static_cast<int64_t>(all.size()));
}

void CountDistinct::Save(const State& state, StateWriter& out) const { SaveValueSet(state, out); }

void CountDistinct::Load(State& into, StateReader& in, Arena& arena) const {
  LoadValueSet(into, in, arena);
}

absl::StatusOr<TopK> TopK::Make(std::span<const std::string> arguments) {
  TopK op;
  if (arguments.size() == 1 && absl::SimpleAtoi(arguments[0], &op.wanted) && op.wanted > 0) {
    return op;
  }
  return absl::InvalidArgumentError("takes a field and how many values to list, as in topK(f, 3)");
}

void TopK::Fold(const FoldBatch& batch) const {
  AddToValueSets(batch, /*skip_nulls=*/true, sizeof(int64_t),
                 [](uint32_t /*row*/, char* count) { StoreAs(count, LoadAs<int64_t>(count) + 1); });
}

Value TopK::Finish(const State& state, Arena& scratch) const {
  const auto all = Gather<int64_t>(state, ClearedWorkspace(),
                                   [](int64_t& count, int64_t more) { count += more; });
  const auto top = all.first(std::min(wanted, all.size()));
  std::partial_sort(all.begin(), top.end(), all.end(), [](const auto& left, const auto& right) {
    return left.payload != right.payload ? left.payload > right.payload : left.place < right.place;
  });
  ByteBuffer text;
  text.Append('[');
  for (const Distinct<int64_t>& each : top) {
    text.Append(text.size() > 1 ? R"(,{"value":)" : R"({"value":)");
    AppendJson(each.value(), text);
    text.Append(R"(,"count":)");
    AppendJson(Value::Int(each.payload), text);
    text.Append('}');
  }
  text.Append(']');
  return Value::Text(Kind::kJson, scratch.Copy(text.view()));
}

void TopK::Save(const State& state, StateWriter& out) const {
  SaveValueSet(state, out, kSavedCount);
}

void TopK::Load(State& into, StateReader& in, Arena& arena) const {
  LoadValueSet(into, in, arena, kSavedCount);
}

template <bool AllText>
void Dict<AllText>::Fold(const FoldBatch& batch) const {
  if (batch.rows.empty()) return;
  thread_local std::vector<Value> names;
  names.resize(*std::max_element(batch.rows.begin(), batch.rows.end()) + size_t{1});
  Arena& workspace = ClearedWorkspace();
  for (const uint32_t row : batch.rows) {
    const Value& name = batch.operands[0][row];
    names[row] = !AllText && name.is_null() ? name : AsText(name, workspace);
  }
  FoldBatch named = batch;
  named.operands[0] = names.data();
  AddToValueSets(named, /*skip_nulls=*/true, sizeof(Member), [&](uint32_t row, char* payload) {
    Member& member = *reinterpret_cast<Member*>(payload);
    member.place = batch.first_place + row;
    member.value.Set(batch.operands[1][row], *batch.arenas[row]);
  });
}

template <bool AllText>
Value Dict<AllText>::Finish(const State& state, Arena& scratch) const {
  Arena& workspace = ClearedWorkspace();
  const auto members = Gather<Member>(state, workspace, [](Member& kept, const Member& other) {
    if (other.place > kept.place) kept = other;
  });
  std::sort(members.begin(), members.end(), ByPlace());
  ByteBuffer text;
  text.Append('{');
  for (const Distinct<Member>& member : members) {
    if (text.size() > 1) text.Append(',');
    AppendJson(member.value(), text);
    text.Append(':');
    const Value& value = member.payload.value.get();
    AppendJson(AllText ? AsText(value, workspace) : value, text);
  }
  text.Append('}');
  return Value::Text(Kind::kJson, scratch.Copy(text.view()));
}

template <bool AllText>
void Dict<AllText>::Save(const State& state, StateWriter& out) const {
  SaveValueSet(state, out, kSavedMember);
}

template <bool AllText>
void Dict<AllText>::Load(State& into, StateReader& in, Arena& arena) const {
  LoadValueSet(into, in, arena, kSavedMember);
}

template struct Dict<false>;
template struct Dict<true>;

}  // namespace weir
