#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "weir/arena.h"
#include "weir/saved_state.h"
#include "weir/value.h"

namespace weir {

/// What an aggregation reads from one of its fields. An event that does not fit is rejected before
/// any state changes.
enum class Operand : uint8_t {
  kAny,
  /// As kAny, but users may leave the field out.
  kOptional,
  /// Null or a number. Text that spells a number arrives as one; "" and "-" arrive as null.
  kNumber,
  /// As kNumber, and other text arrives as it is.
  kOrdered,
};

inline constexpr size_t kMaxOperands = 2;

/// One event, as an aggregation sees it. The values' text lives only for the call.
struct Input {
  const Value& value;
  /// The second field, if the aggregation has one.
  const Value& second;
  Place place;
  /// Lives as long as the state.
  Arena& arena;
};

/// The events of one block that an aggregation applies to. Every array is indexed by row.
struct FoldBatch {
  std::span<const uint32_t> rows;
  /// A row's state starts `offset` bytes into its group.
  char* const* groups;
  size_t offset;
  Arena* const* arenas;
  std::array<const Value*, kMaxOperands> operands;
  /// The place of row 0.
  Place first_place;

  template <class State>
  State& state(uint32_t row) const {
    return *reinterpret_cast<State*>(groups[row] + offset);
  }
  Input input(uint32_t row) const {
    return {operands[0][row], operands[1][row], first_place + row, *arenas[row]};
  }
};

/// An aggregation as the engine calls it, from many threads at once. Write an op (see
/// AggregatorRegistry::Register) instead of deriving from this.
class Aggregator {
 public:
  virtual ~Aggregator() = default;
  virtual size_t state_bytes() const = 0;
  virtual void Fold(const FoldBatch& batch) const = 0;
  virtual void Merge(char* into, const char* from, Arena& arena) const = 0;
  virtual Value Finish(const char* state, Arena& scratch) const = 0;

  virtual bool can_save() const { return false; }
  virtual void Save(const char* /*state*/, StateWriter& /*out*/) const {}
  virtual void Load(char* /*into*/, StateReader& /*in*/, Arena& /*arena*/) const {}
};

/// Turns an op's logic for one event into a loop over a batch.
template <class Op>
class AggregatorFor final : public Aggregator {
  using State = typename Op::State;
  static_assert(std::is_trivially_copyable_v<State> && alignof(State) <= 8);
  static constexpr bool kCanSave = requires(const Op& op, const State& state, StateWriter& out) {
    op.Save(state, out);
  };

 public:
  explicit AggregatorFor(Op op) : op_(std::move(op)) {}

  size_t state_bytes() const override { return sizeof(State); }

  void Fold(const FoldBatch& shared) const override {
    const FoldBatch batch = shared;  // a copy that states cannot alias
    if constexpr (requires { op_.Fold(batch); }) {
      op_.Fold(batch);
    } else {
      for (const uint32_t row : batch.rows) op_.Add(batch.state<State>(row), batch.input(row));
    }
  }

  void Merge(char* into, const char* from, Arena& arena) const override {
    op_.Merge(*reinterpret_cast<State*>(into), *reinterpret_cast<const State*>(from), arena);
  }

  Value Finish(const char* state, Arena& scratch) const override {
    return op_.Finish(*reinterpret_cast<const State*>(state), scratch);
  }

  bool can_save() const override { return kCanSave; }

  void Save(const char* state, StateWriter& out) const override {
    if constexpr (kCanSave) op_.Save(*reinterpret_cast<const State*>(state), out);
  }

  void Load(char* into, StateReader& in, Arena& arena) const override {
    if constexpr (kCanSave) op_.Load(*reinterpret_cast<State*>(into), in, arena);
  }

 private:
  Op op_;
};

/// The aggregations that a spec may name. A value: copy it and add your own.
class AggregatorRegistry {
 public:
  struct Entry {
    std::string name;
    std::vector<Operand> operands;
    /// Takes the arguments that follow the fields.
    std::function<absl::StatusOr<std::unique_ptr<Aggregator>>(std::span<const std::string>)> make;
  };

  /// Holds weir's own aggregations.
  AggregatorRegistry();

  /// Adds an aggregation, or replaces the one of that name. `Op` has these members:
  ///
  ///     static constexpr std::array kOperands{Operand::kNumber};  // one for each field
  ///     struct State {...};  // trivially copyable; starts as zero bytes; grows into an Arena
  ///     void Add(State&, const Input&) const;  // sees its events in input order
  ///     void Merge(State& into, const State& from, Arena&) const;
  ///     Value Finish(const State&, Arena& scratch) const;
  ///
  /// Merge gets states in any order, and either may be empty: keep places if order matters. It
  /// changes nothing that `from` points to, but may point there too, since `from` outlives `into`
  /// and no Add follows. Finish may point into the state or `scratch`. A call that throws stops
  /// the engine.
  ///
  /// A job can spill, be checkpointed and write partials only if all its ops also have these:
  ///
  ///     void Save(const State&, StateWriter&) const;
  ///     void Load(State& into, StateReader&, Arena&) const;
  ///
  /// Load merges a saved state into one that only Load has changed, and copies the text it keeps.
  ///
  /// An op with arguments after its fields also has
  /// `static absl::StatusOr<Op> Make(std::span<const std::string>)`. An op that does better with a
  /// whole batch has `void Fold(const FoldBatch&) const` in place of Add.
  template <class Op>
  void Register(std::string name) {
    static_assert(Op::kOperands.size() <= kMaxOperands);
    Add({std::move(name), {Op::kOperands.begin(), Op::kOperands.end()}, &Make<Op>});
  }

  /// Ignores case. Null if there is none.
  const Entry* Find(std::string_view name) const;
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  template <class Op>
  static absl::StatusOr<std::unique_ptr<Aggregator>> Make(std::span<const std::string> arguments) {
    if constexpr (requires { Op::Make(arguments); }) {
      absl::StatusOr<Op> op = Op::Make(arguments);
      if (!op.ok()) return op.status();
      return std::make_unique<AggregatorFor<Op>>(*std::move(op));
    } else {
      if (!arguments.empty()) return absl::InvalidArgumentError("has too many arguments");
      return std::make_unique<AggregatorFor<Op>>(Op{});
    }
  }

  void Add(Entry entry);

  std::vector<Entry> entries_;
};

}  // namespace weir
