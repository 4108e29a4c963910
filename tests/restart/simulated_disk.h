#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tests/engine/generator.h"
#include "weir/disk.h"

namespace weir::test {

/// Files in memory, with short reads, and with one fault in each life of a process. It keeps apart
/// what has been synced and what has not.
class SimulatedDisk final : public Disk {
 public:
  /// A write that meets one is torn.
  enum class Fault : uint8_t {
    /// Nothing is done from there on.
    kKill,
    /// The same, and of what was not synced, any part may be lost.
    kPowerCut,
    kOneFailure,
    /// No file can grow from there on.
    kFull,
  };

  struct Life {
    /// The change, from 1, that meets the fault. 0 means none.
    int faulty_change = 0;
    Fault fault = Fault::kKill;
    bool slow = false;
    /// Files whose names start with `in` have a descriptor, or else call `before_input_read`.
    bool descriptors = false;
    std::function<void()> before_input_read;
    std::function<void()> before_journal_use;
  };

  explicit SimulatedDisk(uint64_t seed) : seed_(seed), random_(seed) {}

  /// Ends the last life, whose files are closed.
  void Begin(Life life);
  /// Tried in this life.
  int changes() const { return changes_; }
  bool met_fault() const { return life_.faulty_change > 0 && changes_ >= life_.faulty_change; }
  /// A line for each change that was ever tried.
  const std::string& trace() const { return trace_; }

  /// As if it had always been there.
  void Put(const std::string& path, const std::string& bytes);
  std::optional<std::string> Get(const std::string& path) const;
  std::map<std::string, std::string> All() const;

  absl::StatusOr<std::unique_ptr<File>> OpenTemporary(const std::string& directory) override;
  absl::StatusOr<std::unique_ptr<File>> OpenToRead(const std::string& path) override;
  absl::StatusOr<std::unique_ptr<File>> OpenToWrite(const std::string& path,
                                                    Readers readers) override;
  absl::StatusOr<std::unique_ptr<File>> Create(const std::string& path, Readers readers,
                                               const std::string& replaces) override;
  absl::Status Rename(const std::string& from, const std::string& to) override;
  absl::Status Remove(const std::string& path) override;
  absl::StatusOr<std::vector<std::string>> List(const std::string& directory) override;
  absl::Status SyncDirectory(const std::string& directory) override;
  absl::StatusOr<Lock> LockDirectory(const std::string& directory) override;

 private:
  class OpenFile;

  /// A value as it is now and as it was synced, and the steps between them.
  template <class T>
  struct Cached {
    void Change(std::function<void(T&)> step) {
      step(now);
      unsynced.push_back(std::move(step));
    }
    void Sync() {
      for (const auto& step : std::exchange(unsynced, {})) step(durable);
    }
    void LosePower(Random& random) {
      const int loss = random.Pick({1, 2, 10});
      std::erase_if(unsynced, [&](const auto&) { return random.OneIn(loss); });
      Sync();
      now = durable;
    }

    T now;
    T durable;
    std::vector<std::function<void(T&)>> unsynced;
  };
  using Node = Cached<std::string>;
  using Names = std::map<std::string, std::shared_ptr<Node>>;

  Cached<Names>& DirectoryFor(const std::string& path);
  absl::Status Try(std::string_view what, const std::string& path, bool grows = false);

  mutable std::mutex mutex_;
  const uint64_t seed_;
  Random random_;
  Life life_;
  int changes_ = 0;
  std::string trace_;
  std::map<std::string, Cached<Names>> directories_;
};

}  // namespace weir::test
