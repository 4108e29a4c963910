#include "engine/group/emitter.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/group/choice.h"
#include "engine/group/finisher.h"
#include "scheduler/stopwatch.h"

namespace weir {
namespace {

// The state behind one piece of output: large enough for an efficient write, and small enough for
// its text to stay in the cache until then.
constexpr size_t kPieceStateBytes = size_t{512} << 10;
constexpr size_t kLeastRowBytes = 128;
constexpr size_t kRowsFinishedAtOnce = 256;

}  // namespace

struct Emitter::Segment {
  const WindowGroups* window;
  std::span<const GroupRef> groups;
  bool opens_window;
  bool closes_window;
  bool opens_output;
};

// The buffers for one piece of output.
class Emitter::Piece {
 public:
  Piece(const Plan& plan, bool merged) : plan_(plan), merged_(merged), finisher_(plan) {}

  void Fill(const Segments& segments, RowEncoder* encoder) {
    Stopwatch stopwatch;
    size_t count = 0;
    for (const Segment& segment : segments) count += segment.groups.size();
    arena_.Clear();
    values_.resize(std::max(values_.size(), count * plan_.rows.outputs.size()));
    rows.clear();
    rows.reserve(count);
    sections_.clear();
    for (const Segment& segment : segments) {
      const Row* const first = rows.data() + rows.size();
      for (size_t at = 0; at < segment.groups.size(); at += kRowsFinishedAtOnce) {
        AddRows(*segment.window, segment.groups.subspan(at, std::min(kRowsFinishedAtOnce,
                                                                     segment.groups.size() - at)));
      }
      sections_.push_back({segment.window->start_text,
                           segment.window->end_text,
                           {first, segment.groups.size()},
                           segment.opens_window,
                           segment.closes_window,
                           segment.opens_output});
    }
    text.Clear();
    if (encoder != nullptr) encoder->Encode(sections_, text);
    seconds = stopwatch.Lap();
  }

  RowFailures TakeFailures() { return std::exchange(finisher_.failures(), {}); }

  std::vector<Row> rows;
  ByteBuffer text;
  double seconds = 0;

 private:
  void AddRows(const WindowGroups& window, std::span<const GroupRef> groups) {
    const Columns columns = finisher_.Finish(window, groups, Finisher::Purpose::kOutput, arena_);
    const size_t width = plan_.rows.outputs.size();
    Value* const values = values_.data() + rows.size() * width;
    for (size_t output = 0; output < width; ++output) {
      const Value* const column = columns[plan_.rows.outputs[output]];
      for (size_t row = 0; row < groups.size(); ++row) values[row * width + output] = column[row];
    }
    const WindowGrid& grid = plan_.grid;
    const absl::Time start =
        grid.windowed() ? absl::FromUnixMillis(grid.Start(window.window)) : absl::InfinitePast();
    const absl::Time end =
        grid.windowed() ? absl::FromUnixMillis(grid.End(window.window)) : absl::InfiniteFuture();
    for (size_t row = 0; row < groups.size(); ++row) {
      rows.push_back({start,
                      end,
                      {values + row * width, width},
                      window.partial,
                      merged_ ? -1 : static_cast<int>(groups[row].worker)});
    }
  }

