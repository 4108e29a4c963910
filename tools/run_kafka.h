#pragma once

#include "absl/status/statusor.h"
#include "tools/run_job.h"
#include "weir/kafka.h"

namespace weir::cli {

/// RunJob(), for a job that has `kafka.topics`.
absl::StatusOr<int> GroupTopics(Job job);

/// The same for a topic of partials. See KafkaJob::Merge() for `finish`.
absl::StatusOr<int> MergeTopic(Job job, KafkaJob::Finish finish);

}  // namespace weir::cli
