#include "engine/kafka/history.h"

#include <algorithm>

namespace weir::kafka {
namespace {

// A broker takes 4,096 bytes of metadata.
constexpr size_t kMostClockSteps = 128;
constexpr size_t kMostLatestSteps = 4096;

// Leaves the step that holds at `offset` first.
void DropBefore(int64_t offset, std::deque<History::Step>& steps) {
  while (steps.size() > 1 && steps[1].offset <= offset) steps.pop_front();
}

}  // namespace

History::History(int64_t offset, const Bookmark& from, bool resumes_anywhere)
    : resumes_anywhere_(resumes_anywhere),
      latest_{{offset, from.latest}},
      resumptions_{{offset, from.latest}},
      flushed_at_(from.flushed_at),
      approximate_before_(from.approximate != 0 ? from.read_to : 0) {
  for (size_t at = 0; at + 1 < from.clock.size(); at += 2)
    clock_.push_back({from.clock[at], from.clock[at + 1]});
}

void History::NoteLatest(int64_t offset, Millis latest) {
  if (latest_.size() >= kMostLatestSteps) {
    for (size_t at = 0; 2 * at < latest_.size(); ++at) latest_[at] = latest_[2 * at];
    latest_.resize(kMostLatestSteps / 2);
  }
  latest_.push_back({offset, latest});
}

// Where every event that moves the watermark is also grouped, an earlier `latest` does as well as
// the true one: whatever the difference would have made late is in a window that has left.
void History::NoteLeft(int64_t offset, Millis window_end) {
  DropBefore(offset, latest_);
  const Resumption last = resumptions_.back();
  const Resumption next = {resumes_anywhere_ ? offset : latest_.front().offset,
                           std::max(latest_.front().time, last.latest), window_end};
  if (next.offset < last.offset) return;
  if (next.needs == last.needs) resumptions_.pop_back();
  resumptions_.push_back(next);
}

void History::MoveClock(int64_t offset, Millis time, bool mattered) {
  if (!mattered || clock_.back().offset == offset) {
    clock_.back().time = time;
    return;
  }
  clock_.push_back({offset, time});
  if (clock_.size() <= kMostClockSteps) return;
  approximate_before_ = std::max(approximate_before_, clock_[1].offset);
  clock_[1].offset = clock_[0].offset;
  clock_.pop_front();
}

bool History::crowded() const { return clock_.size() >= kMostClockSteps; }

int64_t History::Fill(Millis delivered, Bookmark& bookmark) {
  while (resumptions_.size() > 1 && resumptions_[1].needs <= delivered) resumptions_.pop_front();
  const Resumption& from = resumptions_.front();
  DropBefore(from.offset, clock_);
  bookmark.latest = from.latest;
  bookmark.flushed_at = flushed_at_ > from.offset ? flushed_at_ : 0;
  bookmark.approximate = approximate_before_ > from.offset ? 1 : 0;
  bookmark.clock.clear();
  for (const Step& step : clock_)
    bookmark.clock.insert(bookmark.clock.end(), {step.offset, step.time});
  return from.offset;
}

}  // namespace weir::kafka
