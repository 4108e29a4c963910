#include "engine/pipeline/scan_plan.h"

#include <algorithm>
#include <array>

#include "absl/strings/numbers.h"
#include "engine/bloblang/csv.h"
#include "engine/common/limits.h"
#include "engine/common/text.h"
#include "engine/pipeline/archives.h"

namespace weir::pipeline {
namespace {

void UseTar(const YamlNode& node, Mistakes& mistakes, ScanPlan& plan) {
  if (const absl::Status status = LoadArchiveLibrary(); !status.ok())
    mistakes.Add(node, Std(status.message()));
  plan.new_scanner = NewTarScanner;
}

void ReadScanner(const YamlNode& node, Mistakes& mistakes, ScanPlan& plan) {
  static constexpr std::array<std::string_view, 9> kScanners{
      "lines",      "csv", "to_the_end", "chunker", "json_documents",
      "json_array", "tar", "decompress", "skip_bom"};
  if (node.is_null()) return;
  if (node.members.size() != 1)
    return mistakes.Add(node, "expected the name of one scanner, with its settings under it");
  const YamlMember& member = node.members[0];
  const std::string_view name =
      kScanners[ChoiceOf(member.key, member.key.text, kScanners, mistakes)];
  if (name != member.key.text) return;
  Fields fields(member.value, name, mistakes);
  if (name == "lines") {
    fields.Integer("max_buffer_size", 0);
    plan.new_scanner = [delimiter = fields.Text("custom_delimiter"),
                        omits = fields.Flag("omit_empty")] {
      return NewLineScanner(delimiter, omits);
    };
  } else if (name == "csv") {
    CsvSettings settings = CsvSettingsOf(fields, "custom_delimiter");
    settings.flags_bad_rows = fields.Flag("continue_on_error");
    plan.new_scanner = [settings] { return NewCsvScanner(settings); };
  } else if (name == "to_the_end" || name == "chunker") {
    const int64_t size =
        name == "chunker" ? IntegerOf(fields.Required("size"), mistakes, 1, kMaxEventBytes) : 0;
    plan.new_scanner = [size] { return NewChunkScanner(static_cast<size_t>(size)); };
  } else if (name == "json_documents" || name == "json_array") {
    plan.new_scanner = [in_array = name == "json_array"] { return NewJsonScanner(in_array); };
  } else if (name == "tar") {
    UseTar(node, mistakes, plan);
  } else {
    if (name == "decompress")
      plan.codecs.push_back(static_cast<Codec>(fields.Choice("algorithm", kCodecNames)));
    plan.skips_bom = plan.skips_bom || name == "skip_bom";
    plan.new_scanner = [] { return NewChunkScanner(0); };
    ReadScanner(fields["into"], mistakes, plan);
  }
}

// False if weir does not know it.
bool ReadCodec(const YamlNode& node, std::string_view codec, Mistakes& mistakes, ScanPlan& plan) {
  const auto take = [&](std::string_view prefix) {
    const bool found = codec.starts_with(prefix);
    if (found) codec.remove_prefix(prefix.size());
    return found;
  };
  while (true) {
    if (take("skipbom/")) {
      plan.skips_bom = true;
    } else if (take("gzip/") || take("pgzip/")) {
      plan.codecs.push_back(Codec::kGzip);
    } else {
      break;
    }
  }
  size_t size = 0;
  if (codec == "all-bytes" ||
      (take("chunker:") && absl::SimpleAtoi(Absl(codec), &size) && size > 0)) {
    plan.new_scanner = [size] { return NewChunkScanner(size); };
  } else if (take("delim:") && !codec.empty()) {
    plan.new_scanner = [delimiter = std::string(codec)] { return NewLineScanner(delimiter); };
  } else if (codec == "csv" || (take("csv:") && bloblang::IsCsvDelimiter(codec))) {
    plan.new_scanner = [delimiter = std::string(codec == "csv" ? "," : codec)] {
      return NewCsvScanner({.delimiter = delimiter, .numbers_rows = false});
    };
  } else if (codec == "tar") {
    UseTar(node, mistakes, plan);
  } else {
    return codec == "lines";
  }
  return true;
}

}  // namespace

ScanPlan ScanPlanOf(Fields& input, Mistakes& mistakes) {
  const ScanPlan lines{.new_scanner = [] { return NewLineScanner(); }};
  ScanPlan plan = lines;
  ReadScanner(input["scanner"], mistakes, plan);
  input.Integer("max_buffer", 0);
  const std::string codec = input.Text("codec");
  if (!codec.empty() && !ReadCodec(input["codec"], codec, mistakes, plan = lines)) {
    input.Refuse("codec", Concat("weir has no codec \"", codec,
                                 "\"; it has lines, all-bytes, delim:X, csv, csv:X, ",
                                 "tar and chunker:N, also after gzip/ or skipbom/"));
  }
  return plan;
}

CsvSettings CsvSettingsOf(Fields& fields, std::string_view delimiter_key) {
  CsvSettings settings{fields.Text(delimiter_key), fields.Flag("parse_header_row", true),
                       fields.Flag("lazy_quotes")};
  if (settings.delimiter.empty()) settings.delimiter.push_back(',');
  if (!bloblang::IsCsvDelimiter(settings.delimiter))
    fields.Refuse(delimiter_key, "it must be one character");
  return settings;
}

}  // namespace weir::pipeline
