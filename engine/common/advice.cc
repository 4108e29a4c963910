#include "engine/common/advice.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "aggregators/json_text.h"
#include "aggregators/utf8.h"

namespace weir {
namespace {

constexpr size_t kLongestCompared = 200;

// Edits between two names, where swapping neighbours is one edit.
size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> before(to.size() + 1);
  std::vector<size_t> previous(to.size() + 1);
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (size_t i = 1; i <= from.size(); ++i) {
    before.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      const size_t change = from[i - 1] == to[j - 1] ? 0 : 1;
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + change});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::string Folded(std::string_view name) {
  std::string folded(name.substr(0, kLongestCompared));
  absl::AsciiStrToLower(&folded);
  return folded;
}

}  // namespace

std::string DidYouMean(std::string_view typed, std::span<const std::string> known) {
  const std::string wanted = Folded(typed);
  const std::string* nearest = nullptr;
  size_t least = (wanted.size() + 1) / 3 + 1;
  for (const std::string& name : known) {
    const std::string folded = Folded(name);
    const size_t distance = folded.ends_with("." + wanted) ? 1 : EditDistance(wanted, folded);
    if (distance < least) {
      least = distance;
      nearest = &name;
    }
  }
  return nearest == nullptr ? "" : absl::StrCat("; did you mean ", Quoted(*nearest), "?");
}

std::string NotOneOf(std::string_view typed, std::span<const std::string> known) {
  return absl::StrCat(Quoted(typed), " is not one of ", absl::StrJoin(known, ", "),
                      DidYouMean(typed, known));
}

std::string PointAt(std::string_view source, size_t offset) {
  constexpr size_t kShownEachSide = 70;
  offset = std::min(offset, source.size());
  size_t begin = offset;
  while (begin > 0 && source[begin - 1] != '\n' &&
         (offset - begin < kShownEachSide || !StartsCharacter(source[begin]))) {
    --begin;
  }
  const std::string_view rest = source.substr(begin, source.find('\n', offset) - begin);
  std::string line(Utf8Prefix(rest, offset - begin + kShownEachSide));
  std::replace_if(
      line.begin(), line.end(), [](unsigned char byte) { return absl::ascii_iscntrl(byte); }, ' ');
  const std::string_view before = source.substr(begin, offset - begin);
  const auto column =
      static_cast<size_t>(std::count_if(before.begin(), before.end(), StartsCharacter));
  return absl::StrCat("\n  ", line, "\n  ", std::string(column, ' '), "^");
}

}  // namespace weir
