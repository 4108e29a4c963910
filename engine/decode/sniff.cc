#include "engine/decode/sniff.h"

#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "engine/common/limits.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/decode/csv_header.h"
#include "engine/decode/json_reader.h"
#include "engine/decode/json_scalars.h"
#include "engine/decode/scan.h"

namespace weir {
namespace {

constexpr std::string_view kSpace = " \t\r\n";
// How many lines may come before the first object of an input that is JSON all the same.
constexpr size_t kFirstLines = 20;

// Each question here has three answers: nothing means that it takes more text to tell.
using Answer = std::optional<bool>;

InputFormat FormatByName(std::string_view path) {
  const std::string lower = absl::AsciiStrToLower(Absl(path));
  std::string_view name = lower;
  for (const std::string_view packed : {".gz", ".zst", ".zstd"}) {
    if (name.ends_with(packed)) name.remove_suffix(packed.size());
  }
  if (name.ends_with(".csv") || name.ends_with(".tsv")) return InputFormat::kCsv;
  for (const std::string_view json : {".json", ".ndjson", ".jsonl", ".geojson"}) {
    if (name.ends_with(json)) return InputFormat::kJson;
  }
  return InputFormat::kAuto;
}

Answer HasObjectLine(std::string_view text, bool last) {
  JsonReader reader;
  for (size_t line = 0; line < kFirstLines; ++line) {
    const size_t end = text.find('\n');
    if (end == kNotFound && !last) return std::nullopt;
    const std::string_view content = Trimmed(text.substr(0, end));
    if (content.starts_with('{') && reader.Read(content) == JsonFault::kNone) return true;
    if (end == kNotFound) break;
    text.remove_prefix(end + 1);
  }
  return false;
}

// Whether a line break shows that the value around it cannot parse. That is how a cut first line
// of JSON lines looks, and it shows long before the value's brackets would balance.
bool BreaksAtLineEnd(std::string_view value) {
  BracketScan scan;
  for (size_t begin = 0, end = 0; (end = value.find('\n', begin)) != kNotFound; begin = end + 1) {
    const std::string_view line = Trimmed(value.substr(begin, end - begin));
    if (line.empty()) continue;
    ScanBrackets(line, /*first_only=*/false, scan);
    if (scan.in_string) return true;
    const size_t next = value.find_first_not_of(kSpace, end);
    if (next == kNotFound || value[next] != '{') continue;
    if (line.back() != ':' && line.back() != '[' && line.back() != ',') return true;
  }
  return false;
}

// For text that starts with a bracket.
Answer FirstValueSpansLines(std::string_view text, bool last) {
  BracketScan scan;
  ScanBrackets(text, /*first_only=*/true, scan);
  const std::string_view value = text.substr(0, scan.value_end > 0 ? scan.value_end : kNotFound);
  if (scan.value_end == 0) return last || BreaksAtLineEnd(value) ? Answer(false) : std::nullopt;
  return value.find('\n') != kNotFound && JsonReader().Read(value) == JsonFault::kNone;
}

// For text that starts with `[`, which may also be a stray first line above JSON lines.
Answer IsArray(std::string_view text, bool last) {
  const size_t first = text.find_first_not_of(kSpace, 1);
  if (first == kNotFound) return last ? Answer(true) : std::nullopt;
  if (text[first] == '{' || text.substr(0, first).find('\n') != kNotFound) return true;
  const size_t line_end = text.find('\n');
  const size_t next = text.find_first_not_of(kSpace, line_end);
  if (next == kNotFound)
    return last || text.size() > (size_t{1} << 20) ? Answer(true) : std::nullopt;
  return Trimmed(text.substr(0, line_end)).ends_with(',') || text[next] == ',' || text[next] == ']';
}

absl::StatusOr<Sniffed> SniffJson(std::string_view text, bool last, const InputSpec& spec) {
  if (!spec.records.empty()) {
    WEIR_ASSIGN_OR_RETURN(FieldPath records, FieldPath::Parse(spec.records));
    return Sniffed{NewJsonFramer(std::move(records))};
  }
  Answer spans_lines = false;
  if (text.starts_with('[')) spans_lines = IsArray(text, last);
  if (text.starts_with('{')) spans_lines = FirstValueSpansLines(text, last);
  if (!spans_lines) return Sniffed{};
  return Sniffed{*spans_lines ? NewJsonFramer(std::nullopt)
                              : NewLineFramer(PlainFormat(Syntax::kJsonLines))};
}

absl::StatusOr<Sniffed> SniffCsv(std::string_view text, bool last, const InputSpec& spec,
                                 std::span<const FieldPath> fields) {
  if (const std::string_view line = text.substr(0, text.find('\n'));
      line.find('\r') != kNotFound && line.find('\r') + 2 < line.size() &&
      line.find('"') > line.find('\r')) {
    return absl::DataLossError("its lines end with CR alone; save it with LF or CRLF line ends");
  }
  WEIR_ASSIGN_OR_RETURN(std::optional<CsvHeader> header, FindCsvHeader(text, last, spec, fields));
  if (!header) return Sniffed{};
  return Sniffed{NewLineFramer(std::move(header->format)), header->bytes};
}

}  // namespace

absl::StatusOr<Sniffed> Sniff(std::string_view text, bool last, std::string_view name,
                              const InputSpec& spec, std::span<const FieldPath> fields) {
  last = last || text.size() > kMaxEventBytes;
  const std::string_view content =
      text.substr(std::min(text.find_first_not_of(kSpace), text.size()));
  if (content.empty() && !last) return Sniffed{};

  InputFormat format = spec.format;
  if (format == InputFormat::kAuto && !spec.records.empty()) format = InputFormat::kJson;
  if (format == InputFormat::kAuto && spec.delimiter != 0) format = InputFormat::kCsv;
  if (format == InputFormat::kAuto) format = FormatByName(name);
  if (format == InputFormat::kCsv) return SniffCsv(text, last, spec, fields);
  if (format == InputFormat::kJson || content.empty() || content[0] == '{' || content[0] == '[') {
    return SniffJson(content, last, spec);
  }

  const Answer json = HasObjectLine(content, last);
  if (json.value_or(false)) return SniffJson(content, last, spec);
  absl::StatusOr<Sniffed> csv = SniffCsv(text, last, spec, fields);
  // A header that has every field of the job settles it without waiting for more lines.
  return json.has_value() || (csv.ok() && !fields.empty()) ? std::move(csv) : Sniffed{};
}

}  // namespace weir
