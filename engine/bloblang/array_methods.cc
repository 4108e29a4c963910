// Methods that go through the items of an array, or the members of an object.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "engine/bloblang/builtins.h"
#include "engine/common/text.h"

namespace weir::bloblang {
namespace {

Datum KeyAndValue(Context& context, const Member& member) {
  return context.NewObject({{"key", Datum::String(member.name)}, {"value", member.value}});
}

// Rebuilds the receiver from what `decide(answer, value)` makes of each entry and the query's
// answer for it. Deleted leaves the entry out.
template <class Decide>
Datum Rebuilt(const Call& call, Decide decide) {
  if (call.self.is(Type::kArray)) {
    List<Datum> items(call.context, call.self.size());
    for (const Datum item : call.self.items()) {
      WEIR_EVALUATE(answer, call.Ask(0, item));
      if (const Datum value = decide(answer, item); !value.is(Type::kDeleted)) items.Add(value);
    }
    return items.Finish();
  }
  List<Member> members(call.context, call.self.size());
  for (const Member& member : call.self.members()) {
    WEIR_EVALUATE(answer, call.Ask(0, KeyAndValue(call.context, member)));
    const Datum value = decide(answer, member.value);
    if (!value.is(Type::kDeleted)) members.Add({member.name, value});
  }
  return members.Finish();
}

Datum MapEach(const Call& call) {
  return Rebuilt(call,
                 [](Datum answer, Datum old) { return answer.is(Type::kNothing) ? old : answer; });
}

Datum KeepIf(const Call& call) {
  return Rebuilt(call,
                 [](Datum answer, Datum old) { return answer.is_true() ? old : Datum::Deleted(); });
}

// Each step of a fold leaves the last tally behind. So the steps work in two arenas of their own,
// and the tally moves to the other whenever enough has piled up.
class FoldMemory {
 public:
  explicit FoldMemory(Context& context)
      : context_(context), outer_(context.arena), allocated_(context.allocated) {}
  FoldMemory(const FoldMemory&) = delete;
  FoldMemory& operator=(const FoldMemory&) = delete;
  ~FoldMemory() { context_.arena = outer_; }

  Datum Tidied(Datum tally) {
    if (context_.allocated - allocated_ < next_move_) return tally;
    Arena& spare = context_.arena == arenas_.data() ? arenas_[1] : arenas_[0];
    spare.Clear();
    const Datum moved = DeepCopy(tally, spare);
    context_.arena = &spare;
    context_.allocated = allocated_ + spare.bytes();
    next_move_ = kLeastPileBytes + 2 * spare.bytes();
    return moved;
  }

  Datum Kept(Datum result) { return context_.arena == outer_ ? result : DeepCopy(result, *outer_); }

 private:
  static constexpr size_t kLeastPileBytes = size_t{1} << 20;

