// weir against by_hand.h, with as many pushing threads on the same cores. The two take turns, and
// `lead` is the hand-written code's best time over weir's.

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "bench/by_hand.h"
#include "bench/support.h"
#include "engine/common/text.h"
#include "tools/measure/event_generator.h"
#include "weir/engine.h"

namespace weir::bench {
namespace {

constexpr size_t kTrafficEvents = 2'000'000;
constexpr size_t kChunkBytes = size_t{64} << 10;

// One stream of events, in each of the three forms that a host may have it in.
struct Traffic {
  explicit Traffic(uint64_t keys) {
    measure::EventGenerator generator({.keys = keys});
    for (size_t event = 0; event < kTrafficEvents; ++event) generator.AppendLine(text);
    const size_t size = text.size();
    text.append(kPadding, ' ');
    for (size_t at = 0, chunk_start = 0; at < size;) {
      const std::string_view line = std::string_view(text).substr(at, text.find('\n', at) - at);
      lines.push_back(line);
      parsed.push_back(Parse(line));
      at += line.size() + 1;
      if (at - chunk_start >= kChunkBytes || at == size) {
        chunks.emplace_back(&text[chunk_start], at - chunk_start);
        chunk_start = at;
      }
    }
  }

  ParsedEvent Parse(std::string_view line) {
    const auto between = [&](std::string_view before, char after) {
      line.remove_prefix(line.find(before) + before.size());
      return line.substr(0, line.find(after));
    };
    ParsedEvent event;
    const bool timed = absl::SimpleAtoi(Absl(between("\"time\":", ',')), &event.time);
    event.key = key_texts.Copy(between("\"key\":\"", '"'));
    if (!timed || !absl::SimpleAtod(Absl(between("\"value\":", ',')), &event.value)) std::abort();
    return event;
  }

  std::string text;
  Arena key_texts;
  std::vector<std::string_view> chunks;
  std::vector<std::string_view> lines;
  std::vector<ParsedEvent> parsed;
};

// Threads take turns with runs of items, so that all of them move through time together.
template <class Item, class Push>
void PushFromThreads(const std::vector<Item>& items, size_t threads, Push push) {
  const size_t run = std::max<size_t>(1, items.size() / 4096);
  std::vector<std::jthread> pushers;
  for (size_t thread = 0; thread < threads; ++thread) {
    pushers.emplace_back([&, thread] {
      for (size_t start = thread * run; start < items.size(); start += threads * run) {
        const size_t end = std::min(start + run, items.size());
        for (size_t at = start; at < end; ++at) push(thread, items[at]);
      }
    });
  }
}

// `make_push(engine)` gives the function that pushes one item to a producer.
template <class Item, class MakePush>
RowTotals RunWeir(const std::vector<Item>& items, size_t threads, MakePush make_push) {
  const GroupSpec spec{.by = {"key"},
                       .aggregations = {{.op = "count"},
                                        {.op = "sum", .arguments = {"value"}},
                                        {.op = "max", .arguments = {"value"}}},
                       .every = Period{kWindowMilliseconds},
                       .time = "time"};
  RowTotals totals;
  const auto add_rows = [&](const Rows& rows) {
    for (const Row& row : rows.rows) {
      totals.AddRow(row.values[1].as_int(), row.values[2].ToDouble(), row.values[3].ToDouble());
    }
    return absl::OkStatus();
  };
  EngineOptions options;
  options.workers = static_cast<int>(threads);
  options.output.format = OutputFormat::kNone;
  const auto engine = Checked(Engine::Start(spec, {.rows = add_rows}, options));
  std::vector<Producer> producers;
  while (producers.size() < threads) producers.push_back(Checked(engine->NewProducer()));
  const auto push = make_push(*engine);
  PushFromThreads(items, threads,
                  [&](size_t thread, const Item& item) { Check(push(producers[thread], item)); });
  Check(engine->Close());
  return totals;
}

// Lowers `best_seconds` if this run is faster.
template <class Run>
RowTotals TimeRun(double& best_seconds, Run run) {
  const auto start = std::chrono::steady_clock::now();
  const RowTotals totals = run();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  best_seconds = std::min(best_seconds, elapsed.count());
  return totals;
}

template <class Item, class Add, class MakePush>
void Duel(benchmark::State& state, const std::vector<Item>& items, Add add, MakePush make_push) {
  const auto threads = static_cast<size_t>(AvailableCpus());
  double by_hand_seconds = HUGE_VAL;
  double weir_seconds = HUGE_VAL;
  while (state.KeepRunning()) {
    const RowTotals want = TimeRun(by_hand_seconds, [&] {
      ByHand groups;
      PushFromThreads(items, threads, [&](size_t, const Item& item) { (groups.*add)(item); });
      return groups.Finish();
    });
    const RowTotals got = TimeRun(weir_seconds, [&] { return RunWeir(items, threads, make_push); });
    if (got.rows != want.rows || got.events != want.events ||
        std::abs(got.sum / want.sum - 1) > 1e-9 || std::abs(got.maxima / want.maxima - 1) > 1e-9) {
      return state.SkipWithError("the answers differ");
    }
  }
  state.counters["by_hand_per_second"] = kTrafficEvents / by_hand_seconds;
  state.counters["weir_per_second"] = kTrafficEvents / weir_seconds;
  state.counters["lead"] = by_hand_seconds / weir_seconds;
}

void EmbedChunks(benchmark::State& state) {
  const Traffic traffic(state.range(0));
  Duel(state, traffic.chunks, &ByHand::AddChunk, [](Engine&) {
    return [](Producer& producer, std::string_view chunk) { return producer.Push(chunk); };
  });
}

void EmbedEvents(benchmark::State& state) {
  const Traffic traffic(state.range(0));
  Duel(state, traffic.lines, &ByHand::AddEvent, [](Engine&) {
    return [](Producer& producer, std::string_view line) { return producer.PushEvent(line); };
  });
}

void EmbedValues(benchmark::State& state) {
  const Traffic traffic(state.range(0));
  Duel(state, traffic.parsed, &ByHand::AddParsed, [](Engine& engine) {
    const auto position = [&fields = engine.fields()](const char* name) {
      return static_cast<size_t>(std::find(fields.begin(), fields.end(), name) - fields.begin());
    };
    return [time = position("time"), key = position("key"), value = position("value")](
               Producer& producer, const ParsedEvent& event) {
      std::array<Value, 3> values;
      values[time] = Value::Int(event.time);
      values[key] = Value::String(event.key);
      values[value] = Value::Number(event.value);
      return producer.PushValues(values);
    };
  });
}

void DuelArguments(benchmark::internal::Benchmark* duel) {
  duel->ArgName("keys")->Arg(10)->Arg(1000)->Arg(100'000);
  duel->Iterations(5)->UseRealTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK(EmbedChunks)->Apply(DuelArguments);
BENCHMARK(EmbedEvents)->Apply(DuelArguments);
BENCHMARK(EmbedValues)->Apply(DuelArguments);

}  // namespace
}  // namespace weir::bench
