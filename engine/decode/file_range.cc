#include "engine/decode/file_range.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "engine/common/limits.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/decode/csv_row.h"
#include "engine/decode/json_scalars.h"
#include "engine/decode/scan.h"
#include "scheduler/stopwatch.h"

namespace weir {
namespace {

// Read with the range, in the hope that its last event ends there.
constexpr size_t kLookAheadBytes = 2048;

// How much further on to read, and then move back. On AMD's Zen 3, the kernel takes four times as
// long if the target's place in its page is just after that of the source.
size_t DetourFor(const char* target, uint64_t offset) {
  constexpr size_t kPageBytes = 4096;
  constexpr size_t kSafeDistance = 32;
  static_assert(kSafeDistance <= kPadding);
  const size_t distance = (reinterpret_cast<uintptr_t>(target) - offset) % kPageBytes;
  return distance > 0 && distance < kSafeDistance ? kSafeDistance : 0;
}

// Exactly `bytes` from `offset`.
absl::Status AppendFromFile(int descriptor, uint64_t offset, size_t bytes, ByteBuffer& into) {
  for (char* to = into.Reserve(bytes + 1); bytes > 0;) {
    const size_t detour = DetourFor(to, offset);
    const ssize_t got = pread(descriptor, to + detour, bytes, static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) return absl::DataLossError(std::generic_category().message(errno));
    if (got == 0) return absl::DataLossError("the file shrank while it was being read");
    if (detour > 0) std::memmove(to, to + detour, static_cast<size_t>(got));
    into.SetEnd(to += got);
    offset += static_cast<size_t>(got);
    bytes -= static_cast<size_t>(got);
  }
  return absl::OkStatus();
}

// The first line start from which a few rows look right; else the first line start.
size_t GuessCsvRowStart(std::string_view text, size_t first_line, size_t stop,
                        const Format& format) {
  constexpr int kLinesTried = 32;
  constexpr int kRowsChecked = 4;
  CsvRow row;
  size_t line = first_line;
  for (int tried = 0; tried < kLinesTried && line < stop; ++tried) {
    int good = 0;
    for (size_t at = line; good < kRowsChecked; ++good, at = row.end) {
      row.Read(text, at, format.delimiter, /*last=*/false);
      if (row.status == CsvRow::Status::kUnfinished) return line;
      const bool right = row.cells.size() == format.header.size() && !row.has_stray_quote;
      if (row.status != CsvRow::Status::kWhole || !right) break;
    }
    if (good == kRowsChecked) return line;
    const size_t line_end = text.find('\n', line);
    // A row that is merely bad says nothing about quotes.
    if (line_end == kNotFound || (tried == 0 && text.find('"', line) == kNotFound)) break;
    line = line_end + 1;
  }
  return first_line;
}

// Looks for the end of an object that is followed by another, and is not itself inside an event.
// That is certain for documents. For elements, it takes a stretch without the end of their array.
class ValueEndSearch {
 public:
  ValueEndSearch(Syntax syntax, size_t from) : syntax_(syntax), from_(from) {}

  // No brace before this is the one.
  size_t searched() const { return from_; }

  // kNotFound if it takes more text.
  size_t Next(std::string_view text) {
    while ((from_ = std::min(text.find('}', from_), text.size())) + kStretchBytes < text.size()) {
      const std::string_view stretch = text.substr(++from_, kStretchBytes);
      if (!StartsObject(stretch)) continue;
      BracketScan scan;
      if (syntax_ == Syntax::kJsonElements) ScanBrackets(stretch, /*first_only=*/false, scan);
      if (scan.outer_close == BracketScan::kNone) return from_;
      from_ += scan.outer_close;
    }
    return kNotFound;
  }

  static constexpr size_t kStretchBytes = 4096;

