// The small languages of flags: periods, aggregations and lists.

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "aggregators/json_text.h"
#include "engine/common/advice.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "weir/spec.h"

namespace weir {
namespace {

constexpr double kDayMillis = 86'400'000;

struct TimeUnit {
  const char* names;
  double size;
  Period::Unit unit = Period::Unit::kMilliseconds;
};

constexpr std::array kTimeUnits{
    TimeUnit{"ms msec millisecond milliseconds", 1},
    TimeUnit{"s sec secs second seconds", 1000},
    TimeUnit{"m min mins minute minutes", 60'000},
    TimeUnit{"h hr hrs hour hours", 3'600'000},
    TimeUnit{"d day days", kDayMillis},
    TimeUnit{"w week weeks", 1, Period::Unit::kWeeks},
    TimeUnit{"mo month months", 1, Period::Unit::kMonths},
    TimeUnit{"y year years", 12, Period::Unit::kMonths},
};

const TimeUnit* FindTimeUnit(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(Absl(name));
  for (const TimeUnit& unit : kTimeUnits) {
    for (const absl::string_view known : absl::StrSplit(unit.names, ' ')) {
      if (known == lower) return &unit;
    }
  }
  return nullptr;
}

std::string_view TakeWhile(std::string_view& text, bool (*wanted)(unsigned char)) {
  const std::string_view taken(text.begin(), std::find_if_not(text.begin(), text.end(), wanted));
  text = Trimmed(text.substr(taken.size()));
  return taken;
}

absl::StatusOr<Period> ParseLength(std::string_view whole) {
  std::string_view text = Trimmed(whole);
  if (text == "0") return Period{};
  std::optional<Period::Unit> kind;
  double total = 0;
  do {
    const std::string_view digits = TakeWhile(
        text, [](unsigned char byte) { return absl::ascii_isdigit(byte) || byte == '.'; });
    const std::string_view name = TakeWhile(text, absl::ascii_isalpha);
    if (name == "M")
      return UsageError(Quoted(whole), " is ambiguous: write m for minutes, or mo for months");
    const TimeUnit* const unit = FindTimeUnit(name);
    double count = 0;
    if (unit == nullptr || !absl::SimpleAtod(Absl(digits), &count) ||
        kind.value_or(unit->unit) != unit->unit) {
      return UsageError(Quoted(whole),
                        " is not a length of time, such as 500ms, 30s, 5m, 1h, 1d, 1w, 1mo or 1y");
    }
    kind = unit->unit;
    total += count * unit->size;
  } while (!text.empty());
  if (!(total < 1e15)) return UsageError(Quoted(whole), " is too long");
  if (std::abs(total - std::round(total)) > 1e-6) {
    return UsageError(Quoted(whole), " is not a whole number of milliseconds, weeks or months");
  }
  return Period{std::llround(total), *kind};
}

// The first of `wanted` from `at` on that is outside quotes, and outside parentheses opened since.
size_t FindOutsideQuotes(std::string_view text, size_t at, std::string_view wanted, bool nest) {
  int depth = 0;
  for (bool quoted = false; at < text.size(); ++at) {
    const char byte = text[at];
    if (quoted && byte == '\\') {
      ++at;
    } else if (byte == '"') {
      quoted = !quoted;
    } else if (!quoted) {
      if (depth == 0 && wanted.find(byte) != kNotFound) return at;
      if (nest) depth += static_cast<int>(byte == '(') - static_cast<int>(byte == ')');
    }
  }
  return kNotFound;
}

// An output name may be quoted, to hold `=` or spaces at its ends.
std::string Unquoted(std::string_view name) {
  name = Trimmed(name);
  const bool quoted =
      name.size() > 2 && name.starts_with('"') && name.find('"', 1) == name.size() - 1;
  return std::string(quoted ? name.substr(1, name.size() - 2) : name);
}

// The `=` after an output name. A name may hold parentheses, as in `Cost (EUR)=sum(cost)`, but an
// `=` in a field or a condition is not that.
size_t FindOutputName(std::string_view text) {
  const size_t equals = FindOutsideQuotes(text, 0, "=", /*nest=*/true);
  if (equals == kNotFound || text.substr(equals).starts_with("==")) return kNotFound;
  const size_t close = text.substr(0, equals).find(')');
  return close != kNotFound && Trimmed(text.substr(close + 1)).starts_with("if") ? kNotFound
                                                                                 : equals;
}

// For what stands after an aggregation's parentheses, and is no condition.
const char* AdviceOnRest(std::string_view rest) {
  if (rest.starts_with(',')) return "give each aggregation an --agg of its own";
  if (rest.starts_with("as ") || rest.starts_with("AS ")) {
    return "the name goes first, as in total=sum(bytes)";
  }
  if (rest.find_first_of("+-*/") == 0) return "to calculate with a result, name it and use --calc";
  return "expected `if` and a condition, or nothing";
}

}  // namespace

absl::StatusOr<Period> ParsePeriod(std::string_view text) {
  WEIR_ASSIGN_OR_RETURN(const Period period, ParseLength(text));
  if (period.count == 0) return UsageError("the length must be more than zero");
  return period;
}

absl::StatusOr<absl::Duration> ParseDuration(std::string_view text) {
  WEIR_ASSIGN_OR_RETURN(const Period period, ParseLength(text));
  if (period.unit == Period::Unit::kMonths) {
    return UsageError(Quoted(text), " has no fixed length; write it in days");
  }
  return period.unit == Period::Unit::kWeeks ? absl::Hours(24 * 7) * period.count
                                             : absl::Milliseconds(period.count);
}

absl::StatusOr<AggregationSpec> ParseAggregation(std::string_view text) {
  const auto mistake = [&](const char* what, size_t at) {
    return UsageError(what, PointAt(text, at));
  };
  AggregationSpec spec;
  size_t at = 0;
  if (const size_t equals = FindOutputName(text); equals != kNotFound) {
    spec.name = Unquoted(text.substr(0, equals));
    if (spec.name.empty()) return mistake("expected a name before =", equals);
    at = equals + 1;
  }
  const size_t open = text.find('(', at);
  if (open == kNotFound)
    return mistake("expected parentheses, as in count() or sum(bytes)", text.size());
  spec.op = Trimmed(text.substr(at, open - at));
  if (spec.op.empty()) return mistake("expected an aggregation, such as count or sum", open);
  for (at = open; text[at] != ')';) {
    const size_t end = FindOutsideQuotes(text, at + 1, ",)", /*nest=*/true);
    if (end == kNotFound) return mistake("this parenthesis is never closed", open);
    const std::string_view argument = Trimmed(text.substr(at + 1, end - at - 1));
    if (argument.empty() && (at != open || text[end] != ')'))
      return mistake("expected an argument", end);
    if (!argument.empty()) spec.arguments.emplace_back(argument);
    at = end;
  }
  const std::string_view rest = Trimmed(text.substr(at + 1));
  if (rest.empty()) return spec;
  if (!rest.starts_with("if") || rest.size() == 2 ||
      absl::ascii_isalnum(static_cast<unsigned char>(rest[2]))) {
    return mistake(AdviceOnRest(rest), static_cast<size_t>(rest.data() - text.data()));
  }
  spec.condition = Trimmed(rest.substr(2));
  return spec;
}

absl::StatusOr<ComputedField> ParseComputedField(std::string_view text) {
  const size_t equals = FindOutsideQuotes(text, 0, "=", /*nest=*/false);
  if (equals == kNotFound || Trimmed(text.substr(0, equals)).empty() ||
      Trimmed(text.substr(equals + 1)).empty() || text[equals + 1] == '=') {
    return UsageError("expected NAME=EXPRESSION", PointAt(text, equals == kNotFound ? 0 : equals));
  }
  return ComputedField{Unquoted(text.substr(0, equals)),
                       std::string(Trimmed(text.substr(equals + 1)))};
}

absl::StatusOr<std::vector<std::string>> ParseFieldList(std::string_view text) {
  std::vector<std::string> fields;
  for (size_t at = 0; at <= text.size();) {
    const size_t end = std::min(FindOutsideQuotes(text, at, ",", /*nest=*/false), text.size());
    fields.emplace_back(Trimmed(text.substr(at, end - at)));
    if (fields.back().empty()) return UsageError("expected a field", PointAt(text, at));
    at = end + 1;
  }
  return fields;
}

absl::StatusOr<std::vector<SortKey>> ParseSortKeys(std::string_view text) {
  WEIR_ASSIGN_OR_RETURN(const std::vector<std::string> fields, ParseFieldList(text));
  std::vector<SortKey> keys;
  for (const std::string& field : fields) {
    const bool descending = field.starts_with('-');
    keys.push_back({field.substr(descending ? 1 : 0), descending});
    if (keys.back().field.empty()) return UsageError("expected a field after - in ", Quoted(text));
  }
  return keys;
}

}  // namespace weir
