// Methods that steer evaluation, convert between types, or take several types.

#include <algorithm>
#include <array>
#include <utility>

#include "aggregators/json_text.h"
#include "engine/bloblang/builtins.h"
#include "engine/bloblang/json.h"
#include "engine/bloblang/paths.h"
#include "engine/bloblang/program.h"

namespace weir::bloblang {
namespace {

constexpr size_t kMaxMapDepth = 5000;
constexpr Types kSized = kTexts | kArrays | kObjects;

Datum Or(const Call& call) {
  const Datum value = call.Receiver();
  return IsVacant(value) ? call.Force(0) : value;
}

Datum Catch(const Call& call) {
  const Datum value = call.Receiver();
  return value.failed() ? call.Ask(0, Datum::String(value.text())) : value;
}

Datum ReceiverFrom(const Call& call, int64_t index) {
  Context& context = call.context;
  const auto size = static_cast<int64_t>(context.batch.size());
  const int64_t position = index < 0 ? index + size : index;
  Message empty(context.Copy(""));
  Message* const focus =
      position >= 0 && position < size ? &context.batch[static_cast<size_t>(position)] : &empty;
  Message* const outer_focus = std::exchange(context.focus, focus);
  const int64_t outer_index = std::exchange(context.focus_index, index);
  const Datum value = call.Receiver();
  context.focus = outer_focus;
  context.focus_index = outer_index;
  return value;
}

Datum FromEach(const Call& call) {
  const std::span<Datum> values = call.context.Allocate<Datum>(call.context.batch.size());
  for (size_t at = 0; at < values.size(); ++at) {
    WEIR_EVALUATE(value, ReceiverFrom(call, static_cast<int64_t>(at)));
    values[at] = value;
  }
  return Datum::Array(values);
}

// Every message of a batch may ask, so the answer is kept where it cannot differ.
Datum FromAll(const Call& call) {
  Context& context = call.context;
  if (!call.site.receiver_follows_focus || context.edits_metadata) return FromEach(call);
  for (const auto& [site, result] : context.batch_results) {
    if (site == &call.site) return result;
  }
  Arena* const arena = std::exchange(context.arena, context.lasting_arena);
  const Datum result = FromEach(call);
  context.arena = arena;
  context.batch_results.emplace_back(&call.site, result);
  return result;
}

Datum ApplyMap(const Call& call) {
  Context& context = call.context;
  const auto map = context.program->maps.find(call.text(0));
  if (map == context.program->maps.end()) {
    return context.Fail("there is no map called ", Quoted(call.text(0)));
  }
  if (context.map_depth == kMaxMapDepth)
    return context.Fail("maps are applied more than 5000 deep");
  GuardStack();
  const Datum outer_root = std::exchange(context.root, Datum::Nothing());
  const bool edits_document = std::exchange(context.edits_document, false);
  ++context.map_depth;
  const Datum outcome = map->second.Run(context, call.self);
  --context.map_depth;
  context.edits_document = edits_document;
  const Datum result = std::exchange(context.root, outer_root).Shared();
  return outcome.failed() ? outcome : result;
}

Datum NotNull(const Call& call) {
  if (!call.self.is(Type::kNull)) return call.self;
  return call.context.safe() ? NullFailure(Type::kUnknown) : call.context.Fail("value is null");
}

Datum NotEmpty(const Call& call) {
  if (call.self.size() > 0) return call.self;
  return call.context.Fail(TypeName(call.self.type()), " value is empty");
}

Datum ToBool(Context& context, Datum value) {
  if (!value.in(kTexts))
    return value.in(kBools | kNumbers) ? Truth(context, value) : context.WrongType(value, kBools);
  constexpr std::array<std::string_view, 12> kSpellings{"1", "t", "T", "true",  "True",  "TRUE",
                                                        "0", "f", "F", "false", "False", "FALSE"};
  const auto* const found = std::ranges::find(kSpellings, value.text());
  if (found == kSpellings.end()) return context.WrongType(value, kBools);
  return Datum::Bool(found < kSpellings.begin() + kSpellings.size() / 2);
}

Datum Bool(const Call& call) {
  const Datum value = ToBool(call.context, call.Receiver());
  return value.failed() && call.given(0) ? call[0] : value;
}

Datum AsArray(const Call& call) {
  if (call.self.is(Type::kArray)) return call.self;
  List<Datum> items(call.context, 1);
  items.Add(call.self);
  return items.Finish();
}

Datum Contains(const Call& call) {
  const auto is_wanted = [&](Datum value) { return Equivalent(call.context, call[0], value); };
  if (call.self.is(Type::kArray))
    return Datum::Bool(std::ranges::any_of(call.self.items(), is_wanted));
  if (call.self.is(Type::kObject)) {
    return Datum::Bool(std::ranges::any_of(call.self.members(), is_wanted, &Member::value));
  }
  return Datum::Bool(FindText(call.self.text(), ToText(call.context, call[0])) !=
                     std::string_view::npos);
}

Datum Get(const Call& call) { return OrNull(LookupText(call.context, call.self, call.text(0))); }

Datum Exists(const Call& call) {
  return Datum::Bool(!LookupText(call.context, call.self, call.text(0)).is(Type::kNothing));
}

Datum Index(const Call& call) {
  const auto size = static_cast<int64_t>(call.self.size());
  const int64_t index = call.integer(0) + (call.integer(0) < 0 ? size : 0);
  if (index < 0 || index >= size) {
    return call.context.Fail("index ", ToText(call.context, call[0]), " is out of bounds for size ",
                             ToText(call.context, Datum::Int(size)));
  }
  const auto at = static_cast<size_t>(index);
  return call.self.is(Type::kArray) ? call.self.items()[at]
                                    : Datum::Int(static_cast<uint8_t>(call.self.text()[at]));
}

Datum Slice(const Call& call) {
  const auto size = static_cast<int64_t>(call.self.size());
  const auto resolved = [&](int64_t bound) {
    return bound < 0 ? std::max<int64_t>(size + bound, 0) : bound;
  };
  const int64_t low = resolved(call.integer(0));
  const int64_t high = std::min(resolved(call.integer(1, size)), size);
  if (low > high || (call.integer(1) > 0 && call.integer(0) >= call.integer(1))) {
    return call.context.Fail(
        "slice(): the lower bound must be below the upper bound and the length");
  }
  const auto from = static_cast<size_t>(low);
  const auto count = static_cast<size_t>(high - low);
  return call.self.is(Type::kArray) ? Datum::Array(call.self.items().subspan(from, count))
                                    : call.LikeSelf(call.self.text().substr(from, count));
}

template <Type kType>
Datum AsText(const Call& call) {
  return Datum::Text(kType, ToText(call.context, call.self));
}

constexpr auto kGeneralMethods = std::to_array<Builtin>({
    {"or", kNoReceiver, {Lazy("fallback")}, Or},
    {"catch", kNoReceiver, {Query("fallback")}, Catch},
    {"from",
     kNoReceiver,
     {IntegerValue("index")},
     [](const Call& call) { return ReceiverFrom(call, call.integer(0)); },
     Builtin::kPipelineOnly},
    {"from_all", kNoReceiver, {}, FromAll, Builtin::kPipelineOnly},
    {"apply",
     kAnything,
     {TextValue("mapping")},
     ApplyMap,
     Builtin::kPipelineOnly | Builtin::kVolatile},
    {"not",
     kNoReceiver,
     {},
     [](const Call& call) { return Negate(call.context, call.Receiver()); }},
    {"not_null", kAnything, {}, NotNull},
    {"not_empty", TypesOf(Type::kString) | kArrays | kObjects, {}, NotEmpty},
    {"type",
     kAnything,
     {},
     [](const Call& call) { return Datum::String(call.context.Copy(TypeName(call.self.type()))); }},
    {"string", kAnything, {}, AsText<Type::kString>},
    {"bytes", kAnything, {}, AsText<Type::kBytes>},
    {"bool", kNoReceiver, {BoolValue("default").Optional()}, Bool},
    {"array", kAnything, {}, AsArray},
    {"length", kSized, {}, [](const Call& call) { return Datum::Int(call.self.size()); }},
    {"contains", kSized, {AnyValue("value")}, Contains, Builtin::kPredicate},
    {"get", kAnything, {TextValue("path")}, Get},
    {"exists", kAnything, {TextValue("path")}, Exists, Builtin::kPredicate},
    {"index", kArrays | TypesOf(Type::kBytes), {IntegerValue("index")}, Index},
    {"slice", kArrays | kTexts, {IntegerValue("low"), IntegerValue("high").Optional()}, Slice},
});

}  // namespace

std::span<const Builtin> GeneralMethods() { return kGeneralMethods; }

}  // namespace weir::bloblang
