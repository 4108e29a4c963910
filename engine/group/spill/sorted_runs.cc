#include "engine/group/spill/sorted_runs.h"

#include <algorithm>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/group/finisher.h"
#include "engine/group/row_order.h"

namespace weir {
namespace {

constexpr size_t kLeastReadBytes = size_t{8} << 10;
constexpr size_t kMostReadBytes = size_t{64} << 10;
constexpr size_t kLeastRunsAtOnce = 8;

}  // namespace

absl::StatusOr<std::shared_ptr<const Run>> WriteSortedRun(Spill& spill,
                                                          const WindowGroups& window) {
  const Plan& plan = spill.plan;
  RunWriter out(spill.files, spill.budget.spill_bytes);
  RecordWriter records(plan);
  Finisher finisher(plan);
  StateWriter head;
  StateWriter values;
  Arena scratch;
  for (const std::span<const GroupRef> groups : window.runs) {
    scratch.Clear();
    const bool sorted = !plan.rows.order.empty();
    const Columns columns = finisher.Finish(window.window, groups.first(sorted ? groups.size() : 0),
                                            Finisher::Purpose::kChoice, scratch);
    for (size_t row = 0; row < groups.size(); ++row) {
      plan.Prefetch(groups[std::min(row + 16, groups.size() - 1)].entry());
      values.Clear();
      for (const RowPlan::Order& key : plan.rows.order) values.Scalar(columns[key.column][row]);
      head.Clear();
      head.Count(groups[row].worker);
      head.Text(values.view());
      out.buffer().Append(head.view());
      records.Append(groups[row].entry(), groups[row].place, out.buffer());
      WEIR_RETURN_IF_ERROR(out.FlushIfFull());
    }
  }
  return out.Finish();
}

GroupRef LoadSortedEntry(const Plan& plan, StateReader& entries, Arena& arena) {
  const auto worker = static_cast<int>(entries.Count());
  entries.Text();
  Place place = 0;
  const char* const entry = LoadRecord(plan, entries, place, arena);
  return GroupRef::To(entry, place, worker);
}

// Holds what orders a run's next entry. The rest of a long one stays on disk until its turn.
class SortedMerge::Cursor {
 public:
  Cursor(std::shared_ptr<const Run> run, std::span<const RowPlan::Order> order, size_t read_bytes)
      : values(order.size()), run_(std::move(run)), order_(order), read_bytes_(read_bytes) {}

  bool done() const { return run_ == nullptr; }

  absl::Status Look() {
    while (!ReadHead()) {
      buffer_.RemovePrefix(std::exchange(start_, 0));
      const size_t bytes = std::min(run_->size() - read_, std::max(read_bytes_, buffer_.size()));
      if (bytes == 0) {
        run_.reset();
        rank = UINT64_MAX;
        return buffer_.empty() ? absl::OkStatus() : DamagedGroups();
      }
      WEIR_RETURN_IF_ERROR(run_->AppendTo(buffer_, std::exchange(read_, read_ + bytes), bytes));
    }
    return absl::OkStatus();
  }

  absl::Status Take(ByteBuffer& out) {
    const std::string_view held = buffer_.view().substr(start_, entry_bytes_);
    out.SetEnd(CopyPadded(out.Reserve(held.size()), held));
    start_ += held.size();
    if (const size_t rest = entry_bytes_ - held.size(); rest > 0) {
      WEIR_RETURN_IF_ERROR(run_->AppendTo(out, std::exchange(read_, read_ + rest), rest));
    }
    return Look();
  }

  uint64_t rank = 0;
  Place place = 0;
  std::vector<Value> values;

 private:
  bool ReadHead() {
    const std::string_view rest = buffer_.view().substr(start_);
    StateReader in(rest);
    in.Count();
    StateReader saved(in.Text());
    const uint64_t record_bytes = in.Count();
    entry_bytes_ = rest.size() - in.rest().size() + record_bytes;
    rank = place = in.Count();
    if (!in.ok()) return false;
    for (Value& value : values) value = saved.Scalar();
    if (!order_.empty()) rank = SortPrefix::Of(values[0], order_[0].descending);
    // Many runs are read in turn, which the processor does not foresee.
    __builtin_prefetch(rest.data() + std::min(rest.size(), entry_bytes_ + 64));
    return true;
  }

