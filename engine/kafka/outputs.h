#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "engine/kafka/writer.h"
#include "weir/kafka.h"

namespace weir::kafka {

/// Well under what a broker takes by default.
inline constexpr size_t kRoomyMessageBytes = size_t{768} << 10;

/// Where the rows and rejects of a job's many engines go: its ports or its topics, one call at a
/// time. Safe from any thread once it is open.
class Outputs {
 public:
  /// `kafka` outlives it.
  Outputs(const KafkaOptions& kafka, Ports ports, const OutputSpec& output)
      : kafka_(kafka), ports_(std::move(ports)), output_(output) {}

  absl::Status Open(const StopFlag& stop);
  /// Lets go of the stop flag.
  void Close() { writer_.reset(); }
  /// Only with a topic to write to.
  Writer& writer() { return *writer_; }
  int32_t output_partitions() const { return output_partitions_; }

  /// For one Merger, whose rows start with that many keys.
  Ports RowPorts(size_t keys);
  absl::Status Send(std::span<const Reject> rejects);
  /// Each engine has the same advice, which is given once.
  void Advise(std::string_view text);
  void Warn(std::string_view text);

  /// Whether rows have been written since the last call.
  bool TakeWroteRows() { return wrote_rows_.exchange(false); }
  /// Returns once all that was written is safe.
  absl::Status Deliver();

 private:
  struct RowStream {
    size_t keys = 0;
    bool begun = false;
    std::string unfinished_line;
  };

  absl::Status ToPort(Rows rows, RowStream& stream);
  absl::Status ToTopic(const Rows& rows, RowStream& stream);

  const KafkaOptions& kafka_;
  const Ports ports_;
  const OutputSpec output_;
  int32_t output_partitions_ = 0;
  std::atomic<bool> wrote_rows_ = false;
  std::atomic<bool> used_ports_ = false;

  std::mutex port_mutex_;
  std::string csv_header_;
  std::set<std::string, std::less<>> advice_;
  /// Last, since it warns until it has gone.
  std::optional<Writer> writer_;
};

}  // namespace weir::kafka