 private:
  // The quote rules out text inside a string, where it would have a backslash.
  bool StartsObject(std::string_view text) const {
    size_t at = 0;
    for (const char mark : std::string_view(syntax_ == Syntax::kJsonElements ? ",{\"" : "{\"")) {
      at = SkipJsonSpace(text, at);
      if (at == text.size() || text[at++] != mark) return false;
    }
    return true;
  }

  const Syntax syntax_;
  size_t from_;
};

class RangeReader {
 public:
  // Lines need no decoder.
  RangeReader(const FileRange& range, Decoder* decoder, ByteBuffer& text, Events& events)
      : range_(range),
        file_(*range.file),
        base_(range.first_event.value_or(range.begin - 1)),
        decoder_(decoder),
        text_(text),
        events_(events) {}

  absl::StatusOr<RangeResult> Decode() {
    result_.first_event = result_.next_event = range_.end;
    text_.Clear();
    if (base_ >= range_.end || file_.abandoned) return result_;
    const size_t stop = range_.end - base_;
    if (!is_csv() && file_.format->syntax != Syntax::kJsonLines) {
      WEIR_RETURN_IF_ERROR(DecodeValues(stop));
      return result_;
    }
    WEIR_RETURN_IF_ERROR(Read(stop + kLookAheadBytes));
    size_t begin = 0;
    if (!range_.first_event) {
      const size_t line_end = text_.view().substr(0, stop - 1).find('\n');
      if (line_end == kNotFound) {
        text_.Clear();
        return result_;
      }
      begin = line_end + 1;
      if (file_.has_quoted_lines)
        begin = GuessCsvRowStart(text_.view(), begin, stop, *file_.format);
    }
    result_.first_event = base_ + begin;
    result_.text_begin = begin;
    WEIR_RETURN_IF_ERROR(is_csv() ? DecodeCsv(begin, stop) : DecodeLines(begin, stop));
    return result_;
  }

 private:
  bool is_csv() const { return file_.format->syntax == Syntax::kCsv; }
  bool at_end() const { return base_ + text_.size() >= file_.end; }

  absl::Status ReadAt(uint64_t offset, size_t bytes, ByteBuffer& into) {
    Stopwatch stopwatch;
    WEIR_RETURN_IF_ERROR(AppendFromFile(file_.descriptor, offset,
                                        std::min<uint64_t>(bytes, file_.end - offset), into));
    result_.read_seconds += stopwatch.Lap();
    return absl::OkStatus();
  }

  absl::Status Read(size_t bytes) { return ReadAt(base_ + text_.size(), bytes, text_); }

  // Reads as much again as it has beyond `stop`.
  absl::Status ReadFurther(size_t stop) {
    return Read(std::clamp(text_.size() - stop, 4 * kLookAheadBytes, kMaxEventBytes / 8));
  }

  // Rejects the line at `begin`, whose end is not in the text, and finds that end in the file.
  absl::Status SkipOversizeLine(size_t begin) {
    events_.faults.push_back(OversizeFault(begin, text_.view().substr(begin)));
    ++events_.lines;
    ByteBuffer piece;
    for (uint64_t offset = base_ + text_.size(); offset < file_.end; offset += piece.size()) {
      piece.Clear();
      WEIR_RETURN_IF_ERROR(ReadAt(offset, size_t{1} << 20, piece));
      if (const size_t line_end = piece.view().find('\n'); line_end != kNotFound) {
        result_.next_event = offset + line_end + 1;
        return absl::OkStatus();
      }
    }
    result_.next_event = file_.end;
    return absl::OkStatus();
  }

  // Reads on to the end of the line that holds the range's last byte. kNotFound if it is oversize.
  absl::StatusOr<size_t> LastLineEnd(size_t stop) {
    for (size_t from = stop - 1;;) {
      if (const size_t line_end = text_.view().find('\n', from); line_end != kNotFound)
        return line_end + 1;
      if (at_end()) return text_.size();
      if (text_.size() - stop > kMaxEventBytes) return kNotFound;
      from = text_.size();
      WEIR_RETURN_IF_ERROR(ReadFurther(stop));
    }
  }

