// Looking keys up, and folding into and merging the states of every aggregator.

#include <algorithm>
#include <array>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "aggregators/key_table.h"
#include "bench/generated_block.h"
#include "bench/support.h"

namespace weir::bench {
namespace {

constexpr size_t kStateEvents = 1 << 18;
constexpr size_t kBatchRows = 1024;

void FindKeys(benchmark::State& state) {
  constexpr size_t kPayloadBytes = 16;
  constexpr size_t kCachedKeys = 8192;
  const GeneratedBlock block({.keys = static_cast<uint64_t>(state.range(0)),
                              .skew = static_cast<double>(state.range(1)) / 100},
                             8 * kStateEvents);
  const Value* const column = block.column(GeneratedBlock::kKey);
  KeyBuilder builder;
  std::array<char*, KeyBuilder::kMaxRows> entries{};
  while (state.KeepRunning()) {
    Arena arena;
    KeyTable table;
    ForEachKeyBatch(block.rows, [&](std::span<const uint32_t> rows) {
      const auto target = [&](size_t at) {
        return KeyTable::Target{table, arena, rows[at] + Place{1}};
      };
      KeyTable::FindOrAddAll(builder.Build({&column, 1}, rows), kPayloadBytes,
                             /*prefetch=*/table.size() > kCachedKeys, target, entries.data());
    });
    state.counters["found"] = static_cast<double>(table.size());
  }
  ReportRates(state, block.rows.size());
}
BENCHMARK(FindKeys)
    ->ArgNames({"keys", "skew_percent"})
    ->ArgsProduct({{10, 1000, 100'000, 10'000'000}, {0, 100}})
    ->Unit(benchmark::kMillisecond);

// One aggregator's states for some groups, with each event dealt to a group at random.
class States {
 public:
  States(const AggregatorRegistry::Entry& entry, size_t groups) : entry_(entry), count_(groups) {
    auto made = entry.make({});
    op_ = Checked(made.ok() ? std::move(made) : entry.make(std::vector<std::string>{"10"}));
    stride_ = (op_->state_bytes() + 7) / 8 * 8;
    memory_.resize(count_ * stride_ / 8);
    std::mt19937 random;
    while (groups_.size() < kStateEvents) groups_.push_back(at(random() % count_));
  }

  void Clear() {
    std::fill(memory_.begin(), memory_.end(), 0);
    arena_.Clear();
  }

  void Fold(const GeneratedBlock& block, std::span<const uint32_t> rows) {
    const Operand first = entry_.operands.empty() ? Operand::kAny : entry_.operands[0];
    const bool numeric = first == Operand::kNumber || first == Operand::kOrdered;
    const Value* const values = numeric ? block.numbers.data() : block.column(GeneratedBlock::kKey);
    for (; !rows.empty(); rows = rows.subspan(kBatchRows)) {
      op_->Fold({rows.first(kBatchRows),
                 groups_.data(),
                 0,
                 arenas_.data(),
                 {values, block.numbers.data()},
                 1});
    }
  }

  void MergeAndFinish(States& other) {
    for (size_t group = 0; group < count_; ++group) {
      op_->Merge(at(group), other.at(group), arena_);
      Value result = op_->Finish(at(group), arena_);
      benchmark::DoNotOptimize(result);
    }
  }

 private:
  char* at(size_t group) { return reinterpret_cast<char*>(memory_.data()) + group * stride_; }

  const AggregatorRegistry::Entry& entry_;
  const size_t count_;
  std::unique_ptr<Aggregator> op_;
  size_t stride_ = 0;
  std::vector<uint64_t> memory_;
  std::vector<char*> groups_;
  Arena arena_;
  std::vector<Arena*> arenas_ = std::vector(kStateEvents, &arena_);
};

const GeneratedBlock& StateInput() {
  static const GeneratedBlock block({.keys = 10'000, .skew = 1}, kStateEvents);
  return block;
}

void Fold(benchmark::State& state, const AggregatorRegistry::Entry& entry) {
  const GeneratedBlock& block = StateInput();
  States states(entry, state.range(0));
  while (state.KeepRunning()) {
    states.Clear();
    states.Fold(block, block.rows);
  }
  ReportRates(state, kStateEvents);
}

// Items are groups.
void Merge(benchmark::State& state, const AggregatorRegistry::Entry& entry) {
  const GeneratedBlock& block = StateInput();
  States into(entry, state.range(0));
  States from(entry, state.range(0));
  from.Fold(block, std::span(block.rows).last(kStateEvents / 2));
  while (state.KeepRunning()) {
    state.PauseTiming();
    into.Clear();
    into.Fold(block, std::span(block.rows).first(kStateEvents / 2));
    state.ResumeTiming();
    into.MergeAndFinish(from);
  }
  ReportRates(state, state.range(0));
}

[[maybe_unused]] const bool kEveryAggregatorIsRegistered = [] {
  static const AggregatorRegistry registry;
  for (const AggregatorRegistry::Entry& entry : registry.entries()) {
    benchmark::RegisterBenchmark(("Fold/" + entry.name).c_str(), Fold, entry)
        ->ArgName("groups")
        ->Arg(100)
        ->Arg(100'000)
        ->Unit(benchmark::kMicrosecond);
  }
  for (const AggregatorRegistry::Entry& entry : registry.entries()) {
    benchmark::RegisterBenchmark(("Merge/" + entry.name).c_str(), Merge, entry)
        ->ArgName("groups")
        ->Arg(1000)
        ->Iterations(50)
        ->Unit(benchmark::kMicrosecond);
  }
  return true;
}();

}  // namespace
}  // namespace weir::bench
