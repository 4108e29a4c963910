#pragma once

#include <benchmark/benchmark.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace weir::bench {

/// A benchmark that fails has no figure to give, so it ends the program.
inline void Check(const absl::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::abort();
}

template <class T>
T Checked(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

/// Reports rates, given what one iteration handles.
inline void ReportRates(benchmark::State& state, uint64_t items, uint64_t bytes = 0) {
  state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(items));
  if (bytes > 0) state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(bytes));
}

}  // namespace weir::bench
