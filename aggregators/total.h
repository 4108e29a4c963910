#pragma once

#include <bit>
#include <cstdint>

#include "weir/arena.h"
#include "weir/saved_state.h"
#include "weir/value.h"

namespace weir {

/// A sum of numbers. Whole ones are added exactly at any size; the others with a compensation for
/// rounding. Zero bytes are an empty sum.
class Total {
 public:
  bool empty() const { return wide_ == 0; }

  /// Skips null.
  void Add(const Value& number, Arena& arena) {
    if (number.kind() == Kind::kDouble) {
      AddFraction(number.as_double());
    } else if (number.kind() == Kind::kInt) {
      AddWhole(number.as_int(), arena);
    } else if (number.is_null()) {
      return;
    } else {
      AddText(number, arena);
    }
    wide_ |= kNotEmpty;
  }

  void Add(const Total& other, Arena& arena);

  /// Null if it is empty.
  Value Result(Arena& scratch) const;

  void Save(StateWriter& out) const;
  /// Adds a saved total.
  void Load(StateReader& in, Arena& arena);

 private:
  struct Wide;
  static constexpr uintptr_t kNotEmpty = 1;

  // Knuth's two-sum, which has no branch.
  void AddFraction(double term) {
    const double sum = fractions_ + term;
    const double part = sum - fractions_;
    error_ += (fractions_ - (sum - part)) + (term - part);
    fractions_ = sum;
  }

  void AddWhole(int64_t term, Arena& arena) {
    int64_t sum = 0;
    if (__builtin_add_overflow(whole_, term, &sum)) [[unlikely]] {
      Carry(arena);
      sum = term;
    }
    whole_ = sum;
  }

  void Carry(Arena& arena);
  void AddText(const Value& number, Arena& arena);
  Wide* wide() const { return std::bit_cast<Wide*>(wide_ & ~kNotEmpty); }
  Wide& MakeWide(Arena& arena);

  int64_t whole_ = 0;
  double fractions_ = 0;
  double error_ = 0;
  uintptr_t wide_ = 0;  // what did not fit whole_, and kNotEmpty
};

}  // namespace weir
