#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/decode/time_reader.h"
#include "engine/group/batch.h"
#include "engine/group/plan.h"

namespace weir {

/// Takes a decoded batch up to the point of folding: reads times and numbers, computes fields, and
/// runs conditions and type checks. So an event is rejected, into the batch's faults, before any
/// state has changed. One for each worker.
class Selector {
 public:
  explicit Selector(const Plan& plan);

  /// `now` is the clock's time when the block came.
  void Run(Batch& batch, Millis now);

 private:
  void ApplyNulls();
  void ParseNumbers(size_t field);
  void ConvertText();
  void Compute(const std::vector<Computation>& computations);
  void ReadTimes(Millis now);
  void Filter();
  void TestConditions();
  void Coerce(const EventPlan::Coercion& coercion);
  void CheckOperand(size_t aggregation, size_t position);
  std::optional<std::string> Misfit(const Value& value, Operand type);
  void SummarizeTimes();

  void Reject(uint32_t row, Reason reason, std::string message);
  void RejectFailures();
  void DropRejected();

  const Plan& plan_;
  std::optional<TimeReader> time_reader_;

  // The call under way.
  Batch* batch_ = nullptr;
  Columns columns_;
  /// For each column: its kinds, and where its values are if that is in another column.
  std::vector<Kinds> kinds_;
  std::vector<const Value*> sources_;
  std::vector<uint8_t> rejected_;
  size_t rejected_count_ = 0;
  size_t dropped_count_ = 0;
  std::vector<uint32_t> passed_;
  RowFailures failures_;
  std::string spelled_;
};

}  // namespace weir
