#include "engine/pipeline/scanners.h"

#include <algorithm>
#include <utility>

#include "aggregators/utf8.h"
#include "engine/bloblang/csv.h"
#include "engine/bloblang/json.h"
#include "engine/common/limits.h"
#include "engine/common/text.h"
#include "engine/pipeline/archives.h"

namespace weir::pipeline {
namespace {

// Keeps a scan's line at the place in the text that it was last moved to.
class LineCounter {
 public:
  explicit LineCounter(Scan& scan) : scan_(scan), counted_(scan.work.memory()->text.data()) {}

  void MoveTo(const char* place) {
    scan_.lines += static_cast<uint64_t>(std::count(std::exchange(counted_, place), place, '\n'));
  }

 private:
  Scan& scan_;
  const char* counted_;
};

class LineScanner final : public Scanner {
 public:
  LineScanner(std::string delimiter, bool omits_empty)
      : custom_(std::move(delimiter)), omits_empty_(omits_empty) {}

  std::string_view delimiter() const override {
    return custom_.empty() ? std::string_view("\n") : custom_;
  }

  absl::StatusOr<size_t> Cut(std::string_view text, bool /*at_end*/) override {
    if (delimiter().size() == 1) return text.rfind(delimiter()[0]) + 1;
    size_t end = 0;
    for (size_t at = 0; (at = bloblang::FindText(text.substr(end), custom_)) != kNotFound;)
      end += at + custom_.size();
    return end;
  }

  bool keeps_every_line() const override { return custom_.empty() && !omits_empty_; }

  void Split(Scan& scan) const override {
    Memory& memory = *scan.work.memory();
    if (!memory.text.view().ends_with('\n') && custom_.empty()) memory.text.Append('\n');
    memory.text.Seal();
    const std::string_view text = memory.text.view();
    const Events& events = memory.events;
    if (scan.decoder != nullptr && custom_.empty())
      scan.decoder->Decode(text, scan.begin, Syntax::kJsonLines, memory.events);
    uint32_t row = 0;
    for (size_t begin = scan.begin, end = 0; begin < text.size();
         begin = end + delimiter().size(), ++scan.lines) {
      const bool is_decoded = row < events.size() && events.extents()[row].begin == begin;
      end = is_decoded ? events.extents()[row++].end - 1
                       : begin + std::min(bloblang::FindText(text.substr(begin), delimiter()),
                                          text.size() - begin);
      std::string_view line = text.substr(begin, end - begin);
      if (custom_.empty() && line.ends_with('\r')) line.remove_suffix(1);
      if (line.size() > kMaxEventBytes) {
        scan.Reject(line, Reason::kLimit, {});
      } else if (is_decoded) {
        scan.Add(line).SetCells(events.columns(), row - 1);
      } else if (!line.empty() || !omits_empty_) {
        scan.Add(line);
      }
    }
  }

 private:
  const std::string custom_;
  const bool omits_empty_;
};

class CsvScanner final : public Scanner {
 public:
  explicit CsvScanner(CsvSettings settings)
      : settings_(std::move(settings)), rules_{settings_.delimiter, settings_.lazy_quotes} {}

  absl::StatusOr<size_t> Cut(std::string_view text, bool at_end) override {
    std::vector<Datum> cells;
    if (width_ == 0) {
      std::string_view rest = text;
      const std::optional<bloblang::CsvRow> row =
          bloblang::TakeCsvRow(rest, rules_, &arena_, cells);
      if (!row || (row->open && !at_end)) return 0;
      if (settings_.has_header && !row->fault.empty())
        return absl::DataLossError(Concat("in the header, ", row->fault));
      width_ = cells.size();
      for (size_t at = 0; settings_.has_header && at < width_; ++at)
        names_.push_back(DeepCopy(cells[at], arena_));
    }
    // Before the first quote, every line end is a row's end.
    size_t end = text.substr(0, text.find('"')).rfind('\n') + 1;
    std::string_view rest = text.substr(end);
    for (std::optional<bloblang::CsvRow> row;
         (row = bloblang::TakeCsvRow(rest, rules_, nullptr, cells)) && !row->open;) {
      end = text.size() - rest.size();
    }
    return end;
  }

  void Split(Scan& scan) const override {
    Work& work = scan.work;
    std::string_view rest = work.memory()->text.view();
    std::vector<Datum> cells;
    LineCounter lines(scan);
    if (scan.is_first && settings_.has_header) bloblang::TakeCsvRow(rest, rules_, nullptr, cells);
    while (const std::optional<bloblang::CsvRow> row =
               bloblang::TakeCsvRow(rest, rules_, &work.arena(), cells)) {
      lines.MoveTo(row->text.data());
      std::string fault(row->fault);
      if (fault.empty() && cells.size() != width_)
        fault = Concat("the row has ", cells.size(), " cells, not ", width_);
      if (!fault.empty() && !settings_.flags_bad_rows) {
        scan.Reject(row->text, Reason::kSyntax, fault);
        continue;
      }
      Message& message = scan.Add(row->text);
      message.SetDocument(bloblang::CsvRecord(names_, cells, work.arena()));
      if (!fault.empty()) work.Flag(message, fault);
    }
    lines.MoveTo(rest.data());
  }

