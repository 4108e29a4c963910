#include "tools/measure/event_generator.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"

namespace weir::measure {
namespace {

constexpr uint64_t kFirstMillisecond = 1'735'689'600'000;
constexpr size_t kWordStarts = 4096;
constexpr size_t kShortestWord = 4;
constexpr size_t kWordLengths = 32;

}  // namespace

EventGenerator::EventGenerator(const EventShape& shape)
    : shape_(shape), letters_(kWordStarts + kShortestWord + kWordLengths, ' ') {
  for (char& letter : letters_) letter = static_cast<char>('a' + random_() % 26);
}

// Inverts the distribution function of a continuous power law on [1, keys + 1), which needs no
// table however many keys there are.
uint64_t EventGenerator::NextKey() {
  if (shape_.skew == 0) return random_() % shape_.keys;
  const double unit = static_cast<double>(random_() >> 11) * 0x1p-53;
  const double end = static_cast<double>(shape_.keys) + 1;
  const double power = 1 - shape_.skew;
  const double rank = std::abs(power) < 1e-6
                          ? std::pow(end, unit)
                          : std::pow(1 + unit * (std::pow(end, power) - 1), 1 / power);
  return std::clamp<uint64_t>(static_cast<uint64_t>(rank), 1, shape_.keys) - 1;
}

void EventGenerator::AppendPadding(size_t bytes, std::string& out) {
  for (int member = 0; out.size() < bytes; ++member) {
    const uint64_t bits = random_();
    if (member % 3 == 1) {
      absl::StrAppend(&out, ",\"f", member, "\":", bits % 100'000);
    } else {
      const absl::string_view word(&letters_[bits % kWordStarts],
                                   kShortestWord + (bits >> 32) % kWordLengths);
      absl::StrAppend(&out, ",\"f", member, "\":\"", word, "\"");
    }
  }
}

void EventGenerator::AppendLine(std::string& out) {
  const size_t start = out.size();
  const uint64_t key = NextKey();
  const uint64_t cents = random_() % 10'000;
  absl::StrAppend(&out, "{\"time\":", kFirstMillisecond + events_++ / 10, ",\"key\":\"key-", key,
                  "\",\"value\":", cents / 100, ".", absl::Dec(cents % 100, absl::kZeroPad2));
  AppendPadding(start + std::max<size_t>(shape_.width, 2) - 2, out);
  out.append("}\n");
}

std::string EventGenerator::Lines(size_t bytes) {
  std::string lines;
  while (lines.size() < bytes) AppendLine(lines);
  return lines;
}

}  // namespace weir::measure
