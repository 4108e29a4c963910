#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "engine/bloblang/builtins.h"
#include "engine/bloblang/paths.h"

namespace weir::bloblang {
namespace {

template <bool kKeys>
Datum KeysOrValues(const Call& call) {
  List<Datum> items(call.context, call.self.size());
  for (const auto& [name, value] : call.self.members())
    items.Add(kKeys ? Datum::String(name) : value);
  return items.Finish();
}

Datum MapEachKey(const Call& call) {
  List<Member> members(call.context, call.self.size());
  for (const auto& [name, value] : call.self.members()) {
    const Datum answer = call.Ask(0, Datum::String(name));
    if (answer.is(Type::kDeleted)) continue;
    if (!answer.in(kTexts | kAbsent)) return call.context.WrongType(answer, kTexts);
    members.Add({answer.is(Type::kNothing) ? name : answer.text(), value});
  }
  return members.Finish();
}

// One array of both, with those that are arrays spliced in.
Datum Spliced(Context& context, Datum first, Datum second) {
  const auto items = [](const Datum& value) {
    return value.is(Type::kArray) ? value.items() : std::span(&value, 1);
  };
  List<Datum> all(context, items(first).size() + items(second).size());
  all.AddAll(items(first));
  all.AddAll(items(second));
  return all.Finish();
}

enum class Clash : uint8_t { kCollect, kReplace };

Datum Merged(Context& context, Datum base, Datum other, Clash clash) {
  if (!base.is(Type::kObject) || !other.is(Type::kObject)) {
    return clash == Clash::kReplace ? other : Spliced(context, base, other);
  }
  GuardStack();
  List<Member> members(context, base.size() + other.size());
  std::span<const Member> rest = base.members();
  for (const auto& [name, value] : other.members()) {
    const size_t before = MemberPosition(rest, name);
    members.AddAll(rest.first(before));
    const bool clashes = before < rest.size() && rest[before].name == name;
    members.Add({name, clashes ? Merged(context, rest[before].value, value, clash) : value});
    rest = rest.subspan(before + (clashes ? 1 : 0));
  }
  members.AddAll(rest);
  return Datum::Object(members.entries().data(), members.size());
}

template <Clash kClash>
Datum Merge(const Call& call) {
  if (call.self.is(Type::kArray)) return Spliced(call.context, call.self, call[0]);
  return call[0].is(Type::kObject) ? Merged(call.context, call.self, call[0], kClash) : call.self;
}

// By halves, so that each value is copied only a few times.
Datum Squashed(Context& context, std::span<const Datum> objects) {
  if (objects.size() <= 1) return objects.empty() ? Datum::EmptyObject() : objects[0];
  const size_t half = objects.size() / 2;
  return Merged(context, Squashed(context, objects.first(half)),
                Squashed(context, objects.subspan(half)), Clash::kCollect);
}

Datum Squash(const Call& call) {
  for (const Datum item : call.self.items()) {
    if (!item.is(Type::kObject)) return call.context.WrongType(item, kObjects);
  }
  return Squashed(call.context, call.self.items());
}

// A path given as a string, as an array of its names.
Datum ExpectPath(Context& context, Datum value) {
  WEIR_EVALUATE(text, ExpectText(context, value));
  const FieldPath path = SplitPath(text.text(), Dialect::kPipeline);
  List<Datum> names(context);
  for (const FieldPath::Segment& segment : path.segments) {
    names.Add(Datum::String(context.Copy(segment.name)));
  }
  return names.Finish();
}

// The members that `paths` lead to, or those that they do not.
Datum Picked(Context& context, Datum object, std::span<const Datum> paths, bool keep) {
  GuardStack();
  List<Member> members(context, object.size());
  for (const auto& [name, value] : object.members()) {
    bool whole = false;
    List<Datum> deeper(context, 0);
    for (const Datum path : paths) {
      if (path.size() == 0 || path.items()[0].text() != name) continue;
      whole = whole || path.size() == 1;
      deeper.Add(Datum::Array(path.items().subspan(1)));
    }
    if (!whole && deeper.size() > 0 && value.is(Type::kObject)) {
      members.Add({name, Picked(context, value, deeper.entries(), keep)});
    } else if (whole == keep) {
      members.Add({name, value});
    }
  }
  return Datum::Object(members.entries().data(), members.size());
}

template <bool kKeep>
Datum Pick(const Call& call) {
  return Picked(call.context, call.self, call.arguments, kKeep);
}

// `value` with `replacement` at `path`, which exists.
Datum Replaced(Context& context, Datum value, Segments path, Datum replacement) {
  if (path.empty()) return replacement;
  GuardStack();
  const Datum child = Replaced(context, Lookup(value, path.first(1)), path.subspan(1), replacement);
  if (value.is(Type::kArray)) return Assign(context, value.Shared(), path.first(1), child).Shared();
  return AssignMember(context, value.Shared(), context.Copy(path[0].name), child).Shared();
}

Datum Explode(const Call& call) {
  Context& context = call.context;
  const FieldPath path = SplitPath(call.text(0), Dialect::kPipeline);
  const Datum target = Lookup(call.self, path.segments);
  const auto copy_with = [&](Datum value) {
    return Replaced(context, call.self, path.segments, value);
  };
  if (target.is(Type::kArray)) {
    List<Datum> copies(context, target.size());
    for (const Datum item : target.items()) copies.Add(copy_with(item));
    return copies.Finish();
  }
  if (!target.is(Type::kObject)) {
    return context.WrongType(OrNull(target), kArrays | kObjects);
  }
  List<Member> copies(context, target.size());
  for (const auto& [name, value] : target.members()) copies.Add({name, copy_with(value)});
  return copies.Finish();
}

class Collapser {
 public:
  Collapser(Context& context, bool keeps_empty)
      : context_(context), leaves_(context), keeps_empty_(keeps_empty) {}

