#include "engine/bloblang/time_pieces.h"

#include <algorithm>
#include <array>
#include <span>

#include "engine/decode/json_scalars.h"

namespace weir::bloblang {
namespace {

using Part = TimePiece::Part;

struct TimeCode {
  std::string_view code;
  Part part;
  uint8_t width = 0;
  char pad = '\0';
  std::string_view text;
};

// Longer codes come before those that start them.
constexpr auto kGoCodes = std::to_array<TimeCode>({
    {"January", Part::kMonthName, 9},
    {"Jan", Part::kMonthName, 3},
    {"Monday", Part::kWeekdayName, 9},
    {"Mon", Part::kWeekdayName, 3},
    {"MST", Part::kZoneName},
    {"2006", Part::kYear, 4, '0'},
    {"002", Part::kYearDay, 3, '0'},
    {"__2", Part::kYearDay, 3, ' '},
    {"01", Part::kMonth, 2, '0'},
    {"02", Part::kDay, 2, '0'},
    {"03", Part::kHour12, 2, '0'},
    {"04", Part::kMinute, 2, '0'},
    {"05", Part::kSecond, 2, '0'},
    {"06", Part::kShortYear, 2, '0'},
    {"15", Part::kHour, 2, '0'},
    {"_2", Part::kDay, 2, ' '},
    {"1", Part::kMonth, 2},
    {"2", Part::kDay, 2},
    {"3", Part::kHour12, 2},
    {"4", Part::kMinute, 2},
    {"5", Part::kSecond, 2},
    {"PM", Part::kHalfDay},
    {"pm", Part::kHalfDay},
    {"-07:00:00", Part::kOffset},
    {"-070000", Part::kOffset},
    {"-07:00", Part::kOffset},
    {"-0700", Part::kOffset},
    {"-07", Part::kOffset},
    {"Z07:00:00", Part::kOffset},
    {"Z070000", Part::kOffset},
    {"Z07:00", Part::kOffset},
    {"Z0700", Part::kOffset},
    {"Z07", Part::kOffset},
});

constexpr auto kStrftimeCodes = std::to_array<TimeCode>({
    {"Y", Part::kYear, 4, '0'},
    {"y", Part::kShortYear, 2, '0'},
    {"C", Part::kCentury, 2, '0'},
    {"m", Part::kMonth, 2, '0'},
    {"d", Part::kDay, 2, '0'},
    {"e", Part::kDay, 2, ' '},
    {"j", Part::kYearDay, 3, '0'},
    {"H", Part::kHour, 2, '0'},
    {"k", Part::kHour, 2, ' '},
    {"I", Part::kHour12, 2, '0'},
    {"l", Part::kHour12, 2, ' '},
    {"M", Part::kMinute, 2, '0'},
    {"S", Part::kSecond, 2, '0'},
    {"s", Part::kUnixSeconds, 18},
    {"f", Part::kFraction, 6, '0'},
    {"w", Part::kWeekdayFromSunday, 1},
    {"u", Part::kWeekdayFromMonday, 1},
    {"U", Part::kWeekFromSunday, 2, '0'},
    {"W", Part::kWeekFromMonday, 2, '0'},
    {"V", Part::kIsoWeek, 2, '0'},
    {"G", Part::kIsoYear, 4, '0'},
    {"B", Part::kMonthName, 9},
    {"b", Part::kMonthName, 3},
    {"h", Part::kMonthName, 3},
    {"A", Part::kWeekdayName, 9},
    {"a", Part::kWeekdayName, 3},
    {"p", Part::kHalfDay, 0, '\0', "PM"},
    {"P", Part::kHalfDay, 0, '\0', "pm"},
    {"Z", Part::kZoneName},
    {"z", Part::kOffset, 0, '\0', "-0700"},
    {":z", Part::kOffset, 0, '\0', "-07:00"},
    {"%", Part::kLiteral, 0, '\0', "%"},
    {"n", Part::kLiteral, 0, '\0', "\n"},
    {"t", Part::kLiteral, 0, '\0', "\t"},
});

constexpr auto kShorthands = std::to_array<std::pair<char, std::string_view>>({
    {'F', "%Y-%m-%d"},
    {'T', "%H:%M:%S"},
    {'X', "%H:%M:%S"},
    {'R', "%H:%M"},
    {'D', "%m/%d/%y"},
    {'x', "%m/%d/%y"},
    {'r', "%I:%M:%S %p"},
    {'v', "%e-%b-%Y"},
    {'c', "%a %b %e %H:%M:%S %Y"},
});

const TimeCode* CodeAt(std::string_view text, std::span<const TimeCode> codes) {
  if (text.empty()) return nullptr;
  const auto found = std::ranges::find_if(codes, [&](const TimeCode& known) {
    return known.code[0] == text[0] && text.starts_with(known.code);
  });
  return found == codes.end() ? nullptr : &*found;
}

TimePiece TakeLiteral(std::string_view& text) {
  const TimePiece piece{.text = text.substr(0, 1)};
  text.remove_prefix(1);
  return piece;
}

TimePiece TakeGoPiece(std::string_view& text) {
  if (text.size() > 1 && (text[0] == '.' || text[0] == ',') && (text[1] == '0' || text[1] == '9')) {
    const size_t end = std::min(text.find_first_not_of(text[1], 1), text.size());
    if (end == text.size() || !IsDigit(text[end])) {
      const TimePiece piece{Part::kFraction, static_cast<uint8_t>(std::min<size_t>(end - 1, 9)),
                            text[1] == '0' ? '0' : '\0', text.substr(0, 1)};
      text.remove_prefix(end);
      return piece;
    }
  }
  const TimeCode* const code = CodeAt(text, kGoCodes);
  if (code == nullptr || text.starts_with("_2006")) return TakeLiteral(text);
  // `Jan` is only text in `Janet`.
  const bool is_short_name = code->code == "Jan" || code->code == "Mon";
  if (is_short_name && text.size() > 3 && text[3] >= 'a' && text[3] <= 'z')
    return TakeLiteral(text);
  text.remove_prefix(code->code.size());
  return {code->part, code->width, code->pad, code->code};
}

void CutStrftime(std::string_view text, TimePieces& pieces) {
  while (!text.empty()) {
    if (text[0] != '%' || text.size() == 1) {
      pieces.push_back(TakeLiteral(text));
      continue;
    }
    const size_t flag = std::string_view("-_0").find(text[1]);
    const size_t code_start = flag == std::string_view::npos ? 1 : 2;
    const auto* const shorthand =
        std::ranges::find(kShorthands, text[1], &std::pair<char, std::string_view>::first);
    if (shorthand != kShorthands.end()) {
      CutStrftime(shorthand->second, pieces);
      text.remove_prefix(2);
    } else if (const TimeCode* const code = CodeAt(text.substr(code_start), kStrftimeCodes)) {
      const char pad = code_start == 1 ? code->pad : std::array{'\0', ' ', '0'}[flag];
      pieces.push_back({code->part, code->width, pad, code->text});
      text.remove_prefix(code_start + code->code.size());
    } else {
      pieces.push_back(TakeLiteral(text));
    }
  }
}

}  // namespace

TimePieces CutLayout(std::string_view text, TimeNotation notation) {
  TimePieces pieces;
  if (notation == TimeNotation::kStrftime) {
    CutStrftime(text, pieces);
  } else {
    while (!text.empty()) pieces.push_back(TakeGoPiece(text));
  }
  return pieces;
}

}  // namespace weir::bloblang
