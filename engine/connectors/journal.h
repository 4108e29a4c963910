#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "weir/disk.h"
#include "weir/engine.h"
#include "weir/http.h"

namespace weir {

/// The text of one producer since the last checkpoint, in files `journal-OFFSET`, each named for
/// where it starts in that text. A record is one push. Safe from any thread.
class DiskJournal final : public Journal {
 public:
  struct Options {
    std::string directory;
    uint64_t segment_bytes = 0;
    /// Hears of the failure after which the journal takes nothing more.
    std::function<void(const absl::Status&)> failed;
  };

  DiskJournal(Disk& disk, Options options) : disk_(disk), options_(std::move(options)) {}

  /// Finds its files, and changes nothing. DataLoss if text after `offset` is missing or damaged.
  absl::Status Check(uint64_t offset);
  /// After Check().
  bool has_files() const { return !segments_.empty(); }
  bool has_text() const { return end_ > 0; }

  /// Drops a last record that a crash tore.
  absl::Status Open();
  /// Pushes the text after Check()'s offset into `producer`, which then takes what TryPush() gets.
  absl::Status Replay(Producer& producer);

  absl::Status TryPush(std::string_view lines) override;
  absl::Status Sync() override;

  /// Removes the files that hold only text before `offset`.
  absl::Status Trim(uint64_t offset);
  absl::Status RemoveAll();

 private:
  using Visit = absl::FunctionRef<absl::Status(std::string_view)>;

  std::string PathOf(uint64_t segment) const;
  absl::Status Scan(Visit visit);
  absl::Status ScanSegment(uint64_t segment, Visit visit);
  absl::Status StartSegment();
  absl::Status Append(std::string_view lines);
  absl::Status Note(absl::Status status);

  Disk& disk_;
  const Options options_;
  uint64_t replay_from_ = 0;
  Producer* producer_ = nullptr;

  /// Held through a sync, so that those who wait for it share the next. Taken before `mutex_`.
  std::mutex syncing_;
  std::mutex mutex_;
  std::set<uint64_t> segments_;
  std::shared_ptr<File> file_;
  uint64_t file_bytes_ = 0;
  /// In the text.
  uint64_t end_ = 0;
  uint64_t synced_ = 0;
  absl::Status failure_;
};

}  // namespace weir
