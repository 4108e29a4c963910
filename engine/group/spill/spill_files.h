#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "aggregators/byte_buffer.h"
#include "weir/disk.h"

namespace weir {

/// An engine's temporary files. Runs are appended to them, so that there are few however much is
/// spilled, and a file vanishes with its last run. Safe from any thread.
class SpillFiles {
 public:
  SpillFiles(std::shared_ptr<Disk> disk, std::string directory);

  uint64_t bytes() const { return bytes_.load(std::memory_order_relaxed); }
  uint64_t bytes_written() const { return written_.load(std::memory_order_relaxed); }

 private:
  friend class Run;
  friend class RunWriter;

  struct Appendable {
    std::unique_ptr<File> file;
    uint64_t end = 0;
  };

  /// A file that nobody else appends to until it is given back.
  absl::StatusOr<std::shared_ptr<Appendable>> Take();
  void GiveBack(const std::shared_ptr<Appendable>& file);

  const std::shared_ptr<Disk> disk_;
  const std::string directory_;
  std::atomic<uint64_t> bytes_ = 0;
  std::atomic<uint64_t> written_ = 0;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Appendable>> idle_;
};

/// Bytes that were written in one go, and are given back to the disk with it.
class Run {
 public:
  explicit Run(SpillFiles& files) : files_(files) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  uint64_t size() const { return size_; }
  absl::Status Read(uint64_t offset, std::span<char> into) const;
  absl::Status AppendTo(ByteBuffer& out, uint64_t offset, size_t bytes) const;

 private:
  friend class RunWriter;

  SpillFiles& files_;
  std::shared_ptr<SpillFiles::Appendable> file_;
  uint64_t begin_ = 0;
  uint64_t size_ = 0;
};

using Runs = std::vector<std::shared_ptr<const Run>>;

class RunWriter {
 public:
  /// Writing fails with ResourceExhausted where all runs together would pass `quota`.
  RunWriter(SpillFiles& files, uint64_t quota)
      : files_(files), quota_(quota), run_(std::make_shared<Run>(files)) {}

  /// Append to it, and call FlushIfFull() often.
  ByteBuffer& buffer() { return buffer_; }
  uint64_t position() const { return run_->size_ + buffer_.size(); }
  absl::Status FlushIfFull() { return buffer_.size() < kFullBytes ? absl::OkStatus() : Flush(); }
  /// Overwrites bytes that were appended between two flushes.
  absl::Status Patch(uint64_t position, std::string_view bytes);
  absl::StatusOr<std::shared_ptr<const Run>> Finish();

 private:
  static constexpr size_t kFullBytes = size_t{256} << 10;

  absl::Status Flush();

  SpillFiles& files_;
  const uint64_t quota_;
  std::shared_ptr<Run> run_;
  ByteBuffer buffer_;
};

}  // namespace weir
