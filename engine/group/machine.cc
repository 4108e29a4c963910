#include "engine/group/machine.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace weir {
namespace {

// As many as the dispatcher lets queue.
constexpr size_t kSpareBuffersForEachThread = 14;

}  // namespace

Machine::Machine(std::unique_ptr<const Plan> job_plan, EngineOptions job_options, Ports ports)
    : plan(std::move(job_plan)),
      options(std::move(job_options)),
      start(Now()),
      pool(std::min(options.workers, AvailableCpus()), options.arena),
      window_clock(*plan, start),
      advisor(*plan),
      buffers(options.block_bytes,
              kSpareBuffersForEachThread * static_cast<size_t>(pool.threads())),
      spill(*plan, options, pool.threads()),
      outlet(spill, options, std::move(ports), pool, dispatcher, advisor),
      dispatcher(pool,
                 {options.workers, options.shard == ShardMode::kRoundRobin, options.block_bytes}) {
  for (int index = 0; index < options.workers; ++index) {
    workers.push_back(
        std::make_unique<Worker>(spill, index, options.block_bytes, window_clock.watermarks()));
  }
}

Millis Machine::Now() const {
  if (options.clock != nullptr) return absl::ToUnixMillis(options.clock->Now());
  return std::chrono::floor<std::chrono::milliseconds>(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

Holdings Machine::Share() const {
  Holdings all;
  for (const std::unique_ptr<Worker>& each : workers) {
    const Holdings own = each->tables.Share();
    all.tables.insert(all.tables.end(), own.tables.begin(), own.tables.end());
    all.bundles.insert(all.bundles.end(), own.bundles.begin(), own.bundles.end());
    all.runs.insert(all.runs.end(), own.runs.begin(), own.runs.end());
  }
  return all;
}

Counters Machine::counters() const {
  Counters now = outlet.counters();
  const Dispatcher::Load load = dispatcher.load();
  now.seconds.serial += load.serial_seconds;
  now.state_bytes = static_cast<uint64_t>(spill.closed_bytes);
  for (size_t index = 0; index < workers.size(); ++index) {
    now.workers[index].busy_seconds = load.busy_seconds[index];
    now.workers[index].queued = load.queued[index];
    now.open_groups += workers[index]->tables.groups();
    now.state_bytes += workers[index]->tables.bytes();
  }
  now.spill_bytes = spill.files.bytes();
  now.spilled_bytes = spill.files.bytes_written();
  if (const std::optional<Millis> watermark = window_clock.watermark()) {
    now.watermark = absl::FromUnixMillis(*watermark);
  }
  return now;
}

}  // namespace weir
