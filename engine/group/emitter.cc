#include "engine/group/emitter.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/group/choice.h"
#include "engine/group/spill/spilled_window.h"
#include "scheduler/stopwatch.h"

namespace weir {
namespace {

// The state behind one piece of output: large enough for an efficient write, and small enough for
// its text to stay in the cache until then.
constexpr size_t kPieceStateBytes = size_t{512} << 10;
constexpr size_t kLeastRowBytes = 128;
// What a row takes besides, if it is alone in its window.
constexpr size_t kSectionBytes = 256;

}  // namespace

struct Emitter::Piece {
  Piece(const Plan& plan, bool merged, uint32_t splits)
      : as_rows(plan, merged), as_records(plan, splits) {}

  RowPiece as_rows;
  RecordPiece as_records;
  double seconds = 0;
};

Emitter::Emitter(Spill& spill, ThreadPool& pool, OutputSpec output, MergeOptions merge, Sink sink)
    : spill_(spill),
      plan_(spill.plan),
      pool_(pool),
      output_(std::move(output)),
      merge_(merge),
      sink_(std::move(sink)),
      shape_{plan_.grid.windowed(), plan_.rows.output_names, !merge.across_workers},
      pieces_(2 * static_cast<size_t>(pool.threads())) {
  if (output_.format == OutputFormat::kPartials) partials_.emplace(plan_, output_.partials);
}

Emitter::~Emitter() = default;

RowEncoder* Emitter::encoder() {
  if (!encoder_) encoder_ = NewRowEncoder(output_, shape_);
  return encoder_->get();
}

absl::Status Emitter::Emit(Backlog& backlog, Release release, Report& report) {
  if (release.early) ExpectPartialRows();
  // Empty windows that write nothing may be billions, between stray stamps. The last marks the
  // time.
  const WindowIndex fill_before = std::min(release.fill_before, release.before);
  if (!plan_.events.keys.empty() && !shows_empty_windows() && release.fill_from < fill_before) {
    release.fill_from = fill_before - 1;
  }
  std::vector<WindowGroups> wave;
  std::vector<WindowGroups> next;
  WEIR_RETURN_IF_ERROR(backlog.Take(release, wave));
  for (; !wave.empty(); wave.swap(next)) {
    Stopwatch serial;
    WEIR_RETURN_IF_ERROR(backlog.Take(release, next));
    report.seconds.serial += serial.Lap();
    if (plan_.grid.windowed()) report.last_window_end = plan_.grid.End(wave.back().last_window());
    const bool fits = FitsMemory(spill_, wave.back());
    WEIR_RETURN_IF_ERROR(
        EmitInMemory({wave.data(), wave.size() - (fits ? 0 : 1)}, fits && next.empty(), report));
    if (!fits) WEIR_RETURN_IF_ERROR(EmitFromDisk(std::move(wave.back()), next.empty(), report));
  }
  return std::exchange(needs_flush_, false) ? sink_({.last = true}) : absl::OkStatus();
}

absl::Status Emitter::EmitInMemory(std::span<WindowGroups> wave, bool last, Report& report) {
  Stopwatch stopwatch;
  std::mutex mutex;
  const auto prepare = [&](size_t index) {
    std::string failure;
    absl::Status status = Prepare(wave[index], failure);
    if (failure.empty()) return status;
    const std::lock_guard lock(mutex);
    WarnOfHaving(failure, report);
    return status;
  };
  WEIR_RETURN_IF_ERROR(pool_.TryEach(wave.size(), prepare));
  // Its loops nest, so its time cannot be added up by task.
  size_t tasks = 0;
  for (const WindowGroups& window : wave) tasks += window.runs.size();
  report.seconds.merge += stopwatch.Lap() * static_cast<double>(std::clamp<size_t>(
                                                tasks, 1, static_cast<size_t>(pool_.threads())));
  WEIR_RETURN_IF_ERROR(Write(wave, last, report));
  // On one thread, since two would contend for the allocator.
  for (WindowGroups& window : wave) {
    window.arenas.clear();
    window.tables.clear();
  }
  return absl::OkStatus();
}

absl::Status Emitter::EmitFromDisk(WindowGroups window, bool last, Report& report) {
  Stopwatch stopwatch;
  std::string failure;
  WEIR_RETURN_IF_ERROR(
      MergeOnDisk(spill_, merge_, pool_, std::move(window), failure, [&](const WindowGroups& rows) {
        report.seconds.merge += stopwatch.Lap() * pool_.threads();
        absl::Status status = Write({&rows, 1}, last && rows.has_last_row, report);
        stopwatch.Lap();
        return status;
      }));
  WarnOfHaving(failure, report);
  return absl::OkStatus();
}

absl::Status Emitter::Prepare(WindowGroups& window, std::string& failure) {
  WEIR_RETURN_IF_ERROR(LoadSpilled(spill_, merge_, window));
  if (!window.tables.empty()) {
    MergeWindow(plan_, merge_, pool_, window);
  } else if (window.runs.empty() && plan_.events.keys.empty() && !partials_) {
    // The one group, with nothing folded.
    Arena& arena = window.NewArena();
    char* const states = arena.Allocate(plan_.state_bytes);
    std::memset(states, 0, plan_.state_bytes);
    window.runs.emplace_back(new (arena.Allocate<GroupRef>(1)) GroupRef(GroupRef::To(states, 0, 0)),
                             1);
  }
  failure = ChooseRows(plan_, pool_, window);
  return absl::OkStatus();
}

void Emitter::WarnOfHaving(const std::string& failure, Report& report) {
  if (failure.empty() || std::exchange(warned_of_having_, true)) return;
  report.warnings.push_back(Concat(failure, "; rows on which it fails are written"));
}

std::vector<Emitter::Segments> Emitter::CutIntoPieces(std::span<const WindowGroups> wave) {
  std::vector<Segments> pieces;
  size_t room = 0;
  const auto add = [&](const WindowGroups& window, std::span<const GroupRef> groups, bool opens) {
    const size_t row_bytes =
        std::max(window.row_bytes, kLeastRowBytes) + (window.series.empty() ? 0 : kSectionBytes);
    if (room < row_bytes) {
      pieces.emplace_back();
      room = std::max(kPieceStateBytes, row_bytes);
    }
    groups = groups.first(std::min(groups.size(), room / row_bytes));
    room -= std::max<size_t>(groups.size(), 1) * row_bytes;
    pieces.back().push_back({&window, groups, opens, false, !std::exchange(started_, true)});
    return groups.size();
  };
  for (const WindowGroups& window : wave) {
    if (window.runs.empty() && (!window.filled || !shows_empty_windows())) continue;
    if (window.runs.empty()) add(window, {}, true);
    bool opens = window.has_first_row;
    for (std::span<const GroupRef> run : window.runs) {
      while (!run.empty()) run = run.subspan(add(window, run, std::exchange(opens, false)));
    }
    pieces.back().back().closes_window = window.has_last_row;
  }
  return pieces;
}

Emitter::Piece& Emitter::PieceFor(size_t index) {
  std::unique_ptr<Piece>& piece = pieces_[index % pieces_.size()];
  if (piece == nullptr) {
    piece = std::make_unique<Piece>(plan_, merge_.across_workers, output_.partials.splits);
  }
  return *piece;
}

// Finishing the rows twice is cheaper than keeping them all.
void Emitter::Measure(std::span<const Segments> cut, RowEncoder& row_encoder) {
  pool_.OrderedFor(
      cut.size(), pieces_.size(),
      [&](size_t index) { row_encoder.Measure(PieceFor(index).as_rows.Fill(cut[index])); },
      [](size_t /*index*/) {});
}

absl::Status Emitter::Write(std::span<const WindowGroups> wave, bool last, Report& report) {
  const std::vector<Segments> cut = CutIntoPieces(wave);
  RowEncoder* const row_encoder = encoder();
  if (row_encoder != nullptr && row_encoder->measures()) Measure(cut, *row_encoder);
  absl::Status status;
  std::atomic<bool> failed = false;
  const auto produce = [&](size_t index) {
    if (failed) return;
    Piece& piece = PieceFor(index);
    Stopwatch stopwatch;
    if (partials_) {
      piece.as_records.Fill(cut[index]);
    } else if (const auto sections = piece.as_rows.Fill(cut[index]); row_encoder != nullptr) {
      if (index == 0) row_encoder->Lead(sections.front(), piece.as_rows.text);
      row_encoder->Encode(sections, piece.as_rows.text);
    }
    piece.seconds = stopwatch.Lap();
  };
  const auto consume = [&](size_t index) {
    if (failed) return;
    Piece& piece = PieceFor(index);
    needs_flush_ = !last || index + 1 < cut.size();
    status = sink_({piece.as_rows.rows,
                    partials_ ? partials_->Add(piece.as_records) : piece.as_rows.text.view(),
                    !needs_flush_});
    failed = !status.ok();
    for (const Segment& segment : cut[index])
      report.rows += status.ok() ? segment.groups.size() : 0;
    report.seconds.encode += piece.seconds;
    const RowFailures failures = piece.as_rows.TakeFailures();
    if (!failures.empty() && !std::exchange(warned_of_calc_, true)) {
      report.warnings.push_back(
          Concat(failures.front().message, "; it is null in rows on which it fails"));
    }
  };
  pool_.OrderedFor(cut.size(), pieces_.size(), produce, consume);
  return status;
}

absl::Status Emitter::End(const Counters& counters) {
  if (partials_) return sink_({{}, partials_->End(counters), true});
  ByteBuffer text;
  if (encoder() != nullptr) encoder()->End(!started_, text);
  return text.empty() ? absl::OkStatus() : sink_({{}, text.view(), true});
}

}  // namespace weir