  absl::Status DecodeLines(size_t begin, size_t stop) {
    WEIR_ASSIGN_OR_RETURN(const size_t end, LastLineEnd(stop));
    size_t whole = end;
    if (end == kNotFound) {
      whole = std::max(begin, text_.view().rfind('\n', stop - 1) + 1);
      WEIR_RETURN_IF_ERROR(SkipOversizeLine(whole));
    } else {
      result_.next_event = base_ + end;
    }
    text_.Truncate(whole);
    if (decoder_ != nullptr) decoder_->Decode(text_, begin, *file_.format, events_);
    return absl::OkStatus();
  }

  absl::Status DecodeCsv(size_t begin, size_t stop) {
    WEIR_ASSIGN_OR_RETURN(const size_t line_end, LastLineEnd(stop));
    if (line_end == kNotFound) return DecodeLines(begin, stop);
    while (true) {
      const bool last = at_end() || text_.size() - stop > 2 * kMaxEventBytes;
      // Whole lines only, so that no character is cut.
      const size_t size = last ? text_.size() : text_.view().rfind('\n') + 1;
      if (const std::optional<size_t> end = decoder_->csv().Decode(
              text_.view().substr(0, size), begin, stop, last, *file_.format, events_)) {
        result_.next_event = base_ + *end;
        return absl::OkStatus();
      }
      events_.Clear();
      WEIR_RETURN_IF_ERROR(ReadFurther(stop));
    }
  }

  // Where an event seems to end, at `from` or after it but before `limit`, or else kNotFound.
  absl::StatusOr<size_t> GuessValueEnd(size_t from, size_t limit, size_t stop) {
    ValueEndSearch search(file_.format->syntax, from - 1);
    size_t end = kNotFound;
    while ((end = search.Next(text_.view())) == kNotFound && search.searched() < limit &&
           !at_end()) {
      WEIR_RETURN_IF_ERROR(ReadFurther(stop));
    }
    return end < limit ? end : kNotFound;
  }

  absl::Status DecodeValues(size_t stop) {
    constexpr size_t kLongestSearch = size_t{1} << 20;
    WEIR_RETURN_IF_ERROR(Read(stop + kLookAheadBytes + ValueEndSearch::kStretchBytes));
    size_t begin = 0;
    if (!range_.first_event) {
      WEIR_ASSIGN_OR_RETURN(begin, GuessValueEnd(1, stop, stop));
      if (begin == kNotFound) return absl::OkStatus();
    }
    result_.first_event = result_.next_event = base_ + begin;
    result_.text_begin = begin;
    WEIR_ASSIGN_OR_RETURN(const size_t end, GuessValueEnd(stop, stop + kLongestSearch, stop));
    if (end != kNotFound) {
      text_.Truncate(end);
      decoder_->Decode(text_, begin, *file_.format, events_);
    }
    result_.gave_up = end == kNotFound || events_.breakage.has_value();
    if (result_.gave_up) {
      events_.Clear();
    } else {
      result_.next_event = base_ + end;
    }
    return absl::OkStatus();
  }

  const FileRange& range_;
  const SplitFile& file_;
  const uint64_t base_;  // of the text, in the file
  Decoder* const decoder_;
  ByteBuffer& text_;
  Events& events_;
  RangeResult result_;
};

}  // namespace

absl::StatusOr<RangeResult> DecodeRange(const FileRange& range, Decoder& decoder, ByteBuffer& text,
                                        Events& events) {
  return RangeReader(range, &decoder, text, events).Decode();
}

absl::StatusOr<RangeResult> ReadLineRange(const FileRange& range, ByteBuffer& text,
                                          Events& events) {
  return RangeReader(range, nullptr, text, events).Decode();
}

}  // namespace weir
