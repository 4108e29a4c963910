#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "engine/bloblang/context.h"
#include "engine/bloblang/datum.h"
#include "engine/bloblang/operators.h"
#include "engine/decode/field_path.h"

// The tree that the parser builds, which is also what runs. Its Program owns every node.

namespace weir::bloblang {

struct Node {
  Node() = default;
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  virtual ~Node() = default;

  /// A statement gives Nothing, or a failure. Throws LimitReached.
  Datum Evaluate(Context& context) const;

 protected:
  /// The leaves, which are most of the nodes, and which Evaluate() reads without a call.
  enum class Leaf : uint8_t { kNone, kLiteral, kField };

  explicit Node(Leaf leaf) : leaf_(leaf) {}

 private:
  virtual Datum Compute(Context& context) const = 0;

  Leaf leaf_ = Leaf::kNone;
};

template <class Wanted>
const Wanted* As(const Node* node) {
  return dynamic_cast<const Wanted*>(node);
}

struct Literal final : Node {
  Literal() : Node(Leaf::kLiteral) {}
  Datum Compute(Context& /*context*/) const override { return value; }

  Datum value;
};

/// A path into the message. It is read from a column where a decoder has made one.
struct Field final : Node {
  enum class Reading : uint8_t {
    /// `this.a.b`
    kValue,
    /// `this.exists("a.b")`
    kPresence,
    /// `json("a.b")`, which follows `from` and forgets how a number was spelled.
    kJsonFunction,
  };
  static constexpr size_t kNoColumn = SIZE_MAX;

  Field() : Node(Leaf::kField) {}
  Datum Compute(Context& context) const override;

  FieldPath path;
  size_t column = kNoColumn;
  Reading reading = Reading::kValue;
};

inline Datum Node::Evaluate(Context& context) const {
  if (leaf_ == Leaf::kNone) return Compute(context);
  if (leaf_ == Leaf::kLiteral) return static_cast<const Literal*>(this)->value;
  const auto& field = *static_cast<const Field*>(this);
  if (field.reading == Field::Reading::kValue && field.column != Field::kNoColumn) {
    if (const Value* const cell = context.message->cell(field.column)) {
      if (cell->kind() == Kind::kString) return Datum::String(cell->text());
      if (cell->kind() == Kind::kNumberText && !context.safe())
        return Datum::Text(Type::kNumberText, cell->text());
    }
  }
  return field.Compute(context);
}

/// A path into any other value.
struct Descent final : Node {
  Datum Compute(Context& context) const override;

  const Node* parent = nullptr;
  FieldPath path;
};

/// A variable, a parameter, or a `this` that is not the message.
struct Slot final : Node {
  Datum Compute(Context& context) const override;

  size_t index = 0;
  /// Of a variable, which may turn out to be undefined.
  std::string variable;
};

struct Root final : Node {
  Datum Compute(Context& context) const override;
};

/// `@`: all the metadata being built.
struct Metadata final : Node {
  Datum Compute(Context& context) const override { return context.metadata; }
};

/// Evaluates `body` with `value` in a slot.
struct Binding final : Node {
  Datum Compute(Context& context) const override;

  const Node* value = nullptr;
  size_t slot = 0;
  const Node* body = nullptr;
};

struct Not final : Node {
  Datum Compute(Context& context) const override {
    return Negate(context, operand->Evaluate(context));
  }

  const Node* operand = nullptr;
};

/// Operators of one precedence, from left to right.
struct Chain final : Node {
  struct Link {
    Operator op;
    const Node* operand;
  };

  Datum Compute(Context& context) const override;

  const Node* first = nullptr;
  std::vector<Link> links;
};

struct ArrayLiteral final : Node {
  Datum Compute(Context& context) const override;

  std::vector<const Node*> items;
};

struct ObjectLiteral final : Node {
  Datum Compute(Context& context) const override;

  /// Each name and its value.
  std::vector<std::pair<const Node*, const Node*>> members;
  /// The names are literals, distinct and sorted.
  bool is_in_order = false;
};

/// An `if`, as an expression or as a statement.
struct Conditional final : Node {
  struct Branch {
    /// Null for `else`.
    const Node* condition;
    const Node* body;
  };

  Datum Compute(Context& context) const override;

  std::vector<Branch> branches;
  /// As an expression, it takes null for false.
  bool accepts_null = true;
};

struct Match final : Node {
  struct Case {
    /// Null for `_`.
    const Node* pattern;
    /// The pattern is a literal, to be compared with the subject.
    bool compares;
    const Node* result;
  };

  Datum Compute(Context& context) const override;

  /// Only needed if a case compares.
  const Node* subject = nullptr;
  std::vector<Case> cases;
};

/// Statements in order, each with its line.
struct Block final : Node {
  Datum Compute(Context& context) const override;

  std::vector<std::pair<const Node*, size_t>> statements;
};

struct Assignment final : Node {
  enum class Target : uint8_t { kRoot, kVariable, kMetadata };

  Datum Compute(Context& context) const override;

  Target target = Target::kRoot;
  /// Within the root or the metadata.
  FieldPath path;
  size_t slot = 0;
  const Node* value = nullptr;
  bool reads_root = false;
};

/// Neighbouring statements `root.name = value`, with distinct names, whose values do not read the
/// root. It gives what they would, but makes the object once.
struct MemberRun final : Node {
  struct Step {
    const Assignment* assignment;
    size_t line;
    /// Of its name, among `names`.
    size_t rank;
  };

  Datum Compute(Context& context) const override;

  std::vector<Step> steps;
  /// Sorted.
  std::vector<std::string_view> names;
};

/// A mapping, a map or an expression, with the number of slots that it uses.
struct Routine {
  const Node* body = nullptr;
  size_t slots = 0;

  /// Evaluates the body in slots of its own, the first of which holds `argument`.
  Datum Run(Context& context, Datum argument = Datum::Nothing()) const;
};

}  // namespace weir::bloblang
