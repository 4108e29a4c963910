#pragma once

#include <span>
#include <string_view>

#include "engine/bloblang/context.h"
#include "engine/bloblang/datum.h"
#include "engine/decode/field_path.h"

// Reading and changing what is inside a value.

namespace weir::bloblang {

using Segments = std::span<const FieldPath::Segment>;

/// What is at `path`, or Nothing. Neighbours that are not quoted may name one member together.
Datum Lookup(Datum value, Segments path);

/// A path that was given as a string: cut at dots, with `~1` for a dot and `~0` for a tilde.
FieldPath SplitPath(std::string_view text, Dialect dialect);
bool HasWildcard(const FieldPath& path);

/// Lookup() of a path given as a string, in which `*` maps over an array.
Datum LookupText(Context& context, Datum value, std::string_view path);

/// `target` with `value` at `path`, or without what is there if `value` is Deleted; or a failure.
/// An exclusive `target` is changed in place. The result refers to the names in `path`.
Datum Assign(Context& context, Datum target, Segments path, Datum value);

/// The same for one member of an object.
Datum AssignMember(Context& context, Datum object, std::string_view name, Datum value);

/// The same for several, which are sorted and distinct. One that is Nothing changes nothing.
Datum AssignMembers(Context& context, Datum object, std::span<const Member> changes);

}  // namespace weir::bloblang
