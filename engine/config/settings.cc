#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "aggregators/json_text.h"
#include "engine/common/advice.h"
#include "engine/common/limits.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "weir/config.h"

namespace weir {
namespace {

using Shape = Setting::Shape;

// How a setting's text reaches its member.
struct Binding {
  absl::Status (*set)(JobConfig&, std::string_view) = nullptr;
  // These two are for lists.
  size_t (*size)(JobConfig&) = nullptr;
  void (*clear)(JobConfig&) = nullptr;
};

struct Entry {
  Setting setting;
  Binding binding;
};

template <class T>
T& Member(JobConfig& job, T GroupSpec::*member) {
  return job.spec.*member;
}
template <class T>
T& Member(JobConfig& job, T InputSpec::*member) {
  return job.input.*member;
}
template <class T>
T& Member(JobConfig& job, T EngineOptions::*member) {
  return job.options.*member;
}
template <class T>
T& Member(JobConfig& job, T OutputSpec::*member) {
  return job.options.output.*member;
}
template <class T>
T& Member(JobConfig& job, T PartialsSpec::*member) {
  return job.options.output.partials.*member;
}

template <auto kMember, auto kParse>
constexpr Binding One() {
  return {[](JobConfig& job, std::string_view text) -> absl::Status {
    WEIR_ASSIGN_OR_RETURN(Member(job, kMember), kParse(text));
    return absl::OkStatus();
  }};
}

template <class T>
void Append(std::vector<T>& list, T item) {
  list.push_back(std::move(item));
}
template <class T>
void Append(std::vector<T>& list, const std::vector<T>& items) {
  list.insert(list.end(), items.begin(), items.end());
}

template <auto kMember, auto kParse>
constexpr Binding Many() {
  return {[](JobConfig& job, std::string_view text) -> absl::Status {
            WEIR_ASSIGN_OR_RETURN(auto parsed, kParse(text));
            Append(Member(job, kMember), std::move(parsed));
            return absl::OkStatus();
          },
          [](JobConfig& job) { return Member(job, kMember).size(); },
          [](JobConfig& job) { Member(job, kMember).clear(); }};
}

absl::StatusOr<size_t> IndexOfChoice(std::string_view text, std::string_view choices) {
  const std::vector<std::string> words = absl::StrSplit(Absl(choices), '|');
  const auto found = std::find(words.begin(), words.end(), absl::AsciiStrToLower(Absl(text)));
  if (found != words.end()) return static_cast<size_t>(found - words.begin());
  return UsageError(NotOneOf(text, words));
}

// The words of `kChoices` are in the order of the values of `T`.
template <class T, const std::string_view& kChoices>
absl::StatusOr<T> ParseChoice(std::string_view text) {
  WEIR_ASSIGN_OR_RETURN(const size_t index, IndexOfChoice(text, kChoices));
  return static_cast<T>(index);
}

constexpr std::string_view kBooleans = "false|true";
constexpr std::string_view kNegatedBooleans = "true|false";
constexpr std::string_view kLatePolicies = "reject|emit";
constexpr std::string_view kInputFormats = "auto|json|csv|ndjson";
constexpr std::string_view kOutputFormats = "ndjson|json|csv|table";
constexpr std::string_view kShardModes = "balanced|round-robin|key";
constexpr std::string_view kDecimalMarks = ".|,";

absl::StatusOr<std::string> AnyText(std::string_view text) { return std::string(text); }

// To the engine an empty text means "not set", so an unset shell variable would go unnoticed.
absl::StatusOr<std::string> SomeText(std::string_view text) {
  if (Trimmed(text).empty()) return UsageError("the value is empty");
  return std::string(text);
}

absl::StatusOr<InputFormat> ParseInputFormat(std::string_view text) {
  WEIR_ASSIGN_OR_RETURN(const size_t index, IndexOfChoice(text, kInputFormats));
  return index == 3 ? InputFormat::kJson : static_cast<InputFormat>(index);
}

absl::StatusOr<char> ParseDelimiter(std::string_view text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text.size() == 1 && text.find_first_of("\"\r\n") == std::string_view::npos) return text[0];
  return UsageError(Quoted(text), " cannot separate cells: give one ASCII character, or tab");
}

absl::StatusOr<char> ParseDecimalMark(std::string_view text) {
  if (text == "." || text == ",") return text[0];
  return UsageError(Quoted(text), R"( is not a decimal mark: give "." or ",")");
}

template <class T, T kLeast, T kMost>
absl::StatusOr<T> ParseBetween(std::string_view text) {
  WEIR_ASSIGN_OR_RETURN(const uint64_t count, ParseCount(text, kLeast, kMost));
  return static_cast<T>(count);
}

// `format` and `partials` share a member.
absl::Status FormatOfPartials() {
  return UsageError("partials have no --format; give that to `weir merge`, which writes the rows");
}

absl::Status SetFormat(JobConfig& job, std::string_view text) {
  OutputFormat& format = job.options.output.format;
  if (format == OutputFormat::kPartials) return FormatOfPartials();
  WEIR_ASSIGN_OR_RETURN(format, (ParseChoice<OutputFormat, kOutputFormats>(text)));
  return absl::OkStatus();
}

absl::Status SetPartials(JobConfig& job, std::string_view text) {
  WEIR_ASSIGN_OR_RETURN(const bool on, (ParseChoice<bool, kBooleans>(text)));
  if (job.Has("format")) return on ? FormatOfPartials() : absl::OkStatus();
  job.options.output.format = on ? OutputFormat::kPartials : OutputFormat::kNdjson;
  return absl::OkStatus();
}

// Less is most likely a unit that was left out.
constexpr uint64_t kLeastMemoryBytes = uint64_t{1} << 20;

absl::StatusOr<uint64_t> ParseMemory(std::string_view text) {
  WEIR_ASSIGN_OR_RETURN(const uint64_t bytes, ParseSize(text));
  if (bytes >= kLeastMemoryBytes) return bytes;
  return UsageError(Quoted(text), " is less than 1M; give a size such as 512M or 4G");
}

constexpr Entry kEntries[] = {
    {{"Grouping", "by", Shape::kList, "F,F", "Fields to group by (default: one group)"},
     Many<&GroupSpec::by, ParseFieldList>()},
    {{"Grouping", "agg", Shape::kNamedList, "'OUT=OP(F) if COND'",
      "An aggregation; OUT= and if COND are optional (default: count())"},
     Many<&GroupSpec::aggregations, ParseAggregation>()},
    {{"Grouping", "where", Shape::kText, "COND", "Group only the events that pass"},
     One<&GroupSpec::where, SomeText>()},
    {{"Grouping", "let", Shape::kNamedList, "NAME=EXPR", "A field computed from the event"},
     Many<&GroupSpec::let, ParseComputedField>()},
    {{"Grouping", "null", Shape::kList, "TEXT", "A further spelling of null"},
     Many<&GroupSpec::nulls, AnyText>()},

    {{"Windows", "every", Shape::kText, "D", "Window length: 500ms, 30s, 5m, 1h, 1d, 1w, 1mo, 1y"},
     One<&GroupSpec::every, ParsePeriod>()},
    {{"Windows", "slide", Shape::kText, "D", "Overlap windows: one starts every D"},
     One<&GroupSpec::slide, ParsePeriod>()},
    {{"Windows", "time", Shape::kText, "F", "The field with the event's time (default: arrival)"},
     One<&GroupSpec::time, SomeText>()},
    {{"Windows", "time-format", Shape::kText, "FORMAT", "A strftime pattern, or s, ms, us or ns"},
     One<&GroupSpec::time_format, SomeText>()},
    {{"Windows", "tz", Shape::kText, "ZONE", "Time zone, such as Europe/Madrid (default: UTC)"},
     One<&GroupSpec::time_zone, SomeText>()},
    {{"Windows", "fill", Shape::kSwitch, "", "Also write windows in which nothing was grouped"},
     One<&GroupSpec::fill, ParseChoice<bool, kBooleans>>()},

    {{"Streams", "lateness", Shape::kText, "D",
      "Write a window once every source is D past its end"},
     One<&GroupSpec::lateness, ParseDuration>()},
    {{"Streams", "late", Shape::kChoice, kLatePolicies,
      "Reject late events, or write them as further rows (default: reject)"},
     One<&GroupSpec::late, ParseChoice<LatePolicy, kLatePolicies>>()},
    {{"Streams", "idle", Shape::kText, "D",
      "How long a silent source holds windows open (default: 10s)"},
     One<&GroupSpec::idle, ParseDuration>()},
    {{"Streams", "max-ahead", Shape::kText, "D",
      "Reject events further ahead of the clock (default: 1h)"},
     One<&GroupSpec::max_ahead, ParseDuration>()},

    {{"Rows", "calc", Shape::kNamedList, "OUT=EXPR", "A field computed from the finished row"},
     Many<&GroupSpec::calc, ParseComputedField>()},
    {{"Rows", "having", Shape::kText, "COND", "Write only the rows that pass"},
     One<&GroupSpec::having, SomeText>()},
    {{"Rows", "sort", Shape::kList, "F,-F", "Order each window's rows; - for descending"},
     Many<&GroupSpec::sort, ParseSortKeys>()},
    {{"Rows", "limit", Shape::kCount, "N", "The most rows of each window"},
     One<&GroupSpec::limit, ParseBetween<size_t, 0, SIZE_MAX>>()},

    {{"Input", "input-format", Shape::kChoice, kInputFormats,
      "How to read the input (default: by extension, else by content)"},
     One<&InputSpec::format, ParseInputFormat>()},
    {{"Input", "records", Shape::kText, "PATH", "The array of events inside each JSON document"},
     One<&InputSpec::records, SomeText>()},
    {{"Input", "delimiter", Shape::kText, "C",
      "CSV's separator, or tab (default: the one that splits the header)"},
     One<&InputSpec::delimiter, ParseDelimiter>()},
    {{"Input", "decimal", Shape::kChoice, kDecimalMarks, "CSV's decimal mark"},
     One<&InputSpec::decimal, ParseDecimalMark>()},
    {{"Input", "encoding", Shape::kText, "NAME",
      "Such as windows-1252 (default: UTF-8, or what the BOM says)"},
     One<&InputSpec::encoding, SomeText>()},

    {{"Output", "format", Shape::kChoice, kOutputFormats,
      "How to write rows (default: by extension; table on a terminal)"},
     {SetFormat}},
    {{"Output", "wrap", Shape::kText, "NAME", "One document a window, with its rows under NAME"},
     One<&OutputSpec::wrap, SomeText>()},
    {{"Output", "raw-cells", Shape::kSwitch, "",
      "Put no ' before CSV cells that a spreadsheet would run"},
     One<&OutputSpec::raw_cells, ParseChoice<bool, kBooleans>>()},

    {{"Partials", "partials", Shape::kSwitch, "",
      "Write each window's states in place of rows, for `weir merge`"},
     {SetPartials}},
    {{"Partials", "source", Shape::kCount, "N",
      "This input's place among all that will be merged (default: as given)"},
     One<&PartialsSpec::source, ParseBetween<uint32_t, 0, PartialsSpec::kMostSource>>()},
    {{"Partials", "splits", Shape::kCount, "N", "Split by key, into OUTPUT.0, OUTPUT.1 and so on",
      1},
     One<&PartialsSpec::splits, ParseBetween<uint32_t, 1, PartialsSpec::kMostSplits>>()},

    {{"Workers", "workers", Shape::kCount, "N", "Worker count (default: the usable CPUs)", 1},
     One<&EngineOptions::workers, ParseBetween<int, 1, kMaxWorkers>>()},
    {{"Workers", "shard", Shape::kChoice, kShardModes,
      "How workers share the input (default: balanced)"},
     One<&EngineOptions::shard, ParseChoice<ShardMode, kShardModes>>()},
    {{"Workers", "no-merge", Shape::kSwitch, "", "Each worker writes its own rows"},
     One<&EngineOptions::merge, ParseChoice<bool, kNegatedBooleans>>()},
    {{"Workers", "block-size", Shape::kSize, "SIZE", "Input handed out at a time, such as 256KiB",
      1},
     One<&EngineOptions::block_bytes, ParseSize>()},

    {{"Memory", "memory", Shape::kSize, "SIZE",
      "State beyond this goes to disk (default: half of the usable memory)", kLeastMemoryBytes},
     One<&EngineOptions::memory_bytes, ParseMemory>()},
    {{"Memory", "spill-dir", Shape::kText, "DIR", "Where it goes (default: $TMPDIR, or /var/tmp)"},
     One<&EngineOptions::spill_directory, SomeText>()},
    {{"Memory", "max-spill", Shape::kSize, "SIZE", "The most disk that it may take (default: any)"},
     One<&EngineOptions::max_spill_bytes, ParseSize>()},
};

const Binding* FindBinding(std::string_view name) {
  for (const Entry& entry : kEntries) {
    if (entry.setting.name == name) return &entry.binding;
  }
  return nullptr;
}

}  // namespace

