#include "engine/decode/splitter.h"

#include <algorithm>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/decode/scan.h"
#include "engine/decode/sniff.h"

namespace weir {

absl::Status Splitter::Cut(Urgency urgency, absl::FunctionRef<void(Block)> emit) {
  if (urgency == Urgency::kWhenWorthIt && pending_.size() < worth_a_look_) return absl::OkStatus();
  const bool last = urgency == Urgency::kEndOfInput;
  pending_.Seal();
  if (framer_ == nullptr) {
    WEIR_ASSIGN_OR_RETURN(Sniffed sniffed, Sniff(pending_.view(), last, name_, spec_, fields_));
    framer_ = std::move(sniffed.framer);
    if (sniffed.header_bytes > 0) emit(Take({sniffed.header_bytes}, last));
  }
  while (framer_ != nullptr && !broken_ && (last || !pending_.empty())) {
    Frame frame = framer_->Next({pending_.data(), pending_.size()}, last);
    broken_ = frame.breakage.has_value();
    if (frame.size == 0 && !broken_) break;
    emit(Take(std::move(frame), last));
  }
  if (broken_) pending_.Clear();
  // An unfinished event is scanned from its start each time, so the steps must grow with it.
  constexpr size_t kLongEventBytes = 4096;
  worth_a_look_ = pending_.size() < kLongEventBytes ? 0 : pending_.size() + pending_.size() / 4;
  return absl::OkStatus();
}

std::string_view Splitter::Unfinished() const {
  const std::string_view text = pending_.view();
  if (framer_ == nullptr || !framer_->separates_with_commas()) return text;
  return text.substr(std::min(text.find_first_not_of(", \t\r\n"), text.size()));
}

void Splitter::DropFrom(Frame& frame) {
  const size_t bytes = std::min<uint64_t>(frame.size, left_to_drop());
  pending_.RemovePrefix(bytes);
  offset_ += bytes;
  frame.size -= bytes;
  if (frame.size == 0) frame.format = nullptr;
  std::erase_if(frame.faults, [bytes](const Fault& fault) { return fault.offset < bytes; });
  for (Fault& fault : frame.faults) fault.offset -= bytes;
  if (frame.breakage) frame.breakage->offset -= std::min(bytes, frame.breakage->offset);
}

Block Splitter::Take(Frame frame, bool last) {
  if (left_to_drop() > 0) DropFrom(frame);
  Block block{.format = std::move(frame.format),
              .input_offset = offset_,
              .faults = std::move(frame.faults),
              .breakage = std::move(frame.breakage)};
  offset_ += frame.size;
  if (block.format == nullptr) {
    block.skipped_bytes = frame.size;
    block.skipped_lines = CountLineEnds(pending_.view().substr(0, frame.size));
    pending_.RemovePrefix(frame.size);
    return block;
  }
  if (block.breakage && block.breakage->offset > frame.size) {
    // What lies before the damage is only for counting its line.
    block.skipped_bytes = block.breakage->offset - frame.size;
    block.skipped_lines = CountLineEnds(pending_.view().substr(frame.size, block.skipped_bytes));
  }
  // The block keeps the buffer if it fills most of it, and the rest moves to a new one.
  if (last && frame.size == pending_.size()) {
    block.text.swap(pending_);
  } else if (frame.size >= pending_.capacity() / 4) {
    if (buffers_ != nullptr) block.text = buffers_->Take(frame.size);
    block.text.Reserve(pending_.size() + kPadding);
    block.text.Append(pending_.view().substr(frame.size));
    block.text.swap(pending_);
    block.text.Truncate(frame.size);
  } else {
    block.text.Reserve(frame.size + 1);
    block.text.Append(pending_.view().substr(0, frame.size));
    pending_.RemovePrefix(frame.size);
  }
  return block;
}

}  // namespace weir
