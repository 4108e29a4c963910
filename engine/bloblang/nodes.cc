#include "engine/bloblang/nodes.h"

#include "absl/container/inlined_vector.h"
#include "engine/bloblang/json.h"
#include "engine/bloblang/paths.h"

namespace weir::bloblang {
namespace {

// A loop may read one container many times.
Datum ParsedCell(const Value& cell, size_t column, Context& context) {
  if (context.parsed_cells.size() <= column) context.parsed_cells.resize(column + 1);
  auto& [text, value] = context.parsed_cells[column];
  if (text != cell.text().data()) {
    value = FromCell(cell, *context.lasting_arena);
    text = cell.text().data();
  }
  return value;
}

// Nothing if the field is missing.
Datum ReadField(const Field& field, Message& message, Context& context) {
  const Value* const cell = field.column == Field::kNoColumn ? nullptr : message.cell(field.column);
  if (cell != nullptr) {
    if (cell->is_missing()) return Datum::Nothing();
    if (field.reading == Field::Reading::kPresence) return Datum::Null();
    if (context.safe() && cell->kind() == Kind::kNumberText) {
      return FromCell(JsonNumber(cell->text(), *context.arena), *context.arena);
    }
    if (cell->kind() != Kind::kJson) return FromCell(*cell, *context.arena);
    // Every message of a batch may look at another, which is better parsed once and for all.
    if (context.safe() || (&message == context.message && !message.is_parsed()))
      return ParsedCell(*cell, field.column, context);
  }
  WEIR_EVALUATE(document, message.Document(*context.lasting_arena));
  return Lookup(document, field.path.segments);
}

Datum AssignRoot(Context& context, Segments path, Datum value) {
  if (path.empty()) {
    context.root = value.Shared();
    context.edits_document = false;
    return Datum::Nothing();
  }
  const Datum target = context.root.in(kAbsent) ? Datum::EmptyObject() : context.root;
  WEIR_EVALUATE(changed, Assign(context, target, path, value));
  context.root = changed;
  if (context.edits_document && context.map_depth == 0) {
    context.message->SetDocument(context.root = changed.Shared());
  }
  return Datum::Nothing();
}

Datum AssignMetadata(Context& context, Segments path, Datum value) {
  if (!path.empty()) {
    context.metadata = AssignMember(context, context.metadata, path[0].name, value).Shared();
  } else if (value.in(kObjects | TypesOf(Type::kDeleted))) {
    context.metadata = value.is(Type::kObject) ? value.Shared() : Datum::EmptyObject();
  } else {
    return context.WrongType(value, kObjects);
  }
  if (context.edits_metadata) context.message->metadata = context.metadata;
  return Datum::Nothing();
}

// The innermost statement of the mapping itself is the one to blame.
Datum BlameLine(Context& context, size_t line, Datum failure) {
  if (context.map_depth == 0 && context.failed_line == 0) context.failed_line = line;
  return failure;
}

}  // namespace

Datum Field::Compute(Context& context) const {
  if (reading == Reading::kJsonFunction) {
    return Calculable(OrNull(ReadField(*this, *context.focus, context)));
  }
  WEIR_EVALUATE(found, ReadField(*this, *context.message, context));
  return reading == Reading::kValue ? OrNull(found) : Datum::Bool(!found.is(Type::kNothing));
}

Datum Descent::Compute(Context& context) const {
  WEIR_EVALUATE(value, parent->Evaluate(context));
  return OrNull(Lookup(value, path.segments));
}

Datum Slot::Compute(Context& context) const {
  const Datum value = context.slots[index];
  if (value.in(kAbsent) && !variable.empty()) [[unlikely]] {
    return context.Fail("variable '", variable, "' undefined");
  }
  return value;
}

Datum Root::Compute(Context& context) const { return context.root = context.root.Shared(); }

Datum Binding::Compute(Context& context) const {
  WEIR_EVALUATE(bound, Settled(value->Evaluate(context)));
  context.slots[slot] = bound;
  return body->Evaluate(context);
}

Datum Chain::Compute(Context& context) const {
  Datum result = first->Evaluate(context);
  for (const auto& [op, operand] : links) {
    if (op == Operator::kCoalesce) {
      if (IsVacant(result)) result = operand->Evaluate(context);
    } else if (op >= Operator::kAnd) {
      result = Truth(context, result);
      if (!result.failed() && result.as_bool() == (op == Operator::kAnd)) {
        result = Truth(context, operand->Evaluate(context));
      }
    } else if (!result.is(Type::kError)) {
      result = Apply(context, op, result, operand->Evaluate(context));
    }
  }
  return result;
}

Datum ArrayLiteral::Compute(Context& context) const {
  List<Datum> list(context, items.size());
  for (const Node* const node : items) {
    WEIR_EVALUATE(item, Settled(node->Evaluate(context)));
    if (!item.in(kAbsent)) list.Add(item);
  }
  return list.Finish();
}

Datum ObjectLiteral::Compute(Context& context) const {
  List<Member> list(context, members.size());
  for (const auto& [name_node, value_node] : members) {
    const Datum name = name_node->Evaluate(context);
    if (!name.in(kTexts)) return context.WrongType(name, kTexts);
    WEIR_EVALUATE(value, Settled(value_node->Evaluate(context)));
    if (!value.in(kAbsent)) list.Add({name.text(), value});
  }
  return is_in_order ? Datum::Object(list.entries().data(), list.size()) : list.Finish();
}

Datum Conditional::Compute(Context& context) const {
  for (const auto& [condition, body] : branches) {
    if (condition == nullptr) return body->Evaluate(context);
    const Datum holds = Settled(condition->Evaluate(context));
    if (holds.is_true()) return body->Evaluate(context);
    if (!holds.is(Type::kBool) && !(accepts_null && holds.is(Type::kNull))) {
      return context.WrongType(holds, kBools);
    }
  }
  return Datum::Nothing();
}

Datum Match::Compute(Context& context) const {
  WEIR_EVALUATE(compared, subject == nullptr ? Datum::Null() : subject->Evaluate(context));
  for (const auto& [pattern, compares, result] : cases) {
    if (pattern == nullptr) return result->Evaluate(context);
    WEIR_EVALUATE(value, Settled(pattern->Evaluate(context)));
    if (compares ? Equivalent(context, compared, value) : value.is_true()) {
      return result->Evaluate(context);
    }
  }
  return Datum::Nothing();
}

Datum Block::Compute(Context& context) const {
  for (const auto& [statement, line] : statements) {
    const Datum outcome = statement->Evaluate(context);
    if (outcome.failed()) return BlameLine(context, line, outcome);
  }
  return Datum::Nothing();
}

Datum Assignment::Compute(Context& context) const {
  WEIR_EVALUATE(assigned, value->Evaluate(context));
  if (assigned.is(Type::kNothing)) return assigned;
  if (target == Target::kRoot) return AssignRoot(context, path.segments, assigned);
  if (target == Target::kMetadata) return AssignMetadata(context, path.segments, assigned);
  context.slots[slot] = assigned;
  return Datum::Nothing();
}

Datum MemberRun::Compute(Context& context) const {
  // Each statement of a mutation sees what the last one did.
  if (context.edits_document || !context.root.in(kAbsent | kObjects)) {
    for (const Step& step : steps) {
      const Datum outcome = step.assignment->Evaluate(context);
      if (outcome.failed()) return BlameLine(context, step.line, outcome);
    }
    return Datum::Nothing();
  }
  const std::span<Member> changes = context.Allocate<Member>(steps.size());
  Types types = 0;
  for (const auto& [assignment, line, rank] : steps) {
    const Datum value = assignment->value->Evaluate(context);
    if (value.failed()) return BlameLine(context, line, value);
    changes[rank] = {names[rank], value.Shared()};
    types |= TypesOf(value.type());
  }
  if (context.root.is(Type::kObject)) {
    context.root = AssignMembers(context, context.root, changes);
  } else if ((types & kAbsent) == 0) {
    context.root = Datum::Object(changes.data(), changes.size());
  } else if (types != TypesOf(Type::kNothing)) {
    context.root = AssignMembers(context, Datum::EmptyObject(), changes);
  }
  return Datum::Nothing();
}

Datum Routine::Run(Context& context, Datum argument) const {
  if (slots == 0) return body->Evaluate(context);
  absl::InlinedVector<Datum, 6> own(slots, Datum::Nothing());
  own[0] = argument;
  Datum* const outer = std::exchange(context.slots, own.data());
  const Datum result = body->Evaluate(context);
  context.slots = outer;
  return result;
}

}  // namespace weir::bloblang
