#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "engine/group/window_grid.h"
#include "engine/kafka/partition_engine.h"
#include "engine/kafka/topic_job.h"

namespace weir::kafka {

/// A number for a Label or a Bookmark that stands for `text`, the same on every machine.
int64_t Fingerprint(std::string_view text);

/// Groups each partition that it holds by itself. What becomes of their partials is left open.
class GroupJob : public TopicJob {
 public:
  GroupJob(GroupSpec spec, const WindowGrid& grid, KafkaOptions kafka, Ports ports,
           const EngineOptions& options);

 protected:
  struct Opening {
    /// Whatever besides the spec a later run must have in common with this one.
    std::string_view destination;
    uint32_t splits = 1;
    double memory_share = 1;
  };

  /// Starts an engine for each partition, and gives the bookmarks that they start from.
  absl::StatusOr<std::vector<Bookmark>> OpenPartitions(const Opening& opening);
  absl::Status SettlePartitions(Millis now, bool may_idle);
  /// From the threads of that partition's engine.
  virtual absl::Status TakePartial(size_t slot, std::string_view partial,
                                   const PartialInfo& info) = 0;
  /// `bookmark` has its watermark and its seal.
  Commit CommitOf(size_t slot, Millis delivered, Bookmark bookmark);

  Counters Count() const override;
  void Drop() override { partitions_.clear(); }

  /// Where a partition stands in the input's order.
  uint32_t SourceOf(const Held& held) const;
  /// Of all the topics, at the last OpenPartitions().
  size_t all_partitions() const { return all_partitions_; }
  const GroupSpec& spec() const { return spec_; }
  const WindowGrid& grid() const { return grid_; }
  size_t partition_count() const { return partitions_.size(); }
  PartitionEngine& partition(size_t slot) { return *partitions_[slot]; }

 private:
  absl::Status Take(size_t slot, const Record& record) final;
  Millis NextDue(Millis now) const final;
  absl::Status Assigning() final;
  uint32_t sources_for_each_topic() const;

  const GroupSpec spec_;
  const WindowGrid grid_;
  int64_t fingerprint_ = 0;
  size_t all_partitions_ = 0;
  std::vector<std::unique_ptr<PartitionEngine>> partitions_;
};

/// Merges the partitions that it holds into rows.
std::unique_ptr<KafkaJob> NewRowsJob(const GroupSpec& spec, const WindowGrid& grid,
                                     KafkaOptions kafka, Ports ports, const EngineOptions& options);
/// Writes each partition's partials, and reports of its progress, to a topic.
std::unique_ptr<KafkaJob> NewPartialsJob(const GroupSpec& spec, const WindowGrid& grid,
                                         KafkaOptions kafka, Ports ports,
                                         const EngineOptions& options);

/// The first flag that needs all of a window's rows in one place; or empty.
std::string_view WholeWindowFlag(const GroupSpec& spec, const OutputSpec& output);

}  // namespace weir::kafka
