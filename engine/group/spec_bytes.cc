#include "engine/group/spec_bytes.h"

#include <array>
#include <optional>
#include <type_traits>
#include <vector>

#include "absl/strings/ascii.h"
#include "weir/saved_state.h"

namespace weir {
namespace {

// Calls `visit` with the members of a part of a spec, in the order in which they are stored.
template <class Part, class Visit>
void WithMembers(Part& part, const Visit& visit) {
  using Type = std::remove_const_t<Part>;
  if constexpr (std::is_same_v<Type, Period>) {
    visit(part.count, part.unit);
  } else if constexpr (std::is_same_v<Type, AggregationSpec>) {
    visit(part.name, part.op, part.arguments, part.condition);
  } else if constexpr (std::is_same_v<Type, ComputedField>) {
    visit(part.name, part.expression);
  } else if constexpr (std::is_same_v<Type, SortKey>) {
    visit(part.field, part.descending);
  } else {
    visit(part.by, part.aggregations, part.where, part.let, part.nulls, part.text_as_numbers,
          part.every, part.slide, part.time, part.time_format, part.time_zone, part.fill, part.calc,
          part.having, part.sort, part.limit);
  }
}

template <class Part>
void PutPart(const Part& part, StateWriter& out) {
  if constexpr (std::is_same_v<Part, std::string>) {
    out.Text(part);
  } else if constexpr (std::is_scalar_v<Part>) {
    out.Count(static_cast<uint64_t>(part));
  } else if constexpr (requires { part.has_value(); }) {
    out.Count(part ? 1 : 0);
    if (part) PutPart(*part, out);
  } else if constexpr (requires { part.size(); }) {
    out.Count(part.size());
    for (const auto& element : part) PutPart(element, out);
  } else {
    WithMembers(part, [&](const auto&... members) { (PutPart(members, out), ...); });
  }
}

template <class Part>
void TakePart(Part& part, StateReader& in) {
  if constexpr (std::is_same_v<Part, std::string>) {
    part = in.Text();
  } else if constexpr (std::is_scalar_v<Part>) {
    part = static_cast<Part>(in.Count());
    if constexpr (std::is_same_v<Part, Period::Unit>) in.Check(part <= Period::Unit::kMonths);
  } else if constexpr (requires { part.has_value(); }) {
    if (in.Count() != 0) TakePart(part.emplace(typename Part::value_type()), in);
  } else if constexpr (requires { part.size(); }) {
    for (size_t left = in.Size(); left > 0 && in.ok(); --left) TakePart(part.emplace_back(), in);
  } else {
    WithMembers(part, [&](auto&... members) { (TakePart(members, in), ...); });
  }
}

template <class... Each>
std::string BytesOf(const Each&... parts) {
  StateWriter out;
  (PutPart(parts, out), ...);
  return std::string(out.view());
}

struct JobPart {
  std::string_view flag;
  std::string bytes;
};

auto JobParts(GroupSpec spec) {
  if (spec.aggregations.empty()) spec.aggregations.push_back({.op = "count"});
  for (AggregationSpec& aggregation : spec.aggregations) absl::AsciiStrToLower(&aggregation.op);
  return std::to_array<JobPart>({{"--by", BytesOf(spec.by, spec.text_as_numbers)},
                                 {"--agg", BytesOf(spec.aggregations)},
                                 {"--where", BytesOf(spec.where)},
                                 {"--let", BytesOf(spec.let)},
                                 {"--null", BytesOf(spec.nulls)},
                                 {"--every", BytesOf(spec.every)},
                                 {"--slide", BytesOf(spec.slide)},
                                 {"--time", BytesOf(spec.time)},
                                 {"--time-format", BytesOf(spec.time_format)},
                                 {"--tz", BytesOf(spec.time_zone)}});
}

}  // namespace

std::string SpecBytes(const GroupSpec& spec) { return BytesOf(spec); }

absl::StatusOr<GroupSpec> ReadSpecBytes(std::string_view bytes) {
  StateReader in(bytes);
  GroupSpec spec;
  TakePart(spec, in);
  if (!in.Check(in.rest().empty())) return absl::DataLossError("its spec is damaged");
  return spec;
}

std::string_view JobDifference(const GroupSpec& one, const GroupSpec& other) {
  const auto ours = JobParts(one);
  const auto theirs = JobParts(other);
  for (size_t part = 0; part < ours.size(); ++part) {
    if (ours[part].bytes != theirs[part].bytes) return ours[part].flag;
  }
  return {};
}

}  // namespace weir
