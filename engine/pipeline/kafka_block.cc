#include "engine/pipeline/kafka_block.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/common/floor_divide.h"

namespace weir::pipeline {
namespace {

constexpr size_t kOwnMetadata = 8;

}  // namespace

KafkaBlock::KafkaBlock(std::unique_ptr<Work> work, const Shape& shape, Receipt receipt)
    : BlockJob(std::move(work)), shape_(shape) {
  work_->memory()->receipts.push_back(std::move(receipt));
}

void KafkaBlock::Add(const Origin& origin, const kafka::Record& record) {
  Arena& arena = work_->arena();
  const std::vector<kafka::Header> headers = record.headers();
  const size_t members = headers.size() + kOwnMetadata;
  const std::span metadata(arena.Allocate<bloblang::Member>(members), members);
  for (size_t at = 0; at < headers.size(); ++at) {
    metadata[at] = {bloblang::CopyText(headers[at].name, arena),
                    Datum::String(bloblang::CopyText(headers[at].value, arena))};
  }
  ByteBuffer& text = work_->memory()->text;
  text.Append(record.value.value_or(""));
  entries_.push_back({origin, record.offset, record.timestamp_ms(), text.size(), !record.value,
                      bloblang::CopyText(record.key(), arena), metadata});
  text.Append('\n');
}

Datum KafkaBlock::MetadataOf(const Entry& entry) const {
  const std::array<bloblang::Member, kOwnMetadata> own{{
      {"kafka_key", shape_.key_is_bytes ? Datum::Bytes(entry.key) : Datum::String(entry.key)},
      {"kafka_lag", Datum::Int(std::max<int64_t>(entry.origin.end - entry.offset - 1, 0))},
      {"kafka_offset", Datum::Int(entry.offset)},
      {"kafka_partition", Datum::Int(entry.origin.partition)},
      {"kafka_timestamp_ms", Datum::Int(entry.timestamp_ms)},
      {"kafka_timestamp_unix", Datum::Int(FloorDivide(entry.timestamp_ms, 1000))},
      {"kafka_tombstone_message", Datum::Bool(entry.is_tombstone)},
      {"kafka_topic", Datum::String(work_->arena().Copy(*entry.origin.topic))},
  }};
  std::ranges::copy(own, entry.metadata.end() - kOwnMetadata);
  return entry.metadata.size() == kOwnMetadata ? Datum::Object(entry.metadata.data(), kOwnMetadata)
                                               : bloblang::MakeObject(entry.metadata);
}

void KafkaBlock::Prepare(int worker) {
  Memory& memory = *work_->memory();
  memory.text.Seal();
  const std::string_view text = memory.text.view();
  const Events& events = memory.events;
  if (JsonDecoder* const decoder = work_->runtime.decoder(worker))
    decoder->Decode(text, 0, Syntax::kJsonLines, memory.events);
  work_->tally.events = entries_.size();
  work_->tally.bytes = text.size() - entries_.size();
  size_t begin = 0;
  uint32_t row = 0;
  for (const Entry& entry : entries_) {
    Message& message = work_->found.emplace_back(text.substr(begin, entry.end - begin));
    message.trace = {entry.origin.topic, static_cast<uint64_t>(entry.offset)};
    message.metadata = MetadataOf(entry);
    // A value of several lines has no row of its own.
    while (row < events.size() && events.extents()[row].begin < begin) ++row;
    if (row < events.size() && events.extents()[row].begin == begin &&
        events.extents()[row].end == entry.end + 1) {
      message.SetCells(events.columns(), row);
    }
    begin = entry.end + 1;
  }
}

void KafkaBlock::Apply(int /*worker*/) {
  for (size_t first = 0, last = 0; first < entries_.size(); first = last) {
    const size_t begin = first == 0 ? 0 : entries_[first - 1].end + 1;
    const auto fits = [&](size_t index) {
      return shape_.batch_bytes > 0 &&
             entries_[index].origin.topic == entries_[first].origin.topic &&
             entries_[index].end - begin - (index - first) <= shape_.batch_bytes;
    };
    for (last = first + 1; last < entries_.size() && fits(last);) ++last;
    shape_.next->Write(Batch(work_->found).subspan(first, last - first), *work_);
  }
}

}  // namespace weir::pipeline
