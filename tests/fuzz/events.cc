#include <hwy/targets.h>

#include "aggregators/json_text.h"
#include "engine/common/text.h"
#include "engine/decode/event_reader.h"
#include "tests/decode/decode_checks.h"
#include "tests/fuzz/targets.h"

// An input is two choices, of a check and of its variant, and then the text.

namespace weir::fuzz {
namespace {

void UseVectorWidth(size_t choice) {
  static const std::vector<int64_t> widths = hwy::SupportedAndGeneratedTargets();
  static int64_t current = 0;
  const int64_t width = widths[choice % widths.size()];
  if (width != current) hwy::SetSupportedTargetsForTest(current = width);
}

// A header with the job's fields settles the format at once, so that a live pipe need not wait for
// more lines. The whole text may show a line of JSON as well.
constexpr const char* kTakenForCsv = "CSV";

// Of an input that cannot be read to its end, only that is told.
std::string ReadInPieces(std::string_view text, const InputSpec& spec, size_t piece_bytes) {
  std::string events;
  std::string rejects;
  const auto visit = [&](const EventReader::Batch& batch) {
    for (size_t row = 0; row < batch.events.size(); ++row) {
      events += Concat(batch.LineAt(batch.events.extents()[row].begin), ": ",
                       Quoted(batch.events.columns()[0][row]), "\n");
    }
    for (const Reject& reject : batch.rejects) rejects += reject.ToJson();
    return absl::OkStatus();
  };
  EventReader reader("input", spec, {*FieldPath::Parse("a")}, visit);
  for (size_t at = 0; at < text.size(); at += piece_bytes) {
    if (!reader.Add(text.substr(at, piece_bytes)).ok()) return "failed";
    if (spec.format == InputFormat::kAuto && reader.csv_format() != nullptr) return kTakenForCsv;
  }
  return reader.Finish().ok() ? events + rejects : "failed";
}

std::string CompareCuts(std::string_view text, const InputSpec& spec, size_t variant) {
  const std::string cut = ReadInPieces(text, spec, 1 + variant);
  if (cut == kTakenForCsv) return "";
  return Disagreement("in pieces", cut, ReadInPieces(text, spec, text.size()));
}

std::string CheckJson(std::string_view input) {
  const size_t check = TakeChoice(input, 7);
  const size_t variant = TakeChoice(input, 32);
  UseVectorWidth(variant);
  uint64_t matched = 0;
  switch (check) {
    case 0:
      return testing::CompareJsonPaths(input, Syntax::kJsonLines, matched);
    case 1:
      return testing::CompareJsonPaths(input, Syntax::kJsonElements, matched);
    case 2:
      return testing::CompareJsonPaths(input, Syntax::kJsonDocuments, matched);
    case 3:
      return testing::CompareWithGrammar(input);
    case 4:
      return CompareCuts(input, {.format = InputFormat::kJson}, variant);
    case 5:
      return CompareCuts(input, {.records = "r"}, variant);
    default:
      return CompareCuts(input, {}, variant);
  }
}

std::string CheckCsv(std::string_view input) {
  const size_t check = TakeChoice(input, 2);
  const size_t variant = TakeChoice(input, 32);
  UseVectorWidth(variant);
  return check == 0 ? testing::CompareCsvPaths(input)
                    : CompareCuts(input, {.format = InputFormat::kCsv}, variant);
}

}  // namespace

Target JsonTarget() {
  const std::string event = R"({"a":-1.5e3,"b":{"c":{"a":"é\n"}},"l":[{"a":null},true],"d.e":""})";
  return {"json",
          CheckJson,
          {
              Concat("00", event, "\n", event, "\r\n\n{\"a\":1}\n{\"a\":}\n"),
              Concat("11,", event, " , ", event),
              Concat("22", event, "\n {\n \"a\": 1\n}"),
              Concat("33", event),
              Concat("40[", event, ",\n", event, ", 1]"),
              "41{\n \"a\": [1,\n 2]\n}\n{\n \"a\": \"}\"\n}",
              R"(52{"x":{"r":[]},"r":[{"a":1},{"a":"]"}],"y":2} {"r":[{"a":2}]})",
              "63broken\n{\"a\":1}\n",
          }};
}

Target CsvTarget() {
  return {"csv",
          CheckCsv,
          {
              "001,2,3\n\"a,\"\"b\",\"c\nd\",é\r\n,,\n1,2\nx\"y,\"z\"w,\n",
              "10Title\n\n A ;b\n1,5;\"x\ny\"\n;\n2\n",
              "12b, a, c\r\n1, \"2\", 3\r\n",
              "15a\tb\n1\t2",
          }};
}

}  // namespace weir::fuzz