  Context& context_;
  Arena* outer_;
  size_t allocated_;
  size_t next_move_ = kLeastPileBytes;
  std::array<Arena, 2> arenas_;
};

Datum Fold(const Call& call) {
  FoldMemory memory(call.context);
  Datum tally = call[0];
  for (const Datum item : call.self.items()) {
    tally = memory.Tidied(tally);
    tally = call.Ask(1, call.context.NewObject({{"tally", tally}, {"value", item}}));
    if (tally.failed()) break;
  }
  return memory.Kept(tally);
}

// The answer of a query that must be a boolean.
Datum AskWhether(const Call& call, Datum element) {
  const Datum answer = ExpectBool(call.context, call.Ask(0, element));
  return answer.failed_on_null() ? Datum::Bool(false) : answer;
}

// The index of the first item for which the query gives `wanted`, or -1.
Datum FirstWith(const Call& call, bool wanted) {
  for (size_t at = 0; at < call.self.size(); ++at) {
    WEIR_EVALUATE(answer, AskWhether(call, call.self.items()[at]));
    if (answer.as_bool() == wanted) return Datum::Int(at);
  }
  return Datum::Int(-1);
}

Datum Any(const Call& call) {
  WEIR_EVALUATE(first, FirstWith(call, true));
  return Datum::Bool(first.as_int() >= 0);
}

Datum All(const Call& call) {
  WEIR_EVALUATE(first, FirstWith(call, false));
  return Datum::Bool(first.as_int() < 0 && call.self.size() > 0);
}

// A stable merge sort, which stays within bounds even if a user's order contradicts itself.
template <class Entry, class Before>
std::span<Entry> Sorted(Context& context, std::span<Entry> entries, Before before) {
  std::span<Entry> spare = context.Allocate<Entry>(entries.size());
  for (size_t run = 1; run < entries.size(); run *= 2) {
    for (size_t start = 0; start < entries.size(); start += 2 * run) {
      Entry* const first = entries.data();
      Entry* const middle = first + std::min(start + run, entries.size());
      Entry* const end = first + std::min(start + 2 * run, entries.size());
      std::merge(first + start, middle, middle, end, spare.data() + start, before);
    }
    std::swap(entries, spare);
  }
  return entries;
}

Datum SortBy(const Call& call) {
  using Keyed = std::array<Datum, 2>;
  List<Keyed> keyed(call.context, call.self.size());
  Types allowed = kNumbers | kTexts;
  for (const Datum item : call.self.items()) {
    WEIR_EVALUATE(key, call.given(0) ? call.Ask(0, item) : item);
    if (!key.in(allowed) && call.self.size() > 1) return call.context.WrongType(key, allowed);
    allowed = key.in(kNumbers) ? kNumbers : kTexts;
    keyed.Add({Calculable(key), item});
  }
  const auto before = [&](const Keyed& left, const Keyed& right) {
    return allowed == kTexts ? left[0].text() < right[0].text()
                             : ToDouble(left[0]) < ToDouble(right[0]);
  };
  List<Datum> items(call.context, call.self.size());
  for (const Keyed& entry : Sorted(call.context, keyed.entries(), before)) items.Add(entry[1]);
  return items.Finish();
}

Datum Sort(const Call& call) {
  if (!call.given(0)) return SortBy(call);
  List<Datum> items(call.context, call.self.size());
  items.AddAll(call.self.items());
  Datum answer;
  const std::span<Datum> sorted =
      Sorted(call.context, items.entries(), [&](Datum left, Datum right) {
        if (answer.failed()) return false;
        answer = AskWhether(call, call.context.NewObject({{"left", left}, {"right", right}}));
        return answer.is_true();
      });
  return answer.failed() ? answer : Datum::Array(sorted);
}

Datum Unique(const Call& call) {
  absl::flat_hash_set<absl::string_view> texts;
  absl::flat_hash_set<uint64_t> numbers;
  List<Datum> items(call.context, call.self.size());
  for (const Datum item : call.self.items()) {
    const Datum key = call.given(0) ? call.Ask(0, item) : item;
    if (!key.in(kNumbers | kTexts)) return call.context.WrongType(key, kNumbers | kTexts);
    // Adding zero makes one value of -0 and 0.
    const bool is_new = key.in(kTexts)
                            ? texts.insert(Absl(key.text())).second
                            : numbers.insert(std::bit_cast<uint64_t>(ToDouble(key) + 0.0)).second;
    if (is_new) items.Add(item);
  }
  return items.Finish();
}

Datum Append(const Call& call) {
  List<Datum> items(call.context, call.self.size() + call.arguments.size());
  items.AddAll(call.self.items());
  items.AddAll(call.arguments);
  return items.Finish();
}

Datum Concatenate(const Call& call) {
  List<Datum> items(call.context, call.self.size());
  items.AddAll(call.self.items());
  for (const Datum array : call.arguments) items.AddAll(array.items());
  return items.Finish();
}

Datum Flatten(const Call& call) {
  List<Datum> items(call.context, call.self.size());
  for (const Datum& item : call.self.items()) {
    items.AddAll(item.is(Type::kArray) ? item.items() : std::span(&item, 1));
  }
  return items.Finish();
}

Datum Enumerated(const Call& call) {
  List<Datum> items(call.context, call.self.size());
  for (const Datum item : call.self.items()) {
    items.Add(call.context.NewObject({{"index", Datum::Int(items.size())}, {"value", item}}));
  }
  return items.Finish();
}

Datum Zip(const Call& call) {
  const auto fits = [&](Datum array) { return array.size() == call.self.size(); };
  if (call.arguments.empty() || !std::ranges::all_of(call.arguments, fits)) {
    return call.context.Fail("zip() needs one or more arrays of the same length");
  }
  List<Datum> tuples(call.context, call.self.size());
  for (size_t at = 0; at < call.self.size(); ++at) {
    List<Datum> tuple(call.context, call.arguments.size() + 1);
    tuple.Add(call.self.items()[at]);
    for (const Datum array : call.arguments) tuple.Add(array.items()[at]);
    tuples.Add(tuple.Finish());
  }
  return tuples.Finish();
}

Datum Find(const Call& call) {
  for (size_t at = 0; at < call.self.size(); ++at) {
    if (Equivalent(call.context, call[0], call.self.items()[at])) return Datum::Int(at);
  }
  return Datum::Int(-1);
}

template <bool kByQuery>
Datum FindAll(const Call& call) {
  List<Datum> indexes(call.context);
  for (size_t at = 0; at < call.self.size(); ++at) {
    const Datum item = call.self.items()[at];
    WEIR_EVALUATE(found, kByQuery ? AskWhether(call, item)
                                  : Datum::Bool(Equivalent(call.context, call[0], item)));
    if (found.as_bool()) indexes.Add(Datum::Int(at));
  }
  return indexes.Finish();
}

Datum KeyValues(const Call& call) {
  List<Datum> items(call.context, call.self.size());
  for (const Member& member : call.self.members()) items.Add(KeyAndValue(call.context, member));
  return items.Finish();
}

constexpr auto kArrayMethods = std::to_array<Builtin>({
    {"map_each", kArrays | kObjects, {Query("query")}, MapEach},
    {"filter", kArrays | kObjects, {Query("test")}, KeepIf},
    {"fold", kArrays, {AnyValue("initial"), Query("query")}, Fold},
    {"all", kArrays, {Query("test")}, All, Builtin::kPredicate},
    {"any", kArrays, {Query("test")}, Any, Builtin::kPredicate},
    {"sort", kArrays, {Query("compare").Optional()}, Sort},
    {"sort_by", kArrays, {Query("query")}, SortBy},
    {"unique", kArrays, {Query("emit").Optional()}, Unique},
    {"append", kArrays, {AnyValue("values")}, Append, Builtin::kVariadic},
    {"concat", kArrays, {ArrayValue("arrays")}, Concatenate, Builtin::kVariadic},
    {"flatten", kArrays, {}, Flatten},
    {"enumerated", kArrays, {}, Enumerated},
    {"zip", kArrays, {ArrayValue("arrays")}, Zip, Builtin::kVariadic},
    {"find", kArrays, {AnyValue("value")}, Find},
    {"find_by", kArrays, {Query("query")}, [](const Call& call) { return FirstWith(call, true); }},
    {"find_all", kArrays, {AnyValue("value")}, FindAll<false>},
    {"find_all_by", kArrays, {Query("query")}, FindAll<true>},
    {"key_values", kObjects, {}, KeyValues},
});

}  // namespace

std::span<const Builtin> ArrayMethods() { return kArrayMethods; }

}  // namespace weir::bloblang
