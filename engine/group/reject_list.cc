#include "engine/group/reject_list.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "aggregators/key.h"
#include "engine/common/limits.h"
#include "engine/common/text.h"
#include "engine/decode/scan.h"

namespace weir {
namespace {

// Counts a batch's lines up to ascending offsets.
class LineCounter {
 public:
  explicit LineCounter(const Batch& batch) : batch_(batch), counted_(batch.text_begin) {}

  uint64_t Before(size_t offset) {
    const std::string_view text = batch_.text.view();
    offset = std::clamp(offset, counted_, std::max(counted_, text.size()));
    if (batch_.format->syntax == Syntax::kValues) {
      for (; counted_ < offset; ++lines_) {
        const char* at = text.data() + counted_;
        for (size_t field = 0; field < batch_.plan.events.fields.size(); ++field) UnpackValue(at);
        counted_ = static_cast<size_t>(at + 1 - text.data());
      }
    } else if (offset > counted_) {
      lines_ += CountLineEnds(text.substr(counted_, offset - counted_));
      counted_ = offset;
    }
    return lines_;
  }

 private:
  const Batch& batch_;
  size_t counted_;
  uint64_t lines_ = 0;
};

constexpr auto kByOffset = [](const auto& left, const auto& right) {
  return left.offset < right.offset;
};

}  // namespace

uint64_t LinesBefore(const Batch& batch, size_t offset) {
  return LineCounter(batch).Before(offset);
}

void AccountForEveryLine(Batch& batch) {
  const std::string_view text = batch.text.view();
  const auto line_at = [&](size_t at) { return text.substr(at, text.find('\n', at) + 1 - at); };
  std::vector<Fault>& faults = batch.events.faults;
  for (Fault& fault : faults) {
    if (fault.reason != Reason::kLimit || fault.offset >= text.size()) continue;
    const std::string_view event = WithoutLineEnd(line_at(fault.offset));
    if (event.size() <= kMaxEventBytes) fault.event = event;
  }
  if (batch.events.lines <= batch.events.size() + faults.size()) return;
  for (size_t at = batch.text_begin; at < text.size();) {
    const std::string_view line = line_at(at);
    if (Trimmed(line).empty()) {
      faults.push_back({at, Reason::kSyntax, "not valid JSON: expected exactly one value",
                        std::string(WithoutLineEnd(line))});
    }
    at += line.size();
  }
}

RejectList::RejectList(std::vector<Fault>& faults, const Batch& batch, const std::string& source) {
  if (!std::is_sorted(faults.begin(), faults.end(), kByOffset)) {
    std::stable_sort(faults.begin(), faults.end(), kByOffset);
  }
  LineCounter lines(batch);
  rejects_.reserve(faults.size());
  for (Fault& fault : faults) {
    const uint64_t line = lines.Before(fault.offset) + 1 - fault.lines_back;
    rejects_.push_back(
        {fault.offset,
         {fault.reason, std::move(fault.message), source, line, std::move(fault.event)}});
  }
}

void RejectList::Merge(RejectList other) {
  const auto middle =
      rejects_.insert(rejects_.end(), std::make_move_iterator(other.rejects_.begin()),
                      std::make_move_iterator(other.rejects_.end()));
  std::inplace_merge(rejects_.begin(), middle, rejects_.end(), kByOffset);
}

std::vector<Reject> RejectList::Take(uint64_t lines_before_block) {
  std::vector<Reject> rejects;
  rejects.reserve(rejects_.size());
  for (Placed& placed : std::exchange(rejects_, {})) {
    placed.reject.line += lines_before_block;
    rejects.push_back(std::move(placed.reject));
  }
  return rejects;
}

}  // namespace weir