  std::shared_ptr<const Run> run_;
  std::span<const RowPlan::Order> order_;
  size_t read_bytes_;
  ByteBuffer buffer_;
  size_t start_ = 0;
  size_t entry_bytes_ = 0;
  uint64_t read_ = 0;
};

SortedMerge::SortedMerge(const Plan& plan) : plan_(plan) {}
SortedMerge::SortedMerge(SortedMerge&&) noexcept = default;
SortedMerge::~SortedMerge() = default;

absl::StatusOr<SortedMerge> SortedMerge::Open(Spill& spill, Runs runs) {
  // A buffer may double.
  const size_t memory_bytes = spill.budget.output_bytes / 2;
  const size_t most = std::max(memory_bytes / kLeastReadBytes, kLeastRunsAtOnce);
  size_t first = 0;
  while (runs.size() - first > most) {
    const std::span<std::shared_ptr<const Run>> some(
        &runs[first], std::min(most, runs.size() - first - most + 1));
    SortedMerge merge(spill.plan);
    WEIR_RETURN_IF_ERROR(merge.Start(some, memory_bytes));
    std::fill(some.begin(), some.end(), nullptr);
    first += some.size();
    RunWriter out(spill.files, spill.budget.spill_bytes);
    while (!merge.done()) {
      WEIR_RETURN_IF_ERROR(merge.AppendNext(out.buffer()));
      WEIR_RETURN_IF_ERROR(out.FlushIfFull());
    }
    WEIR_ASSIGN_OR_RETURN(runs.emplace_back(), out.Finish());
  }
  SortedMerge merge(spill.plan);
  WEIR_RETURN_IF_ERROR(merge.Start(std::span(runs).subspan(first), memory_bytes));
  return merge;
}

absl::Status SortedMerge::Start(std::span<const std::shared_ptr<const Run>> runs,
                                size_t memory_bytes) {
  if (runs.empty()) return absl::OkStatus();
  const size_t read_bytes = std::clamp(memory_bytes / runs.size(), kLeastReadBytes, kMostReadBytes);
  cursors_.reserve(runs.size());
  for (const std::shared_ptr<const Run>& run : runs) {
    WEIR_RETURN_IF_ERROR(cursors_.emplace_back(run, plan_.rows.order, read_bytes).Look());
  }
  tree_.resize(runs.size());
  tree_[0] = PlayUnder(1);
  return absl::OkStatus();
}

// The leaves follow the matches.
SortedMerge::Player SortedMerge::PlayUnder(size_t node) {
  if (node >= tree_.size()) return {cursors_[node - tree_.size()].rank, node - tree_.size()};
  Player winner = PlayUnder(2 * node);
  tree_[node] = PlayUnder(2 * node + 1);
  if (Beats(tree_[node], winner)) std::swap(tree_[node], winner);
  return winner;
}

inline bool SortedMerge::Beats(const Player& one, const Player& other) const {
  if (one.rank != other.rank) [[likely]] {
    return one.rank < other.rank;
  }
  const Cursor& left = cursors_[one.cursor];
  const Cursor& right = cursors_[other.cursor];
  if (left.done() || right.done()) return !left.done();
  const int sign = CompareRows(plan_.rows.order, left.values.data(), right.values.data());
  return sign != 0 ? sign < 0 : left.place < right.place;
}

bool SortedMerge::done() const { return tree_.empty() || cursors_[tree_[0].cursor].done(); }

absl::Status SortedMerge::AppendNext(ByteBuffer& out) {
  Player winner = tree_[0];
  WEIR_RETURN_IF_ERROR(cursors_[winner.cursor].Take(out));
  winner.rank = cursors_[winner.cursor].rank;
  for (size_t node = (winner.cursor + tree_.size()) / 2; node > 0; node /= 2) {
    // Swaps without a branch, since nobody can foresee who wins.
    Player& loser = tree_[node];
    const uint64_t swap = 0 - static_cast<uint64_t>(Beats(loser, winner));
    const Player change{(loser.rank ^ winner.rank) & swap, (loser.cursor ^ winner.cursor) & swap};
    loser = {loser.rank ^ change.rank, loser.cursor ^ change.cursor};
    winner = {winner.rank ^ change.rank, winner.cursor ^ change.cursor};
  }
  tree_[0] = winner;
  return absl::OkStatus();
}

}  // namespace weir
