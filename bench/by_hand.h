#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

// What an embedder would write without weir: each thread parses with simdjson's DOM, and updates
// one shared tbb::concurrent_hash_map. It is written with care: parsers and key buffers are reused,
// so that only a new group allocates.

namespace weir::bench {

inline constexpr int64_t kWindowMilliseconds = 60'000;

/// An event that the host has parsed already.
struct ParsedEvent {
  int64_t time = 0;
  std::string_view key;
  double value = 0;
};

/// All rows of a run, added up so that two runs can be compared.
struct RowTotals {
  int64_t rows = 0;
  int64_t events = 0;
  double sum = 0;
  double maxima = 0;

  void AddRow(int64_t row_events, double row_sum, double row_max) {
    ++rows;
    events += row_events;
    sum += row_sum;
    maxima += row_max;
  }
};

/// The count, sum and maximum of `value` for each `key` and window of `time`. Safe from any thread.
/// Text is followed by simdjson's padding, so it is never copied.
class ByHand {
 public:
  ByHand();
  ~ByHand();

  /// Whole lines.
  void AddChunk(std::string_view lines);
  void AddEvent(std::string_view json);
  void AddParsed(const ParsedEvent& event);

  RowTotals Finish() const;

 private:
  struct Groups;

  std::unique_ptr<Groups> groups_;
};

}  // namespace weir::bench
