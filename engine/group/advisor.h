#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "engine/group/batch.h"
#include "engine/group/plan.h"

namespace weir {

/// Watches batches for signs that a job does not do what its author meant. Safe from any thread.
class Advisor {
 public:
  explicit Advisor(const Plan& plan);

  /// After the batch is decoded and selected.
  void Watch(const Batch& batch);

  /// Warnings that have not been given yet. Those about fields that no event had are worth giving
  /// only once `enough_seen`.
  std::vector<std::string> TakeWarnings(bool enough_seen);

  /// Gives each distinct warning once.
  void Warn(const std::string& warning);

 private:
  void LearnNames(const Batch& batch);
  void WarnOfMissingFields();

  const Plan& plan_;
  std::vector<std::atomic<bool>> seen_;
  std::vector<std::atomic<Kinds>> compared_;
  std::atomic<int> blocks_sampled_ = 0;
  std::atomic<bool> has_warnings_ = false;

  std::mutex mutex_;
  std::set<std::string> names_;
  std::map<std::string, std::string> in_records_;
  std::set<std::string> given_;
  std::vector<std::string> warnings_;
};

}  // namespace weir
