#include "engine/bloblang/paths.h"

#include <algorithm>
#include <bit>
#include <string>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "aggregators/json_text.h"
#include "engine/common/text.h"

namespace weir::bloblang {
namespace {

Datum Child(Datum value, const FieldPath::Segment& segment) {
  if (value.is(Type::kObject)) {
    const Datum* const member = value.Find(segment.name);
    return member == nullptr ? Datum::Nothing() : *member;
  }
  const std::optional<size_t> index = value.is(Type::kArray) ? segment.index() : std::nullopt;
  return index && *index < value.size() ? value.items()[*index] : Datum::Nothing();
}

// Looks under the members whose names hold dots, the longest name first.
Datum LookupDotted(Datum object, Segments path) {
  std::string name = path[0].name;
  size_t count = 1;
  for (; count < path.size() && !path[count].quoted; ++count)
    name.append(".").append(path[count].name);
  for (; count > 1; name.resize(name.size() - path[--count].name.size() - 1)) {
    const Datum* const member = object.Find(name);
    if (member == nullptr) continue;
    const Datum found = Lookup(*member, path.subspan(count));
    if (!found.is(Type::kNothing)) return found;
  }
  return Datum::Nothing();
}

Datum LookupEach(Context& context, Datum value, Segments path) {
  const auto star = std::ranges::find(path, "*", &FieldPath::Segment::name);
  value = Lookup(value, {path.begin(), star});
  if (star == path.end()) return value;
  GuardStack();
  const Segments rest(star + 1, path.end());
  if (!value.is(Type::kArray)) return LookupEach(context, Child(value, *star), rest);
  List<Datum> found(context, value.size());
  for (const Datum item : value.items()) {
    const Datum each = LookupEach(context, item, rest);
    if (!each.is(Type::kNothing)) found.Add(each);
  }
  return found.size() == 0 ? Datum::Nothing() : found.Finish();
}

Datum& ValueOf(Datum& item) { return item; }
Datum& ValueOf(Member& member) { return member.value; }

// An exclusive container has at least this much room.
size_t Room(size_t size) { return std::bit_ceil(std::max<size_t>(size, 4)); }

// The entries where they may be changed, with room for `size` of them.
template <class Entry>
Entry* Editable(Context& context, std::span<const Entry> entries, bool exclusive, size_t size) {
  if (exclusive && size <= Room(entries.size())) return const_cast<Entry*>(entries.data());
  Entry* const copy = context.Allocate<Entry>(Room(std::max(size, entries.size()))).data();
  for (size_t at = 0; at < entries.size(); ++at) {
    copy[at] = entries[at];
    if (!exclusive) ValueOf(copy[at]) = ValueOf(copy[at]).Shared();
  }
  return copy;
}

// A child is exclusive only if its parent is.
Datum Inherited(Datum parent, Datum child) { return parent.exclusive() ? child : child.Shared(); }

Datum PutMember(Context& context, Datum object, std::string_view name, Datum value) {
  const std::span<const Member> old = object.members();
  const size_t at = MemberPosition(old, name);
  const bool present = at < old.size() && old[at].name == name;
  if (value.is(Type::kDeleted) && !present) return object;
  size_t size = old.size() + (present ? 0 : 1);
  Member* const members = Editable(context, old, object.exclusive(), size);
  if (value.is(Type::kDeleted)) {
    std::copy(members + at + 1, members + size--, members + at);
  } else {
    if (!present) std::copy_backward(members + at, members + old.size(), members + size);
    members[at] = {name, value};
  }
  return Datum::Object(members, size).Exclusive();
}

Datum AssignItem(Context& context, Datum array, Segments path, Datum value) {
  const bool removes = value.is(Type::kDeleted);
  const bool appends = path[0].name == "-" && !removes;
  const size_t at = appends ? array.size() : path[0].index().value_or(array.size());
  if (at >= array.size() && !appends) {
    if (removes) return array;
    return context.Fail("the array has no index ", Quoted(path[0].name));
  }
  const Datum old = appends ? Datum::Null() : Inherited(array, array.items()[at]);
  WEIR_EVALUATE(item, Assign(context, old, path.subspan(1), value));
  size_t size = array.size() + (appends ? 1 : 0);
  Datum* const items = Editable(context, array.items(), array.exclusive(), size);
  if (item.is(Type::kDeleted)) {
    std::copy(items + at + 1, items + size--, items + at);
  } else {
    items[at] = item;
  }
  return Datum::Array({items, size}).Exclusive();
}

}  // namespace

Datum Lookup(Datum value, Segments path) {
  for (; !path.empty(); path = path.subspan(1)) {
    if (path.size() > 1 && !path[0].quoted && value.is(Type::kObject)) {
      if (const Datum found = LookupDotted(value, path); !found.is(Type::kNothing)) return found;
    }
    value = Child(value, path[0]);
  }
  return value;
}

FieldPath SplitPath(std::string_view text, Dialect dialect) {
  FieldPath path;
  if (text.empty()) return path;
  if (dialect == Dialect::kGroupSpec && text.find('~') == std::string_view::npos) {
    if (absl::StatusOr<FieldPath> parsed = FieldPath::Parse(text); parsed.ok())
      return *std::move(parsed);
  }
  for (const absl::string_view piece : absl::StrSplit(Absl(text), '.')) {
    const bool escaped = piece.find('~') != absl::string_view::npos;
    path.segments.push_back(
        {escaped ? absl::StrReplaceAll(piece, {{"~1", "."}, {"~0", "~"}}) : std::string(piece),
         true});
  }
  return path;
}

bool HasWildcard(const FieldPath& path) {
  return std::ranges::find(path.segments, "*", &FieldPath::Segment::name) != path.segments.end();
}

Datum LookupText(Context& context, Datum value, std::string_view path) {
  if (value.is(Type::kObject) && !path.empty() && path.find_first_of(".~\"") == std::string::npos) {
    const Datum* const member = value.Find(path);
    return member == nullptr ? Datum::Nothing() : *member;
  }
  return LookupEach(context, value, SplitPath(path, context.dialect).segments);
}

Datum Assign(Context& context, Datum target, Segments path, Datum value) {
  if (path.empty()) return value.Shared();
  if (path.size() > 16) GuardStack();
  if (target.is(Type::kArray)) return AssignItem(context, target, path, value);
  const bool removes = value.is(Type::kDeleted);
  if (!target.is(Type::kObject)) {
    if (removes) return target;
    if (!target.is(Type::kNull)) {
      return context.Fail("cannot set ", Quoted(path[0].name), " in a ", TypeName(target.type()));
    }
    target = Datum::EmptyObject();
  }
  if (path.size() == 1) return AssignMember(context, target, path[0].name, value);
  const Datum* const old = target.Find(path[0].name);
  if (old == nullptr && removes) return target;
  const Datum parent = old == nullptr ? Datum::Null() : Inherited(target, *old);
  WEIR_EVALUATE(member, Assign(context, parent, path.subspan(1), value));
  return PutMember(context, target, path[0].name, member);
}

Datum AssignMember(Context& context, Datum object, std::string_view name, Datum value) {
  return PutMember(context, object, name, value.Shared());
}

Datum AssignMembers(Context& context, Datum object, std::span<const Member> changes) {
  std::span<const Member> rest = object.members();
  Member* const members = context.Allocate<Member>(rest.size() + changes.size()).data();
  Member* end = members;
  for (const Member& change : changes) {
    if (change.value.is(Type::kNothing)) continue;
    for (; !rest.empty() && NameBefore(rest[0].name, change.name); rest = rest.subspan(1))
      *end++ = rest[0];
    if (!rest.empty() && rest[0].name == change.name) rest = rest.subspan(1);
    if (!change.value.is(Type::kDeleted)) *end++ = change;
  }
  end = std::copy(rest.begin(), rest.end(), end);
  return Datum::Object(members, static_cast<size_t>(end - members));
}

}  // namespace weir::bloblang
