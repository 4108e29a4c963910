#include "engine/bloblang/time_layout.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "absl/strings/ascii.h"
#include "engine/bloblang/timestamp.h"
#include "engine/decode/json_scalars.h"

namespace weir::bloblang {
namespace {

using Part = TimePiece::Part;

constexpr std::array<std::string_view, 12> kMonthNames{
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December"};
constexpr std::array<std::string_view, 7> kWeekdayNames{
    "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};

int DaysSinceMonday(absl::CivilSecond civil) { return static_cast<int>(absl::GetWeekday(civil)); }

int64_t NumberOf(Part part, const Timestamp& time, absl::CivilSecond civil) {
  const auto thursday = [&] { return absl::CivilDay(civil) - DaysSinceMonday(civil) + 3; };
  switch (part) {
    case Part::kYear:
      return civil.year();
    case Part::kShortYear:
      return std::abs(civil.year() % 100);
    case Part::kCentury:
      return civil.year() / 100;
    case Part::kMonth:
      return civil.month();
    case Part::kDay:
      return civil.day();
    case Part::kYearDay:
      return absl::GetYearDay(civil);
    case Part::kHour:
      return civil.hour();
    case Part::kHour12:
      return (civil.hour() + 11) % 12 + 1;
    case Part::kMinute:
      return civil.minute();
    case Part::kSecond:
      return civil.second();
    case Part::kWeekdayFromSunday:
      return (DaysSinceMonday(civil) + 1) % 7;
    case Part::kWeekdayFromMonday:
      return DaysSinceMonday(civil) + 1;
    case Part::kWeekFromSunday:
      return (absl::GetYearDay(civil) + 6 - (DaysSinceMonday(civil) + 1) % 7) / 7;
    case Part::kWeekFromMonday:
      return (absl::GetYearDay(civil) + 6 - DaysSinceMonday(civil)) / 7;
    case Part::kIsoWeek:
      return (absl::GetYearDay(thursday()) + 6) / 7;
    case Part::kIsoYear:
      return thursday().year();
    default:
      return time.seconds;
  }
}

void AppendPadded(int64_t number, size_t width, char pad, TextBuilder& out) {
  if (number < 0) out.Append('-');
  std::array<char, 24> digits{};
  const auto size = static_cast<size_t>(
      std::to_chars(digits.begin(), digits.end(), std::abs(number)).ptr - digits.data());
  for (size_t at = size; pad != '\0' && at < width; ++at) out.Append(pad);
  for (const char digit : std::span(digits).first(size)) out.Append(digit);
}

void AppendOffset(int32_t offset, std::string_view shape, TextBuilder& out) {
  if (offset == 0 && shape[0] == 'Z') return out.Append('Z');
  out.Append(offset < 0 ? '-' : '+');
  shape.remove_prefix(1);
  for (int32_t unit = 3600; !shape.empty(); unit /= 60) {
    if (shape[0] == ':') out.Append(':');
    shape.remove_prefix(shape[0] == ':' ? 3 : 2);
    AppendPadded(std::abs(offset) / unit % 60, 2, '0', out);
  }
}

void AppendFraction(int32_t nanos, const TimePiece& piece, TextBuilder& out) {
  size_t width = 9;
  for (; width > piece.width || (piece.pad == '\0' && width > 0 && nanos % 10 == 0); --width)
    nanos /= 10;
  if (width == 0) return;
  out.Append(piece.text);
  AppendPadded(nanos, width, '0', out);
}

class TimeReader {
 public:
  TimeReader(std::string_view text, bool is_go) : text_(text), is_go_(is_go) { numbers_.fill(-1); }

  std::optional<Timestamp> Read(std::span<const TimePiece> pieces) {
    for (size_t at = 0; at < pieces.size(); ++at) {
      if (!ReadPiece(pieces[at])) return std::nullopt;
      // Go takes a fraction after the seconds even if the layout shows none.
      const bool fraction_follows =
          at + 1 < pieces.size() && pieces[at + 1].part == Part::kFraction;
      if (is_go_ && pieces[at].part == Part::kSecond && !fraction_follows) {
        ReadFraction({Part::kFraction, 9, '\0', "."});
      }
    }
    return text_.empty() ? Assemble() : std::nullopt;
  }

 private:
  int64_t& number(Part part) { return numbers_[static_cast<size_t>(part)]; }
  int64_t NumberOr(Part part, int64_t otherwise) {
    return number(part) < 0 ? otherwise : number(part);
  }

  bool Take(std::string_view wanted) {
    const auto alike = [](uint8_t left, uint8_t right) {
      return absl::ascii_tolower(left) == absl::ascii_tolower(right);
    };
    if (!std::ranges::equal(text_.substr(0, wanted.size()), wanted, alike)) return false;
    text_.remove_prefix(wanted.size());
    return true;
  }

  bool ReadDigits(size_t least, size_t most, int64_t& value) {
    size_t count = 0;
    for (value = 0; count < most && count < text_.size() && IsDigit(text_[count]); ++count) {
      value = value * 10 + (text_[count] - '0');
    }
    text_.remove_prefix(count);
    return count >= least;
  }

  bool ReadName(std::span<const std::string_view> names, size_t width, int64_t& position) {
    for (size_t at = 0; at < names.size(); ++at) {
      position = static_cast<int64_t>(at) + 1;
      if (Take(names[at].substr(0, width))) return true;
    }
    return false;
  }

  bool ReadFraction(const TimePiece& piece) {
    const size_t mark = piece.text.size();
    if (text_.size() <= mark || !IsDigit(text_[mark]) ||
        (mark > 0 && text_[0] != '.' && text_[0] != ',')) {
      return piece.pad == '\0';
    }
    text_.remove_prefix(mark);
    size_t count = 0;
    for (int32_t unit = kNanosPerSecond / 10; count < text_.size() && IsDigit(text_[count]);
         unit /= 10) {
      nanos_ += (text_[count++] - '0') * unit;
    }
    text_.remove_prefix(count);
    return !is_go_ || piece.pad == '\0' || count == piece.width;
  }

  bool ReadOffset(std::string_view shape) {
    if ((shape[0] == 'Z' || !is_go_) && Take("Z")) return true;
    const bool negative = Take("-");
    if (!negative && !Take("+")) return false;
    shape.remove_prefix(1);
    for (int32_t unit = 3600; !shape.empty(); unit /= 60) {
      const bool has_colon = unit < 3600 && Take(":");
      int64_t value = 0;
      if ((is_go_ && has_colon != (shape[0] == ':')) || !ReadDigits(2, 2, value) ||
          value > (unit == 3600 ? 24 : 60)) {
        return false;
      }
      offset_ += static_cast<int32_t>(negative ? -value : value) * unit;
      shape.remove_prefix(shape[0] == ':' ? 3 : 2);
    }
    return true;
  }

  bool ReadZoneName() {
    size_t size = 0;
    while (size < text_.size() && size < 5 &&
           absl::ascii_isupper(static_cast<uint8_t>(text_[size])))
      ++size;
    zone_ = text_.substr(0, size);
    text_.remove_prefix(size);
    return size >= 3;
  }

  bool ReadPiece(const TimePiece& piece) {
    switch (piece.part) {
      case Part::kMonthName:
        return ReadName(kMonthNames, piece.width, number(Part::kMonth));
      case Part::kWeekdayName:
        return ReadName(kWeekdayNames, piece.width, number(Part::kWeekdayFromMonday));
      case Part::kHalfDay:
        return ReadName(std::to_array<std::string_view>({"AM", "PM"}), 2, half_day_);
      case Part::kZoneName:
        return ReadZoneName();
      case Part::kOffset:
        return ReadOffset(piece.text);
      case Part::kFraction:
        return ReadFraction(piece);
      case Part::kLiteral:
        if (!text_.starts_with(piece.text[0])) return false;
        text_.remove_prefix(1);
        while (piece.text[0] == ' ' && Take(" ")) continue;
        return true;
      default:
        while (piece.pad == ' ' && Take(" ")) continue;
        const bool is_exact = is_go_ && piece.pad == '0' && piece.part != Part::kHour;
        return ReadDigits(is_exact ? piece.width : 1, piece.width, number(piece.part));
    }
  }

  std::optional<Timestamp> Assemble() {
    if (number(Part::kUnixSeconds) >= 0) {
      return FromCivil(absl::CivilSecond(1970) + number(Part::kUnixSeconds) + offset_, nanos_,
                       offset_);
    }
    int64_t year = NumberOr(Part::kYear, is_go_ ? 0 : 1900);
    if (const int64_t last_two = number(Part::kShortYear); last_two >= 0) {
      year = 100 * NumberOr(Part::kCentury, last_two >= 69 ? 19 : 20) + last_two;
    }
    int64_t hour = NumberOr(Part::kHour12, NumberOr(Part::kHour, 0));
    if (half_day_ > 0 && hour <= 12) hour = hour % 12 + 12 * (half_day_ - 1);
    const int64_t month = NumberOr(Part::kMonth, 1);
    const int64_t day = NumberOr(Part::kDay, 1);
    const int64_t minute = NumberOr(Part::kMinute, 0);
    const int64_t second = NumberOr(Part::kSecond, 0);
    absl::CivilSecond civil(year, month, day, hour, minute, second);
    if (civil.month() != month || civil.day() != day || hour > 23 || number(Part::kHour12) > 12 ||
        minute > 59 || second > 59) {
      return std::nullopt;
    }
    if (number(Part::kYearDay) >= 0) {
      civil = absl::CivilSecond(year, 1, number(Part::kYearDay), hour, minute, second);
      if (civil.year() != year) return std::nullopt;
    }
    Timestamp time = FromCivil(civil, nanos_, offset_);
    zone_.copy(time.zone.data(), zone_.size());
    return time;
  }

  std::string_view text_;
  bool is_go_;
  std::array<int64_t, static_cast<size_t>(Part::kMonthName)> numbers_{};
  int64_t half_day_ = 0;
  int32_t nanos_ = 0;
  int32_t offset_ = 0;
  std::string_view zone_;
};

}  // namespace

void AppendTime(const Timestamp& time, std::span<const TimePiece> pieces, TextBuilder& out) {
  const absl::CivilSecond civil = ToCivil(time);
  for (const TimePiece& piece : pieces) {
    switch (piece.part) {
      case Part::kMonthName:
        out.Append(kMonthNames[static_cast<size_t>(civil.month()) - 1].substr(0, piece.width));
        break;
      case Part::kWeekdayName:
        out.Append(
            kWeekdayNames[static_cast<size_t>(DaysSinceMonday(civil))].substr(0, piece.width));
        break;
      case Part::kHalfDay:
        out.Append(civil.hour() >= 12 ? piece.text : (piece.text == "PM" ? "AM" : "am"));
        break;
      case Part::kZoneName:
        time.zone[0] == '\0' ? AppendOffset(time.offset, "-0700", out)
                             : out.Append(time.zone.data());
        break;
      case Part::kOffset:
        AppendOffset(time.offset, piece.text, out);
        break;
      case Part::kFraction:
        AppendFraction(time.nanos, piece, out);
        break;
      case Part::kLiteral:
        out.Append(piece.text[0]);
        break;
      default:
        AppendPadded(NumberOf(piece.part, time, civil), piece.width, piece.pad, out);
    }
  }
}

std::optional<Timestamp> ParseTime(std::string_view text, const TimeLayout& layout) {
  return TimeReader(text, layout.notation == TimeNotation::kGo).Read(layout.pieces);
}

}  // namespace weir::bloblang
