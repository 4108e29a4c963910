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
      outlet(*plan, options, std::move(ports), pool, dispatcher, advisor),
      dispatcher(pool,
                 {options.workers, options.shard == ShardMode::kRoundRobin, options.block_bytes}) {
  for (int index = 0; index < options.workers; ++index) {
    workers.push_back(
        std::make_unique<Worker>(*plan, index, options.block_bytes, window_clock.watermarks()));
  }
}

Millis Machine::Now() const {
  if (options.clock != nullptr) return absl::ToUnixMillis(options.clock->Now());
  return std::chrono::floor<std::chrono::milliseconds>(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

}  // namespace weir
