#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/kafka/reader.h"
#include "engine/pipeline/runtime.h"

namespace weir::pipeline {

/// Kafka messages on their way through a pipeline. The thread that reads only copies them.
class KafkaBlock final : public BlockJob {
 public:
  struct Shape {
    Stage* next = nullptr;
    /// A partition's messages make a batch up to this size. 0 makes each a batch.
    size_t batch_bytes = 0;
    bool key_is_bytes = false;
  };
  /// It lasts as long as the run.
  struct Origin {
    /// Its address tells partitions apart.
    const std::string* topic = nullptr;
    int32_t partition = 0;
    /// The offset after the partition's last message, as far as is known.
    int64_t end = 0;
  };

  KafkaBlock(std::unique_ptr<Work> work, const Shape& shape, Receipt receipt);

  void Add(const Origin& origin, const kafka::Record& record);
  size_t bytes() const { return work_->memory()->text.size(); }

  void Prepare(int worker) override;
  Route Admit() override { return Route::kOwnWorker; }
  void Apply(int worker) override;

 private:
  struct Entry {
    Origin origin;
    int64_t offset = 0;
    int64_t timestamp_ms = 0;
    /// Of its value, which a line end follows.
    size_t end = 0;
    bool is_tombstone = false;
    std::string_view key;
    /// The headers, and then room for the rest.
    std::span<bloblang::Member> metadata;
  };

  Datum MetadataOf(const Entry& entry) const;

  const Shape shape_;
  std::vector<Entry> entries_;
};

}  // namespace weir::pipeline
