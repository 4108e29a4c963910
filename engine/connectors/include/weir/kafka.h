#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "weir/engine.h"
#include "weir/stop_flag.h"

// Jobs that read Kafka topics. Link weir::connectors; librdkafka is loaded when a job starts.
// docs/kafka.md says what is promised.

namespace weir {

/// librdkafka's properties. Of two with one name, the later counts.
using KafkaSettings = std::vector<std::pair<std::string, std::string>>;

struct KafkaOptions {
  /// `bootstrap.servers` is required.
  KafkaSettings settings;
  std::vector<std::string> topics;
  /// Without one, every partition is read and nothing is committed.
  std::string consumer_group;
  /// A partition without a committed offset begins at its end, not at its start.
  bool from_end = false;
  /// Stops at the ends that the partitions have when they are assigned.
  bool until_end = false;

  /// Takes the rows or partials, in place of Ports::rows.
  std::string output_topic;
  /// Takes the rejects. Ports::rejects sees them too, if there is one.
  std::string errors_topic;
  /// Of the partials in `output_topic`. By default there is one for each of its partitions, unless
  /// the job needs all of a window's rows in one place.
  std::optional<uint32_t> splits;

  /// Makes what the ports have been given durable. It is called before each commit. Optional.
  std::function<absl::Status()> make_durable;
};

/// Starting one fails with InvalidArgument if the spec or an option is wrong, and reaches no
/// broker. Ports::acknowledge is not used.
class KafkaJob {
 public:
  /// Gives the spec for Merger::Start(), from the one that the partials carry.
  using Finish = std::function<GroupSpec(GroupSpec)>;

  /// Groups the topics' messages, each of which is one JSON event. With `time` and windows, the
  /// spec needs `lateness`.
  static absl::StatusOr<std::unique_ptr<KafkaJob>> Group(const GroupSpec& spec, KafkaOptions kafka,
                                                         Ports ports,
                                                         const EngineOptions& options = {});
  /// Merges the partials that the instances of a Group() job write to a topic.
  static absl::StatusOr<std::unique_ptr<KafkaJob>> Merge(KafkaOptions kafka, Ports ports,
                                                         const EngineOptions& options = {},
                                                         Finish finish = {});
  virtual ~KafkaJob() = default;

  /// Runs once, until `stop` is raised, the end is reached with `until_end`, or something fails.
  virtual absl::Status Run(const StopFlag& stop) = 0;

  /// Safe from any thread, and about a second old at most while it reads. `resumed` counts the
  /// events that were read again after a crash or a rebalance.
  virtual Counters counters() const = 0;
};

}  // namespace weir
