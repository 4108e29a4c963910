#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/kafka/confluence.h"
#include "engine/kafka/notes.h"
#include "engine/kafka/reader.h"

namespace weir::kafka {

/// Merges one partition of a topic of partials. A message waits until a report seals it, and is
/// dropped once another run of its source has been sealed in its place.
class SplitMerge {
 public:
  /// Starts the confluence, given its first partial and the number of splits.
  using Starter = std::function<absl::Status(Confluence&, std::string_view, int64_t)>;

  /// `held` outlives it. `from` is the metadata of the commit at `held.next`.
  SplitMerge(const Held& held, const Bookmark& from, Starter start)
      : held_(held),
        from_(from),
        start_(std::move(start)),
        job_(from.job),
        confluence_(from.watermark) {}

  absl::Status Take(const Record& record, Millis now);
  absl::Status Advance(Millis now, bool drained);

  // These are for after Advance().

  bool replaying() const;
  /// The windows that wait for some source's report.
  size_t open_windows() const { return open_.size(); }
  Commit CommitOf(size_t slot) const;

  Confluence& confluence() { return confluence_; }
  Counters counters() const { return confluence_.counters(); }

 private:
  struct Unsealed {
    Label label;
    int64_t offset = 0;
    /// Fewer than the label says while more messages are to come.
    std::string bytes;
  };
  struct Source {
    std::vector<Unsealed> unsealed;
    int64_t stamp = 0;
    /// Of the report with that stamp, which a later run must read again.
    int64_t report_offset = INT64_MAX;
  };

  absl::Status Interpret(const Record& record, Millis now);
  absl::Status CheckWriter(int64_t job);
  absl::Status TakePartial(const Label& label, const Record& record);
  absl::Status TakeReport(const Report& report, int64_t offset, Millis now);
  absl::Status Merge(const Unsealed& partial, int64_t splits);

  const Held& held_;
  const Bookmark from_;
  const Starter start_;
  int64_t job_;
  std::map<int64_t, Source> sources_;
  /// For the end of each window that has not left, its first offset.
  std::map<Millis, int64_t> open_;
  Confluence confluence_;
};

}  // namespace weir::kafka
