#include "tests/decode/decode_checks.h"

#include <hwy/targets.h>

#include <vector>

#include "aggregators/json_text.h"
#include "engine/common/text.h"
#include "engine/decode/csv_decoder.h"
#include "engine/decode/json_decoder.h"
#include "engine/decode/json_scalars.h"

namespace weir::testing {
namespace {

ByteBuffer Sealed(std::string_view text, bool end_line) {
  ByteBuffer buffer;
  buffer.Append(text);
  if (end_line && !text.empty() && !text.ends_with('\n')) buffer.Append('\n');
  buffer.Seal();
  return buffer;
}

std::string Describe(const Value& cell) {
  if (cell.is_missing()) return "missing ";
  ByteBuffer json;
  AppendJson(cell, json);
  return Concat(static_cast<int>(cell.kind()), ":", json.view(), " ");
}

std::string Describe(const Events& events, size_t fields) {
  std::string text;
  for (size_t row = 0; row < events.size(); ++row) {
    text += Concat(events.extents()[row].begin, "-", events.extents()[row].end, " ");
    for (size_t field = 0; field < fields; ++field) text += Describe(events.columns()[field][row]);
    text += "\n";
  }
  for (const Fault& fault : events.faults) text += Concat("fault at ", fault.offset, "\n");
  if (events.breakage) text += Concat("broken at ", events.breakage->offset, "\n");
  return Concat(text, events.lines, " lines\n");
}

std::string Difference(std::string_view text, const std::string& got, const std::string& want) {
  return got == want ? "" : Concat("on\n", text, "\ngot\n", got, "want\n", want);
}

class Grammar {
 public:
  explicit Grammar(std::string_view text) : rest_(text) {}

  bool Document() { return AnyValue(0) && (Space(), rest_.empty()); }

 private:
  bool Word(std::string_view word) {
    const bool found = rest_.starts_with(word);
    if (found) rest_.remove_prefix(word.size());
    return found;
  }
  bool OneOf(std::string_view bytes) {
    return !rest_.empty() && bytes.find(rest_[0]) != kNotFound && Word(rest_.substr(0, 1));
  }
  bool Some(std::string_view bytes) {
    const size_t before = rest_.size();
    while (OneOf(bytes)) continue;
    return rest_.size() < before;
  }
  void Space() { Some(" \t\r\n"); }
  bool Mark(std::string_view mark) { return Space(), Word(mark); }

  bool Number() {
    constexpr std::string_view kDigits = "0123456789";
    Word("-");
    return (Word("0") || Some(kDigits)) && (!Word(".") || Some(kDigits)) &&
           (!OneOf("eE") || (OneOf("+-"), Some(kDigits)));
  }

  bool StringRest() {
    while (!Word("\"")) {
      if (Word("\\u")) {
        for (int digit = 0; digit < 4; ++digit) {
          if (!OneOf("0123456789abcdefABCDEF")) return false;
        }
      } else if (Word("\\")) {
        if (!OneOf("\"\\/bfnrt")) return false;
      } else if (rest_.empty() || static_cast<unsigned char>(rest_[0]) < ' ') {
        return false;
      } else {
        rest_.remove_prefix(1);
      }
    }
    return true;
  }

  bool Contents(bool object, int depth) {
    if (depth > 1024) return false;
    if (Mark(object ? "}" : "]")) return true;
    do {
      if (object && !(Mark("\"") && StringRest() && Mark(":"))) return false;
      if (!AnyValue(depth)) return false;
    } while (Mark(","));
    return Mark(object ? "}" : "]");
  }

  bool AnyValue(int depth) {
    if (Mark("{")) return Contents(true, depth + 1);
    if (Word("[")) return Contents(false, depth + 1);
    if (Word("\"")) return StringRest();
    return Word("true") || Word("false") || Word("null") || Number();
  }

  std::string_view rest_;
};

}  // namespace

std::string OnEveryVectorWidth(const std::function<std::string()>& check) {
  std::string failure;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    if (const std::string found = check(); !found.empty()) {
      failure = Concat(hwy::TargetName(target), ": ", found);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
  return failure;
}

std::string CompareJsonPaths(std::string_view text, Syntax syntax, uint64_t& matched) {
  std::vector<FieldPath> fields;
  for (const char* path : {"a", "b.c", "b.c.a", "l.1", "l.0.a", "d.e"}) {
    fields.push_back(*FieldPath::Parse(path));
  }
  const ByteBuffer block = Sealed(text, syntax == Syntax::kJsonLines);
  const auto decode = [&](JsonDecoder& decoder) {
    Events events(fields.size());
    decoder.Decode(block.view(), 0, syntax, events);
    return Describe(events, fields.size());
  };
  JsonDecoder general(fields, /*learn=*/false);
  JsonDecoder learning(fields);
  const std::string want = decode(general);
  // The second time, every event meets the edges of all the others.
  std::string difference = Difference(text, decode(learning), want);
  if (difference.empty()) difference = Difference(text, decode(learning), want);
  matched += learning.matched();
  return difference;
}

bool IsJson(std::string_view text) { return IsUtf8(text) && Grammar(text).Document(); }

std::string CompareWithGrammar(std::string_view text) {
  const auto verdict = [](bool valid) { return valid ? "valid\n" : "invalid\n"; };
  const ByteBuffer padded = Sealed(text, false);
  return Difference(text, verdict(JsonReader().Read(padded.view()) == JsonFault::kNone),
                    verdict(IsJson(text)));
}

std::string CompareCsvPaths(std::string_view text) {
  const Format format{.syntax = Syntax::kCsv, .header = {"a", "b", "c"}, .columns = {0, 1, 2}};
  const ByteBuffer block = Sealed(text, true);
  Events got(3);
  CsvDecoder().Decode(block.view(), 0, block.size(), true, format, got);

  Events want(3);
  want.lines = static_cast<uint64_t>(std::count(block.view().begin(), block.view().end(), '\n'));
  CsvRow row;
  for (size_t at = 0; at < block.size(); at = row.end) {
    row.Read(block.view(), at, ',', true);
    const std::string_view spelled = block.view().substr(at, row.end - at);
    const bool whole = row.status == CsvRow::Status::kWhole;
    if (whole && IsEmptyCsvRow(spelled, ',')) continue;
    if (!whole || row.cells.size() != 3 || !IsUtf8(spelled)) {
      want.faults.push_back({at});
      continue;
    }
    want.Reserve(1);
    want.extents()[want.size()] = {static_cast<uint32_t>(at), static_cast<uint32_t>(row.end)};
    for (size_t column = 0; column < 3; ++column) {
      const std::string_view cell = CsvCellText(row.cells[column], want.arena);
      want.columns()[column][want.size()] = cell.empty() ? Value::Null() : Value::String(cell);
    }
    want.set_size(want.size() + 1);
  }
  return Difference(text, Describe(got, 3), Describe(want, 3));
}

}  // namespace weir::testing
