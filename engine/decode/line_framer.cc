#include <cstring>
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
    const size_t size = last ? text.size() : WholeRows(text);
    // One more for the CR of a line end whose LF has not come yet.
    if (size > 0 || text.size() <= kMaxEventBytes + 1) return {size, format_};
    skipping_ = true;
    return {kMaxEventBytes, nullptr, {OversizeFault(0, text)}};
  }

  std::shared_ptr<const Format> SplittableFormat() const override {
    return skipping_ ? nullptr : format_;
  }

 private:
  size_t WholeRows(std::string_view text) {
    if (format_->syntax != Syntax::kCsv || text.find('"') == std::string_view::npos) {
      const void* const line_end = memrchr(text.data(), '\n', text.size());
      return line_end == nullptr
                 ? 0
                 : static_cast<size_t>(static_cast<const char*>(line_end) - text.data()) + 1;
    }
    for (size_t end = 0;; end = row_.end) {
      IndexCsv(text, end, format_->delimiter, index_);
      end = static_cast<uint32_t>(index_.ends[index_.count] + 1);
      row_.Read(text, end, format_->delimiter, /*last=*/false);
      if (row_.status == CsvRow::Status::kUnfinished) return end;
    }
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
