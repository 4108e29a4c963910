#include <algorithm>
#include <utility>

#include "engine/common/limits.h"
#include "engine/decode/csv_row.h"
#include "engine/decode/framer.h"
#include "engine/decode/scan.h"

namespace weir {
namespace {

class LineFramer final : public Framer {
 public:
  explicit LineFramer(std::shared_ptr<const Format> format) : format_(std::move(format)) {}

  Frame Next(std::span<char> bytes, bool last) override {
    const std::string_view text(bytes.data(), bytes.size());
    if (skipping_) {
      const size_t line_end = text.find('\n');
      skipping_ = line_end == std::string_view::npos;
      return {skipping_ ? text.size() : line_end + 1};
    }
    size_t size = last && text.size() <= kLargestFrameBytes ? text.size() : WholeRows(text, last);
    if (size == 0 && last) size = text.size();
    // One more for the CR of a line end whose LF has not come yet.
    if (size > 0 || text.size() <= kMaxEventBytes + 1) return {size, format_};
    skipping_ = true;
    return {kMaxEventBytes, nullptr, {OversizeFault(0, text)}};
  }

  std::shared_ptr<const Format> SplittableFormat() const override {
    return skipping_ ? nullptr : format_;
  }

 private:
  // Much text can pile up behind an open quote, or before the framing is known. It leaves in
  // frames of about this size, since a block's columns are larger than its text.
  static constexpr size_t kLargestFrameBytes = size_t{4} << 20;

  size_t WholeRows(std::string_view text, bool last) {
    const std::string_view front = text.substr(0, kLargestFrameBytes);
    if (format_->syntax != Syntax::kCsv) {
      const size_t line_end = front.rfind('\n');
      return (line_end == std::string_view::npos ? text.find('\n') : line_end) + 1;
    }
    size_t end = 0;
    for (; end < front.size(); end = row_.end) {
      if (front.find('"', end) == std::string_view::npos) {
        end = std::max(end, front.rfind('\n') + 1);
      } else {
        IndexCsv(front, end, format_->delimiter, index_);
        end = static_cast<uint32_t>(index_.ends[index_.count] + 1);
      }
      row_.Read(text, end, format_->delimiter, last);
      if (row_.status == CsvRow::Status::kUnfinished) break;
    }
    return end;
  }

  const std::shared_ptr<const Format> format_;
  bool skipping_ = false;  // the rest of an oversize line
  CsvIndex index_;
  CsvRow row_;
};

}  // namespace

std::unique_ptr<Framer> NewLineFramer(std::shared_ptr<const Format> format) {
  return std::make_unique<LineFramer>(std::move(format));
}

}  // namespace weir
