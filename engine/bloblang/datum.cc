#include "engine/bloblang/datum.h"

#include <pthread.h>

#include <algorithm>

namespace weir::bloblang {
namespace {

constexpr size_t kFewMembers = 24;

void SortStably(std::span<Member> members) {
  const auto before = [](const Member& left, const Member& right) {
    return NameBefore(left.name, right.name);
  };
  if (members.size() > kFewMembers) return std::stable_sort(members.begin(), members.end(), before);
  for (size_t next = 1; next < members.size(); ++next) {
    const Member moving = members[next];
    size_t at = next;
    for (; at > 0 && before(moving, members[at - 1]); --at) members[at] = members[at - 1];
    members[at] = moving;
  }
}

uintptr_t StackBottom() {
  pthread_attr_t attributes;
  void* bottom = nullptr;
  size_t size = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
  }
  return reinterpret_cast<uintptr_t>(bottom);
}

}  // namespace

size_t MemberPosition(std::span<const Member> members, std::string_view name) {
  const auto found =
      std::partition_point(members.begin(), members.end(),
                           [&](const Member& member) { return NameBefore(member.name, name); });
  return static_cast<size_t>(found - members.begin());
}

const Datum* Datum::Find(std::string_view name) const {
  std::span<const Member> candidates = members();
  if (candidates.size() > kFewMembers) {
    candidates = candidates.subspan(MemberPosition(candidates, name));
    candidates = candidates.first(std::min<size_t>(candidates.size(), 1));
  }
  for (const Member& member : candidates) {
    if (member.name == name) return &member.value;
  }
  return nullptr;
}

Datum MakeObject(std::span<Member> members) {
  SortStably(members);
  size_t kept = 0;
  for (size_t at = 0; at < members.size(); ++at) {
    if (at + 1 < members.size() && members[at].name == members[at + 1].name) continue;
    members[kept++] = members[at];
  }
  return Datum::Object(members.data(), kept);
}

std::string_view TypeName(Type type) {
  static constexpr std::array<std::string_view, 15> kNames{
      "null",  "bool",   "number", "number",  "number", "string", "bytes", "timestamp",
      "array", "object", "delete", "nothing", "error",  "null",   "null"};
  return kNames[static_cast<size_t>(type)];
}

Datum DeepCopy(Datum value, Arena& arena) {
  if (value.is(Type::kArray)) {
    GuardStack();
    auto* const items = arena.Allocate<Datum>(value.size());
    for (size_t at = 0; at < value.size(); ++at) items[at] = DeepCopy(value.items()[at], arena);
    return Datum::Array({items, value.size()});
  }
  if (value.is(Type::kObject)) {
    GuardStack();
    auto* const members = arena.Allocate<Member>(value.size());
    for (size_t at = 0; at < value.size(); ++at) {
      const Member& member = value.members()[at];
      members[at] = {arena.Copy(member.name), DeepCopy(member.value, arena)};
    }
    return Datum::Object(members, value.size());
  }
  if (value.is(Type::kTimestamp)) {
    auto* const time = arena.Allocate<Timestamp>(1);
    *time = value.time();
    return Datum::Time(time);
  }
  const bool has_text = value.in(kTexts | TypesOf(Type::kNumberText)) || value.failed();
  return has_text ? Datum::Text(value.type(), CopyText(value.text(), arena)) : value;
}

void GuardStack() {
  // Enough for the deepest expression between two checks.
  constexpr uintptr_t kReserveBytes = uintptr_t{256} << 10;
  thread_local const uintptr_t bottom = StackBottom();
  if (reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - bottom < kReserveBytes) {
    throw LimitReached{"values or maps are nested too deeply"};
  }
}

}  // namespace weir::bloblang