  Datum Collapse(Datum container) {
    VisitChildren(container);
    return leaves_.Finish();
  }

 private:
  void VisitChildren(Datum container) {
    GuardStack();
    for (size_t at = 0; at < container.size(); ++at) {
      if (container.is(Type::kArray)) {
        Visit(std::to_string(at), container.items()[at]);
      } else {
        Visit(container.members()[at].name, container.members()[at].value);
      }
    }
  }

  void Visit(std::string_view name, Datum value) {
    const size_t parent_size = path_.size();
    path_.append(name);
    if (value.in(kArrays | kObjects) && (value.size() > 0 || !keeps_empty_)) {
      path_.push_back('.');
      VisitChildren(value);
    } else {
      leaves_.Add({context_.Copy(path_), value});
    }
    path_.resize(parent_size);
  }

  Context& context_;
  List<Member> leaves_;
  bool keeps_empty_;
  std::string path_;
};

constexpr Parameter kPaths{"paths", ExpectPath};

constexpr auto kObjectMethods = std::to_array<Builtin>({
    {"keys", kObjects, {}, KeysOrValues<true>},
    {"values", kObjects, {}, KeysOrValues<false>},
    {"map_each_key", kObjects, {Query("query")}, MapEachKey},
    {"merge", kObjects | kArrays, {AnyValue("with")}, Merge<Clash::kCollect>},
    {"assign", kObjects | kArrays, {AnyValue("with")}, Merge<Clash::kReplace>},
    {"squash", kArrays, {}, Squash},
    {"with", kObjects, {kPaths}, Pick<true>, Builtin::kVariadic},
    {"without", kObjects, {kPaths}, Pick<false>, Builtin::kVariadic},
    {"explode", kObjects | kArrays, {TextValue("path")}, Explode},
    {"collapse",
     kObjects | kArrays,
     {BoolValue("include_empty").Optional()},
     [](const Call& call) {
       return Collapser(call.context, call.flag(0, false)).Collapse(call.self);
     }},
});

}  // namespace

std::span<const Builtin> ObjectMethods() { return kObjectMethods; }

}  // namespace weir::bloblang