std::span<const Setting> JobSettings() {
  static constexpr auto kSettings = [] {
    std::array<Setting, std::size(kEntries)> settings;
    for (size_t i = 0; i < settings.size(); ++i) settings[i] = kEntries[i].setting;
    return settings;
  }();
  return kSettings;
}

absl::Status JobConfig::Set(std::string_view name, std::string_view text, std::string_view origin) {
  const Binding* binding = FindBinding(name);
  if (binding == nullptr) return UsageError("there is no setting ", Quoted(name));
  WEIR_RETURN_IF_ERROR(binding->set(*this, text));
  std::vector<std::string>& origins = origins_[std::string(name)];
  if (binding->size == nullptr) {
    origins.assign(1, std::string(origin));
  } else {
    origins.resize(binding->size(*this), std::string(origin));
  }
  return absl::OkStatus();
}

void JobConfig::ClearList(std::string_view name) {
  const Binding* binding = FindBinding(name);
  if (binding == nullptr || binding->clear == nullptr) return;
  binding->clear(*this);
  origins_.erase(std::string(name));
}

absl::Status JobConfig::Locate(const absl::Status& status) const {
  const std::optional<SpecLocation> part = BlamedPart(status);
  if (!part) return status;
  const auto found = origins_.find(part->flag);
  if (found == origins_.end() || part->index >= found->second.size()) return status;
  const std::string& origin = found->second[part->index];
  return origin.empty() ? status : UsageError(origin, ": ", status.message());
}

}  // namespace weir