  const Plan& plan_;
  const bool merged_;
  Finisher finisher_;
  Arena arena_;
  std::vector<Value> values_;
  std::vector<Section> sections_;
};

Emitter::Emitter(const Plan& plan, ThreadPool& pool, OutputSpec output, MergeOptions merge,
                 Sink sink)
    : plan_(plan),
      pool_(pool),
      output_(std::move(output)),
      merge_(merge),
      sink_(std::move(sink)),
      shape_{plan.grid.windowed(), plan.rows.output_names, !merge.across_workers},
      pieces_(2 * static_cast<size_t>(pool.threads())) {}

Emitter::~Emitter() = default;

RowEncoder* Emitter::encoder() {
  if (!encoder_) encoder_ = NewRowEncoder(output_, shape_);
  return encoder_->get();
}

absl::Status Emitter::Emit(Backlog& backlog, const Release& release, Report& report) {
  if (release.early) ExpectPartialRows();
  Stopwatch serial;
  for (std::vector<WindowGroups> wave = backlog.Take(release); !wave.empty();) {
    std::vector<WindowGroups> next = backlog.Take(release);
    report.seconds.serial += serial.Lap();
    std::vector<std::string> failures(wave.size());
    pool_.ParallelFor(wave.size(), [&](size_t index) { Prepare(wave[index], failures[index]); });
    // Its loops nest, so its time cannot be added up by task.
    const size_t groups = std::accumulate(
        wave.begin(), wave.end(), size_t{0},
        [](size_t sum, const WindowGroups& each) { return sum + each.runs.size(); });
    report.seconds.merge += serial.Lap() * static_cast<double>(std::clamp<size_t>(
                                               groups, 1, static_cast<size_t>(pool_.threads())));
    for (const std::string& failure : failures) {
      if (!failure.empty() && !std::exchange(warned_of_having_, true)) {
        report.warnings.push_back(Concat(failure, "; rows on which it fails are written"));
      }
    }
    WEIR_RETURN_IF_ERROR(Write(wave, next.empty(), report));
    pool_.ParallelFor(wave.size(), [&](size_t index) { wave[index] = {}; });
    wave = std::move(next);
    serial.Lap();
  }
  return std::exchange(needs_flush_, false) ? sink_({.last = true}) : absl::OkStatus();
}

void Emitter::Prepare(WindowGroups& window, std::string& failure) {
  if (plan_.grid.windowed()) {
    window.start_text = plan_.grid.Format(plan_.grid.Start(window.window));
    window.end_text = plan_.grid.Format(plan_.grid.End(window.window));
  }
  if (!window.tables.empty()) {
    MergeWindow(plan_, merge_, pool_, window);
  } else if (plan_.events.keys.empty()) {
    // The one group, with nothing folded.
    Arena& arena = window.NewArena();
    char* const states = arena.Allocate(plan_.state_bytes);
    std::memset(states, 0, plan_.state_bytes);
    window.runs.emplace_back(new (arena.Allocate<GroupRef>(1)) GroupRef{states, 0, 0}, 1);
  }
  failure = ChooseRows(plan_, pool_, window);
}

std::vector<Emitter::Segments> Emitter::CutIntoPieces(const std::vector<WindowGroups>& wave) {
  const size_t piece_bytes =
      encoder() != nullptr && encoder()->is_serial() ? SIZE_MAX / 2 : kPieceStateBytes;
  std::vector<Segments> pieces;
  size_t room = 0;
  const auto add = [&](const WindowGroups& window, std::span<const GroupRef> groups, bool opens) {
    const size_t row_bytes = std::max(window.row_bytes, kLeastRowBytes);
    if (room < row_bytes) {
      pieces.emplace_back();
      room = std::max(piece_bytes, row_bytes);
    }
    groups = groups.first(std::min(groups.size(), room / row_bytes));
    room -= std::max<size_t>(groups.size(), 1) * row_bytes;
    pieces.back().push_back({&window, groups, opens, false, !std::exchange(started_, true)});
    return groups.size();
  };
  for (const WindowGroups& window : wave) {
    if (window.runs.empty() && (!window.filled || output_.wrap.empty())) continue;
    if (window.runs.empty()) add(window, {}, true);
    bool opens = true;
    for (std::span<const GroupRef> run : window.runs) {
      while (!run.empty()) run = run.subspan(add(window, run, std::exchange(opens, false)));
    }
    pieces.back().back().closes_window = true;
  }
  return pieces;
}

absl::Status Emitter::Write(const std::vector<WindowGroups>& wave, bool last, Report& report) {
  const std::vector<Segments> cut = CutIntoPieces(wave);
  RowEncoder* const row_encoder = encoder();
  absl::Status status;
  std::atomic<bool> failed = false;
  const auto produce = [&](size_t index) {
    std::unique_ptr<Piece>& piece = pieces_[index % pieces_.size()];
    if (piece == nullptr) piece = std::make_unique<Piece>(plan_, merge_.across_workers);
    if (!failed) piece->Fill(cut[index], row_encoder);
  };
  const auto consume = [&](size_t index) {
    if (failed) return;
    Piece& piece = *pieces_[index % pieces_.size()];
    needs_flush_ = !last || index + 1 < cut.size();
    status = sink_({piece.rows, piece.text.view(), !needs_flush_});
    failed = !status.ok();
    if (status.ok()) report.rows += piece.rows.size();
    report.seconds.encode += piece.seconds;
    const RowFailures failures = piece.TakeFailures();
    if (!failures.empty() && !std::exchange(warned_of_calc_, true)) {
      report.warnings.push_back(
          Concat(failures.front().message, "; it is null in rows on which it fails"));
    }
  };
  pool_.OrderedFor(cut.size(), pieces_.size(), produce, consume);
  if (plan_.grid.windowed()) report.last_window_end = plan_.grid.End(wave.back().window);
  return status;
}

absl::Status Emitter::End() {
  ByteBuffer text;
  if (encoder() != nullptr) encoder()->End(!started_, text);
  return text.empty() ? absl::OkStatus() : sink_({{}, text.view(), true});
}

}  // namespace weir
