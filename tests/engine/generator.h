#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>

#include "tests/engine/model.h"

namespace weir::test {

/// The same draws from a seed with any standard library.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  int Below(size_t bound) { return static_cast<int>(engine_() % bound); }
  bool OneIn(size_t times) { return Below(times) == 0; }
  template <class T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }

 private:
  std::mt19937_64 engine_;
};

/// How many seeds to try: `usual`, times WEIR_TEST_SEEDS if that is set.
int Seeds(int usual);

enum class Framing : uint8_t { kLines, kArray, kRecords, kDocuments, kCsv };

/// Events have a time `t`, keys `k` and `o.j`, a value `v`, and `m` and `s` for conditions.
struct Shape {
  Framing framing = Framing::kLines;
  int events = 0;
  int keys = 1;
  /// Times wander upwards from here, over about `seconds`.
  int64_t start = 0;
  int seconds = 600;
  /// The first and last events have the least and greatest time, and pass every condition.
  bool anchored = false;
};

/// Random events, some of them bad, in randomly chosen spellings.
Source GenerateSource(Random& random, const Shape& shape, const std::string& name);

/// Flags for random keys, conditions and aggregations. The last of these is `n=count()`.
std::string GenerateQuestion(Random& random);

/// A flag for each aggregation, on the fields of WideEvents().
std::string EveryAggregation();
/// NDJSON with a time `t` that rises by a second for every `per_second` events, a key `k`, a number
/// `n` whose sums are exact, and a value `v` of any kind.
std::string WideEvents(Random& random, int events, int keys, int per_second = 1);

}  // namespace weir::test
