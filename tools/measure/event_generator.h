#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>

namespace weir::measure {

struct EventShape {
  /// How many keys there are to draw from. At least 1.
  uint64_t keys = 1000;
  /// The exponent of the keys' power law: 0 is uniform, and 1 is like words or web pages.
  double skew = 0;
  /// Further members pad a line to at least this many bytes.
  size_t width = 200;
};

/// An endless stream of events that is the same on every run:
///
///     {"time":1735689600000,"key":"key-17","value":81.25,"f0":"kqhzvb","f1":4117}
///
/// `time` goes up by a millisecond every ten events, and `value` is between 0 and 100.
class EventGenerator {
 public:
  explicit EventGenerator(const EventShape& shape);

  /// Appends the next event, with its line end.
  void AppendLine(std::string& out);

  /// The next lines, up to the first that reaches `bytes`.
  std::string Lines(size_t bytes);

 private:
  uint64_t NextKey();
  void AppendPadding(size_t bytes, std::string& out);

  EventShape shape_;
  std::mt19937_64 random_;
  std::string letters_;
  uint64_t events_ = 0;
};

}  // namespace weir::measure
