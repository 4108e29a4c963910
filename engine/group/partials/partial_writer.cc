#include "engine/group/partials/partial_writer.h"

#include <algorithm>

#include "engine/group/radix_sort.h"
#include "engine/group/spec_bytes.h"

namespace weir {
namespace {

// Of the records in one partial, and in the unfinished ones of all splits.
constexpr size_t kMostPartialBytes = size_t{256} << 10;
constexpr size_t kMostUnfinishedBytes = size_t{16} << 20;

}  // namespace

void RecordPiece::Fill(std::span<const Segment> segments) {
  records.Clear();
  stretches.clear();
  for (const Segment& segment : segments) {
    assigned_.clear();
    for (const GroupRef& group : segment.groups) {
      plan_.Prefetch(
          segment.groups[std::min(assigned_.size() + 16, segment.groups.size() - 1)].entry());
      const uint64_t hash = splits_ == 1 ? 0 : StableHash(plan_.KeyOf(group.entry()));
      assigned_.push_back({(hash & UINT32_MAX) * splits_ >> 32, &group});
    }
    RadixSort(std::span(assigned_), [](const Assigned& each) { return each.split; });
    for (const Assigned& each : assigned_) {
      writer_.Append(each.group->entry(), each.group->place, records);
      if (&each == &assigned_.back() || (&each + 1)->split != each.split) {
        stretches.push_back({segment.window, static_cast<uint32_t>(each.split), records.size(),
                             false, segment.groups[0].place});
      }
    }
    if (segment.closes_window) stretches.push_back({segment.window, 0, records.size(), true, 0});
  }
}

PartialWriter::PartialWriter(const Plan& plan, const PartialsSpec& spec)
    : plan_(plan),
      spec_(spec),
      spec_bytes_(SpecBytes(plan.spec)),
      partial_bytes_(std::min(kMostPartialBytes, kMostUnfinishedBytes / spec.splits)),
      splits_(spec.splits) {}

std::string_view PartialWriter::Add(const RecordPiece& piece) {
  out_.Clear();
  size_t begin = 0;
  for (const RecordPiece::Stretch& stretch : piece.stretches) {
    std::string_view records = piece.records.view().substr(begin, stretch.end - begin);
    begin = stretch.end;
    if (first_place_ == 0) first_place_ = stretch.first_place;
    ByteBuffer& unfinished = splits_[stretch.split].records;
    while (unfinished.size() + records.size() > partial_bytes_) {
      std::string_view taken = WholeRecords(records.substr(0, partial_bytes_ - unfinished.size()));
      if (taken.empty() && unfinished.empty()) taken = WholeRecords(records, 1);
      unfinished.Append(taken);
      records.remove_prefix(taken.size());
      Flush(*stretch.window, stretch.split, /*last=*/false);
    }
    unfinished.Append(records);
    if (!stretch.closes_window) continue;
    for (uint32_t split = 0; split < spec_.splits; ++split)
      Flush(*stretch.window, split, /*last=*/true);
    ++turn;
    first_place_ = 0;
  }
  return out_.view();
}

std::string_view PartialWriter::End(const Counters& counters) {
  out_.Clear();
  for (uint32_t split = 0; split < spec_.splits; ++split) {
    Partial partial = Heading(split);
    partial.ends_output = true;
    partial.events = Fates::Of(counters);
    partial.events.Add(repeated);
    partial.earlier = earlier;
    partial.earlier.Add(repeated);
    AppendPartial(partial, out_);
  }
  return out_.view();
}

Partial PartialWriter::Heading(uint32_t split) const {
  return {{.source = spec_.source, .split = split, .splits = spec_.splits}, spec_bytes_, turn};
}

void PartialWriter::Flush(const WindowLabel& window, uint32_t split, bool last) {
  Split& unfinished = splits_[split];
  Partial partial = Heading(split);
  partial.window_start = TimeOfEdge(plan_.grid.Start(window.window));
  partial.window_end = TimeOfEdge(plan_.grid.End(window.window));
  partial.piece = std::exchange(unfinished.pieces, last ? 0 : unfinished.pieces + 1);
  partial.last_piece = last;
  partial.first_place = first_place_;
  partial.last_place = events;
  partial.further = window.further;
  partial.early = window.early;
  partial.records = unfinished.records.view();
  AppendPartial(partial, out_);
  unfinished.records.Clear();
  if (unfinished.records.capacity() > 4 * partial_bytes_) unfinished.records = {};
}

}  // namespace weir
