// From a file to encoded rows. Each family varies one thing.

#include <string>

#include "bench/support.h"
#include "tools/measure/sample.h"
#include "tools/measure/timed_job.h"

namespace weir::bench {
namespace {

constexpr uint64_t kFileBytes = 200'000'000;

void EndToEnd(benchmark::State& state, const measure::EventShape& shape,
              const measure::WorkerSetting& setting = {AvailableCpus()}) {
  const auto sample = Checked(measure::Sample::Generate(shape, kFileBytes / shape.width));
  JobConfig config;
  config.spec = {.by = {"key"},
                 .aggregations = {{.op = "count"}, {.op = "sum", .arguments = {"value"}}},
                 .every = Period::Of(absl::Minutes(1)),
                 .time = "time"};
  auto job = Checked(measure::TimedJob::Create(config));
  Counters counters;
  while (state.KeepRunning()) {
    const auto trial =
        Checked(job.Run(setting, [&](Engine& engine) { return sample.Feed(engine, {}); }));
    state.SetIterationTime(trial.seconds);
    counters = trial.counters;
  }
  ReportRates(state, counters.events, counters.bytes);
  state.counters["rows"] = static_cast<double>(counters.rows);
}

void EndToEndKeys(benchmark::State& state) {
  EndToEnd(state, {.keys = static_cast<uint64_t>(state.range(0))});
}

void EndToEndSkew(benchmark::State& state) {
  const auto shard = static_cast<ShardMode>(state.range(1));
  state.SetLabel(std::string(measure::ShardName(shard)));
  EndToEnd(state, {.keys = 1'000'000, .skew = static_cast<double>(state.range(0)) / 100},
           {AvailableCpus(), shard});
}

void EndToEndWidth(benchmark::State& state) {
  EndToEnd(state, {.width = static_cast<size_t>(state.range(0))});
}

void EndToEndWorkers(benchmark::State& state) {
  EndToEnd(state, {}, {static_cast<int>(state.range(0))});
}

void TimedByTheJob(benchmark::internal::Benchmark* family) {
  family->UseManualTime()->Iterations(10)->Unit(benchmark::kMillisecond);
}

BENCHMARK(EndToEndKeys)->RangeMultiplier(100)->Range(1, 1'000'000)->Apply(TimedByTheJob);
BENCHMARK(EndToEndSkew)
    ->ArgNames({"percent", "shard"})
    ->ArgsProduct({{0, 100, 200}, {0, 1, 2}})
    ->Apply(TimedByTheJob);
BENCHMARK(EndToEndWidth)->RangeMultiplier(4)->Range(64, 4096)->Apply(TimedByTheJob);
BENCHMARK(EndToEndWorkers)->RangeMultiplier(2)->Range(1, 4 * AvailableCpus())->Apply(TimedByTheJob);

}  // namespace
}  // namespace weir::bench