  void Number(Message& message, uint64_t unit, Work& work) const override {
    if (settings_.numbers_rows) work.SetMetadata(message, "csv_row", Datum::Int(unit));
  }

 private:
  const CsvSettings settings_;
  const bloblang::CsvRules rules_;
  // Set before the first block is cut.
  size_t width_ = 0;
  std::vector<Datum> names_;
  Arena arena_;
};

class JsonScanner final : public Scanner {
 public:
  explicit JsonScanner(bool in_array) : in_array_(in_array) {}

  absl::StatusOr<size_t> Cut(std::string_view text, bool at_end) override {
    size_t end = 0;
    for (std::string_view rest = text;; end = text.size() - rest.size()) {
      const std::optional<Step> step = TakeStep(rest, is_inside_);
      // What came before the damage is a block first.
      if (!step && end > 0 && !at_end) return end;
      if (!step)
        return absl::DataLossError(is_inside_ ? "expected a comma or the end of the array"
                                              : "expected an array");
      if (step->is_blank || (rest.empty() && !at_end)) break;
      is_inside_ = in_array_ && !step->closes;
    }
    if (at_end && is_inside_) return absl::DataLossError("the array is cut short");
    return end;
  }

  void Split(Scan& scan) const override {
    std::string_view rest = scan.work.memory()->text.view();
    LineCounter lines(scan);
    // Cut() has checked which mark stands where.
    while (const std::optional<Step> step = TakeStep(rest, !Trimmed(rest).starts_with('['))) {
      if (step->is_blank) break;
      if (step->closes) continue;
      lines.MoveTo(step->value.data());
      const Datum document =
          bloblang::ParseJson(step->value, bloblang::Numbers::kAsSpelled, scan.work.arena());
      document.failed() ? scan.Reject(step->value, Reason::kSyntax, document.text())
                        : scan.Add(step->value).SetDocument(document);
    }
    lines.MoveTo(rest.data());
  }

 private:
  // A value with the bracket or comma before it, or the end of an array.
  struct Step {
    std::string_view value;
    bool closes = false;
    bool is_blank = false;
  };

  std::optional<Step> TakeStep(std::string_view& rest, bool is_inside) const {
    const auto take = [&](char mark) {
      rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(" \t\r\n")));
      const bool found = rest.starts_with(mark);
      if (found) rest.remove_prefix(1);
      return found;
    };
    if (in_array_) {
      const bool opens = take(is_inside ? ',' : '[');
      if (opens != is_inside && take(']')) return Step{.closes = true};
      if (!opens && !rest.empty()) return std::nullopt;
    }
    const std::string_view value = bloblang::TakeJsonValue(rest);
    return Step{.value = value, .is_blank = value.empty()};
  }

  const bool in_array_;
  bool is_inside_ = false;
};

class ChunkScanner : public Scanner {
 public:
  explicit ChunkScanner(size_t size) : size_(size == 0 ? SIZE_MAX : size) {}

  absl::StatusOr<size_t> Cut(std::string_view text, bool /*at_end*/) override {
    return text.size() / size_ * size_;
  }

  void Split(Scan& scan) const override {
    for (std::string_view rest = scan.work.memory()->text.view(); !rest.empty(); ++scan.lines) {
      scan.Add(rest.substr(0, size_));
      rest.remove_prefix(std::min(size_, rest.size()));
    }
  }

 private:
  const size_t size_;
};

class TarScanner final : public ChunkScanner {
 public:
  TarScanner() : ChunkScanner(0) {}

  void Split(Scan& scan) const override {
    const std::string_view bytes = scan.work.memory()->text.view();
    std::vector<ArchiveEntry> entries;
    const absl::Status status = ReadArchive(ArchiveFormat::kTar, bytes, scan.work.arena(), entries);
    if (!status.ok()) return scan.Reject(bytes, Reason::kSyntax, Std(status.message()));
    for (const auto& [name, content] : entries) {
      if (!name.ends_with('/'))
        scan.work.SetMetadata(scan.Add(content), "tar_name", Datum::String(name));
      ++scan.lines;
    }
  }
};

}  // namespace

void Scan::Reject(std::string_view text, Reason reason, std::string_view why) {
  const bool is_oversize = reason == Reason::kLimit;
  work.rejects.push_back(
      {reason, std::string(is_oversize ? kOversizeMessage : why), *source, lines + 1,
       std::string(is_oversize ? Utf8Prefix(text, kShownOfOversizeBytes) : text)});
  ++units;
}

std::unique_ptr<Scanner> NewLineScanner(std::string delimiter, bool omits_empty) {
  return std::make_unique<LineScanner>(std::move(delimiter), omits_empty);
}
std::unique_ptr<Scanner> NewCsvScanner(CsvSettings settings) {
  return std::make_unique<CsvScanner>(std::move(settings));
}
std::unique_ptr<Scanner> NewJsonScanner(bool in_array) {
  return std::make_unique<JsonScanner>(in_array);
}
std::unique_ptr<Scanner> NewChunkScanner(size_t size) {
  return std::make_unique<ChunkScanner>(size);
}
std::unique_ptr<Scanner> NewTarScanner() { return std::make_unique<TarScanner>(); }

}  // namespace weir::pipeline
