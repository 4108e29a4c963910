#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

// What a job computes, and how its input and output are spelled. These are plain values. Members
// carry the names of the flags of `weir group`, and messages call them by those.

namespace weir {

/// A window's length, or the step between windows.
struct Period {
  enum class Unit : uint8_t {
    /// Aligned to the Unix epoch. With a time zone, whole days start at local midnight.
    kMilliseconds,
    /// From Monday.
    kWeeks,
    kMonths,
  };

  int64_t count = 0;
  Unit unit = Unit::kMilliseconds;

  static Period Of(absl::Duration length) { return {absl::ToInt64Milliseconds(length)}; }
  friend bool operator==(const Period&, const Period&) = default;
};

struct AggregationSpec {
  /// The output field. Empty means `op_field`, or `op` if there is no field.
  std::string name;
  std::string op;
  /// Field paths, then the op's other arguments.
  std::vector<std::string> arguments;
  /// Bloblang. Empty means every event.
  std::string condition;
};

/// A field that a Bloblang expression computes.
struct ComputedField {
  std::string name;
  std::string expression;
};

struct SortKey {
  /// A key, an aggregation or a `calc`, by its output name.
  std::string field;
  bool descending = false;
};

enum class LatePolicy : uint8_t {
  kReject,
  /// Into a further row for the event's window, marked partial.
  kEmit,
};

struct GroupSpec {
  /// Field paths. None makes one group.
  std::vector<std::string> by;
  /// None means `count()`.
  std::vector<AggregationSpec> aggregations;
  /// Bloblang. Only events that pass are grouped.
  std::string where;
  /// Computed from the event, in this order, and usable wherever a field is.
  std::vector<ComputedField> let;
  /// Strings that count as null.
  std::vector<std::string> nulls;
  /// Text that spells a number is that number in every field, so the keys `007` and `7` are one.
  bool text_as_numbers = false;

  /// Without it there are no windows, and rows leave on Flush() and Close().
  std::optional<Period> every;
  /// Makes windows overlap: one starts every `slide`.
  std::optional<Period> slide;
  /// The field that holds an event's time. Empty means the time of arrival.
  std::string time;
  /// A strftime pattern, or `s`, `ms`, `us` or `ns`. Empty reads the unambiguous forms.
  std::string time_format;
  /// An IANA name. Empty means UTC.
  std::string time_zone;
  /// Also reports the windows in which nothing was grouped.
  bool fill = false;

  /// With it, a window of event time closes once every source is this far past its end. Without
  /// it nothing is late, and rows leave on Flush() and Close().
  std::optional<absl::Duration> lateness;
  LatePolicy late = LatePolicy::kReject;
  /// How long a silent source holds windows open.
  absl::Duration idle = absl::Seconds(10);
  /// With `lateness`, an event further ahead of the clock is rejected.
  absl::Duration max_ahead = absl::Hours(1);

  /// Computed from the finished row, in this order.
  std::vector<ComputedField> calc;
  /// Bloblang. Only rows that pass are reported.
  std::string having;
  /// Orders each window's rows. Ties, and all rows without it, go by first appearance.
  std::vector<SortKey> sort;
  /// The most rows of each window.
  std::optional<size_t> limit;
};

enum class InputFormat : uint8_t {
  kAuto,
  kJson,
  kCsv,
  /// Strictly one JSON event a line, in UTF-8 and not packed. No bytes can stop the engine.
  kLines,
};

/// gzip, zstd and byte order marks are recognised without being named.
struct InputSpec {
  InputFormat format = InputFormat::kAuto;
  /// The path of the array that holds the events, inside each JSON document.
  std::string records;
  /// CSV's separator. 0 means the one that splits the header.
  char delimiter = 0;
  /// CSV's decimal mark, '.' or ','. 0 means the one that goes with the separator.
  char decimal = 0;
  /// A name that iconv knows. Empty means UTF-8, or what the byte order mark says.
  std::string encoding;
};

enum class OutputFormat : uint8_t {
  kNdjson,
  kJson,
  kCsv,
  kTable,
  /// Typed rows only, which saves encoding them.
  kNone,
  /// No rows, but each window's states, for a Merger: see partials.h.
  kPartials,
};

struct PartialsSpec {
  static constexpr uint32_t kMostSource = 65'534;
  static constexpr uint32_t kMostSplits = 4096;

  /// Where this input stands in the order of all that will be merged.
  std::optional<uint32_t> source;
  /// Each key goes to one of this many splits, the same on every machine.
  uint32_t splits = 1;
};

struct OutputSpec {
  OutputFormat format = OutputFormat::kNdjson;
  /// JSON only: one document a window, with its rows under this name.
  std::string wrap;
  /// Leaves CSV cells that a spreadsheet would run without their leading apostrophe.
  bool raw_cells = false;
  PartialsSpec partials;
};

// Each of these fails with InvalidArgument and a message that says what is expected.

/// `500ms`, `30s`, `1h30m`, `5 minutes`, `1d`, `1w`, `1mo`, `1y`.
absl::StatusOr<Period> ParsePeriod(std::string_view text);
/// As ParsePeriod, with zero and without months or years.
absl::StatusOr<absl::Duration> ParseDuration(std::string_view text);
/// `OUT=OP(FIELD) if CONDITION`, where `OUT=` and `if CONDITION` are optional.
absl::StatusOr<AggregationSpec> ParseAggregation(std::string_view text);
/// `NAME=EXPRESSION`.
absl::StatusOr<ComputedField> ParseComputedField(std::string_view text);
/// `a,b`, split at the commas outside quotes.
absl::StatusOr<std::vector<std::string>> ParseFieldList(std::string_view text);
/// `a,-b`.
absl::StatusOr<std::vector<SortKey>> ParseSortKeys(std::string_view text);

/// The part of a spec that a status from Engine::Start() blames.
struct SpecLocation {
  /// The flag's name without dashes: `agg`, `where`, `tz`.
  std::string flag;
  /// Which one, where the flag may be repeated.
  size_t index = 0;
};
std::optional<SpecLocation> BlamedPart(const absl::Status& status);

}  // namespace weir
