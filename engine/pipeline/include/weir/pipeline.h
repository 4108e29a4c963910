#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "weir/clock.h"
#include "weir/counters.h"
#include "weir/ports.h"
#include "weir/stop_flag.h"
#include "weir/task_arena.h"

// Pipelines in the YAML of Redpanda Connect. Link weir::pipeline.

namespace weir {

/// What surrounds a config's text.
struct PipelineOrigin {
  /// The config's path. It starts each message, and Bloblang's imports are relative to it.
  std::string name = "config";
  /// For `${NAME}`. By default, the process's environment.
  std::function<std::optional<std::string>(const std::string& name)> variable;
};

/// Where a pipeline meets its host. Callbacks run one at a time and in order, on the pipeline's
/// threads, and hold its input back for as long as they take. An error stops the pipeline.
struct PipelinePorts {
  /// What `stdin` reads: fills some of the buffer, and gives the count, or 0 at the end. It runs
  /// beside the other callbacks. By default, the process's standard input.
  std::function<absl::StatusOr<size_t>(std::span<char>)> read;
  /// What `stdout` writes to. Required if the config has that output.
  std::function<absl::Status(std::string_view)> write;
  /// The error port. Without it, the first reject stops the pipeline with DataLoss.
  std::function<absl::Status(std::span<const Reject>)> rejects;
  /// Lines of the `log` processor, and warnings. Optional.
  std::function<void(std::string_view)> log;
};

/// Nothing here changes the messages or their order.
struct PipelineOptions {
  /// 0 means AvailableCpus().
  int workers = 0;
  size_t block_bytes = size_t{128} << 10;
  /// For batching periods and windows. Null means the system's.
  std::shared_ptr<const Clock> clock;
  /// The host's oneTBB arena to run in.
  SharedArena arena;
};

class Pipeline {
 public:
  /// Checks all of the config, and opens nothing that it names but Bloblang's imports.
  /// InvalidArgument, with each mistake on lines of its own that start with `name:line:column: `.
  static absl::StatusOr<Pipeline> Parse(std::string_view yaml, const PipelineOrigin& origin = {});

  Pipeline(Pipeline&&) noexcept;
  Pipeline& operator=(Pipeline&&) noexcept;
  ~Pipeline();

  /// Returns when every input has ended and every message has left. Raising `stop` ends the inputs
  /// early; a failure raises it too. Call it once.
  absl::Status Run(const PipelinePorts& ports, StopFlag& stop, const PipelineOptions& options = {});

  /// Safe from any thread. `events` counts the messages read, `rows` those delivered, and
  /// `filtered` those that a mapping deleted or an output dropped.
  Counters counters() const;

  /// Settings that weir accepts and does not act on. None of them affects messages.
  const std::vector<std::string>& warnings() const;
  /// The files that it reads, where `-` is standard input, and those whose path is fixed among the
  /// ones that it writes.
  const std::vector<std::string>& input_paths() const;
  const std::vector<std::string>& output_paths() const;
  /// Whether an input may go on for as long as it is left to: a pipe, a device or a generator.
  bool is_live() const;

 private:
  struct Parts;

  explicit Pipeline(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace weir
