#include "engine/decode/event_reader.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/common/text.h"
#include "engine/decode/scan.h"

namespace weir {

uint64_t EventReader::Batch::LineAt(size_t text_offset) const {
  return first_line + CountLineEnds(text.substr(0, text_offset));
}

EventReader::EventReader(std::string name, const InputSpec& input, std::vector<FieldPath> fields,
                         Visit visit)
    : name_(std::move(name)),
      fields_(std::move(fields)),
      visit_(std::move(visit)),
      splitter_(name_, input, fields_),
      decoder_(fields_),
      events_(std::make_unique<Events>(fields_.size())) {}

absl::Status EventReader::Add(std::string_view text) {
  splitter_.pending().Append(text);
  return Cut(Splitter::Urgency::kWhenWorthIt);
}

absl::Status EventReader::Finish() { return Cut(Splitter::Urgency::kEndOfInput); }

std::shared_ptr<const Format> EventReader::csv_format() const {
  std::shared_ptr<const Format> format = splitter_.SplittableFormat();
  return format != nullptr && format->syntax == Syntax::kCsv ? format : nullptr;
}

absl::Status EventReader::Cut(Splitter::Urgency urgency) {
  absl::Status status;
  const absl::Status cut = splitter_.Cut(urgency, [&](Block block) {
    if (status.ok()) status = Read(block);
  });
  return cut.ok() ? status : absl::Status(cut.code(), Concat(name_, ": ", cut.message()));
}

const Format& EventReader::FormatOf(const Block& block) {
  static const Format none;
  if (block.format == nullptr) return none;
  if (block.format->syntax != Syntax::kCsv || !fields_.empty()) return *block.format;
  if (!all_columns_) {
    std::vector<size_t>& columns = all_columns_.emplace(*block.format).columns;
    columns.resize(block.format->header.size());
    std::iota(columns.begin(), columns.end(), 0);
    events_ = std::make_unique<Events>(columns.size());
  }
  return *all_columns_;
}

absl::Status EventReader::Read(Block& block) {
  const Format& format = FormatOf(block);
  Events& events = *events_;
  events.Clear();
  if (!block.text.empty()) decoder_.Decode(block.text, 0, format, events);
  Batch batch{format, block.text.view(), events, block.input_offset, line_};

  std::vector<Fault>& faults = events.faults;
  faults.insert(faults.end(), block.faults.begin(), block.faults.end());
  std::stable_sort(faults.begin(), faults.end(), [](const Fault& left, const Fault& right) {
    return left.offset < right.offset;
  });
  size_t counted = 0;
  uint64_t line = line_;
  for (Fault& fault : faults) {
    const size_t offset = std::min(fault.offset, batch.text.size());
    line += CountLineEnds(batch.text.substr(counted, offset - counted));
    counted = offset;
    batch.rejects.push_back({fault.reason, std::move(fault.message), name_, line - fault.lines_back,
                             std::move(fault.event)});
  }
  line_ += CountLineEnds(batch.text) + block.skipped_lines;

  absl::Status status = visit_(batch);
  if (const auto& damage = events.breakage ? events.breakage : block.breakage) {
    const uint64_t at = damage->offset < batch.text.size() ? batch.LineAt(damage->offset) : line_;
    status.Update(absl::DataLossError(Concat(name_, ":", at, ": ", damage->message)));
  }
  return status;
}

}  // namespace weir
