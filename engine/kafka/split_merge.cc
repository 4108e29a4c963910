#include "engine/kafka/split_merge.h"

#include <algorithm>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir::kafka {

absl::Status SplitMerge::Take(const Record& record, Millis now) {
  absl::Status status = Interpret(record, now);
  if (status.ok()) return status;
  return {status.code(), Concat(held_.name(), ", offset ", record.offset, ": ", status.message())};
}

absl::Status SplitMerge::Interpret(const Record& record, Millis now) {
  for (const auto& [name, text] : record.headers()) {
    if (name == kLabelHeader) {
      WEIR_ASSIGN_OR_RETURN(const Label label, ReadLabel(text));
      return TakePartial(label, record);
    }
    if (name == kReportHeader) {
      WEIR_ASSIGN_OR_RETURN(const Report report, ReadReport(text));
      return TakeReport(report, record.offset, now);
    }
  }
  return absl::DataLossError("this message is not from weir group --partials");
}

absl::Status SplitMerge::CheckWriter(int64_t job) {
  if (job_ == 0) job_ = job;
  if (job == job_) return absl::OkStatus();
  return absl::DataLossError(
      "another consumer group wrote this, and its events might count twice; give each job a topic "
      "of partials of its own");
}

absl::Status SplitMerge::TakePartial(const Label& label, const Record& record) {
  WEIR_RETURN_IF_ERROR(CheckWriter(label.job));
  const std::string_view bytes = record.value.value_or("");
  std::vector<Unsealed>& unsealed = sources_[label.source].unsealed;
  const auto last = std::find_if(unsealed.rbegin(), unsealed.rend(),
                                 [&](const Unsealed& each) { return each.label.run == label.run; });
  // A writer's retry, where it is not idempotent.
  if (last != unsealed.rend() && label.index <= last->label.index) return absl::OkStatus();
  if (label.at == 0 || last == unsealed.rend()) {
    unsealed.push_back({label, record.offset, std::string(bytes)});
  } else {
    last->bytes += bytes;
    last->label.index = label.index;
  }
  return absl::OkStatus();
}

absl::Status SplitMerge::TakeReport(const Report& report, int64_t offset, Millis now) {
  WEIR_RETURN_IF_ERROR(CheckWriter(report.job));
  const Seal& seal = report.seal;
  Source& source = sources_[report.source];
  for (Unsealed& partial : std::exchange(source.unsealed, {})) {
    const Label& label = partial.label;
    if (label.run == seal.run && label.index < seal.messages) {
      const bool was_delivered = offset < from_.read_to && label.window_end <= from_.watermark;
      if (!was_delivered) WEIR_RETURN_IF_ERROR(Merge(partial, report.splits));
    } else if (label.run == seal.run || label.since >= seal.stamp) {
      source.unsealed.push_back(std::move(partial));
    }
  }
  if (seal.stamp <= source.stamp) return absl::OkStatus();
  source.stamp = seal.stamp;
  source.report_offset = offset;
  confluence_.Expect(static_cast<size_t>(report.sources));
  confluence_.Note(report.source, report.progress, now);
  return absl::OkStatus();
}

absl::Status SplitMerge::Merge(const Unsealed& partial, int64_t splits) {
  if (!confluence_.started()) WEIR_RETURN_IF_ERROR(start_(confluence_, partial.bytes, splits));
  int64_t& first = open_.try_emplace(partial.label.window_end, partial.offset).first->second;
  first = std::min(first, partial.offset);
  return confluence_.Add(Concat("the partial at offset ", partial.offset), partial.bytes,
                         partial.label.window_end);
}

bool SplitMerge::replaying() const {
  return held_.next < from_.read_to && !held_.silent_since && !held_.finished;
}

absl::Status SplitMerge::Advance(Millis now, bool drained) {
  if (replaying()) return absl::OkStatus();
  WEIR_RETURN_IF_ERROR(confluence_.Advance(now, drained && held_.silent_since));
  open_.erase(open_.begin(), open_.upper_bound(confluence_.emitted()));
  return absl::OkStatus();
}

Commit SplitMerge::CommitOf(size_t slot) const {
  int64_t offset = held_.next;
  for (const auto& [window_end, first] : open_) offset = std::min(offset, first);
  for (const auto& [number, source] : sources_) {
    offset = std::min(offset, source.report_offset);
    if (!source.unsealed.empty()) offset = std::min(offset, source.unsealed.front().offset);
  }
  return {slot, offset, ToText(Bookmark{job_, held_.next, confluence_.emitted()})};
}

}  // namespace weir::kafka
