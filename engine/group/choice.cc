#include "engine/group/choice.h"

#include <algorithm>
#include <numeric>

#include "engine/group/finisher.h"

namespace weir {
namespace {

struct Candidate {
  /// The first sort key is at hand, since it settles most comparisons.
  Value first;
  const Value* others;
  GroupRef group;
};

class Chooser {
 public:
  Chooser(const Plan& plan, ThreadPool& pool, WindowGroups& window)
      : plan_(plan),
        order_(plan.rows.order),
        limit_(plan.rows.limit.value_or(SIZE_MAX)),
        pool_(pool),
        window_(window),
        lists_(window.runs.size()),
        failures_(window.runs.size()) {}

  std::string Run() {
    const size_t first_arena = window_.arenas.size();
    for (size_t run = 0; run < lists_.size(); ++run) window_.NewArena();
    pool_.ParallelFor(lists_.size(),
                      [&](size_t run) { List(run, *window_.arenas[first_arena + run]); });
    for (size_t step = 1; !order_.empty() && step < lists_.size(); step *= 2) {
      pool_.ParallelFor((lists_.size() + step - 1) / (2 * step), [&](size_t pair) {
        Join(lists_[2 * pair * step], lists_[(2 * pair + 1) * step]);
      });
    }
    window_.runs.clear();
    Arena& arena = window_.NewArena();
    for (const std::vector<Candidate>& list : lists_) {
      if (list.empty()) continue;
      auto* const groups = arena.Allocate<GroupRef>(list.size());
      std::transform(list.begin(), list.end(), groups,
                     [](const Candidate& each) { return each.group; });
      window_.runs.emplace_back(groups, list.size());
    }
    const auto failure = std::find_if(failures_.begin(), failures_.end(),
                                      [](const std::string& each) { return !each.empty(); });
    return failure == failures_.end() ? "" : *failure;
  }

 private:
  auto Before() const {
    return [this](const Candidate& left, const Candidate& right) {
      for (size_t key = 0; key < order_.size(); ++key) {
        const Value& ours = key == 0 ? left.first : left.others[key - 1];
        const Value& theirs = key == 0 ? right.first : right.others[key - 1];
        const int order = ours.kind() == Kind::kInt && theirs.kind() == Kind::kInt
                              ? static_cast<int>(ours.as_int() > theirs.as_int()) -
                                    static_cast<int>(ours.as_int() < theirs.as_int())
                              : Compare(ours, theirs);
        if (order != 0) return (order < 0) != order_[key].descending;
      }
      return left.group.place < right.group.place;
    };
  }

  void List(size_t run, Arena& arena) {
    const std::span<const GroupRef> groups = window_.runs[run];
    Finisher finisher(plan_);
    const Columns columns = finisher.Finish(window_, groups, Finisher::Purpose::kChoice, arena);
    std::vector<uint32_t> passed(finisher.rows().begin(), finisher.rows().end());
    if (plan_.rows.having) {
      RowFailures failures;
      plan_.rows.having->Select(columns, finisher.rows(), passed, failures);
      for (const bloblang::RowFailure& failure : failures) passed.push_back(failure.row);
      if (!failures.empty()) {
        std::sort(passed.begin(), passed.end());
        failures_[run] = failures.front().message;
      }
    }
    std::vector<Candidate>& list = lists_[run];
    list.reserve(passed.size());
    for (const uint32_t row : passed) {
      Value* const others = order_.size() > 1 ? arena.Allocate<Value>(order_.size() - 1) : nullptr;
      for (size_t key = 1; key < order_.size(); ++key)
        others[key - 1] = columns[order_[key].column][row];
      list.push_back(
          {order_.empty() ? Value() : columns[order_[0].column][row], others, groups[row]});
    }
    if (order_.empty()) return;
    if (limit_ < list.size()) {
      std::nth_element(list.begin(), list.begin() + static_cast<ptrdiff_t>(limit_), list.end(),
                       Before());
      list.resize(limit_);
      list.shrink_to_fit();
    }
    std::sort(list.begin(), list.end(), Before());
  }

  void Join(std::vector<Candidate>& left, std::vector<Candidate>& right) const {
    std::vector<Candidate> both;
    both.reserve(left.size() + right.size());
    std::merge(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(both),
               Before());
    both.resize(std::min(both.size(), limit_));
    left = std::move(both);
    right = std::vector<Candidate>();
  }

  const Plan& plan_;
  const std::vector<RowPlan::Order>& order_;
  const size_t limit_;
  ThreadPool& pool_;
  WindowGroups& window_;
  std::vector<std::vector<Candidate>> lists_;
  std::vector<std::string> failures_;
};

}  // namespace

std::string ChooseRows(const Plan& plan, ThreadPool& pool, WindowGroups& window) {
  std::string failure;
  if (plan.rows.having || !plan.rows.order.empty()) failure = Chooser(plan, pool, window).Run();
  size_t room = plan.rows.limit.value_or(SIZE_MAX);
  for (std::span<const GroupRef>& run : window.runs) {
    run = run.first(std::min(room, run.size()));
    room -= run.size();
  }
  std::erase_if(window.runs, [](std::span<const GroupRef> run) { return run.empty(); });
  return failure;
}

}  // namespace weir
