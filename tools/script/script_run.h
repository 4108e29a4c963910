#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "engine/config/adverity.h"
#include "tools/script/table_reader.h"
#include "weir/config.h"

namespace weir::cli {

struct ScriptPorts {
  RowWriter::Sink result;
  /// Where the subtable of this name goes.
  std::function<RowWriter::Sink(const std::string&)> subtable;
  /// Its `rejects` and `warning`. They may be called from several threads at once.
  Ports reports;
};

/// A script as a chain of tables. Every step that reads a table does so as that is produced, so no
/// table is held whole. One step's result reaches the next as NDJSON, which keeps its types.
class ScriptRun {
 public:
  /// Of `config`, it uses the input, the options and the spellings of null.
  ScriptRun(InputFile file, JobConfig config, ScriptPorts ports)
      : file_(std::move(file)), config_(std::move(config)), ports_(std::move(ports)) {}
  ~ScriptRun();

  /// Reads and writes nothing.
  absl::Status Start(const AdverityScript& script);
  absl::Status Run();

  /// Of the step that takes the input on towards the result.
  Counters counters() const { return tables_.front().back()->counters(); }
  /// Whether some step had rows, and rejected them all.
  bool RejectedAll() const;

 private:
  /// The steps that write subtables, then the one whose result goes on, if there is one.
  using Readers = std::vector<std::unique_ptr<TableReader>>;

  TableSetup SetupFor(size_t table, bool reports_syntax) const;
  absl::Status AddToReaders(size_t table, std::string_view text);

  const InputFile file_;
  const JobConfig config_;
  const ScriptPorts ports_;
  std::vector<std::string> names_;
  std::vector<Readers> tables_;
};

}  // namespace weir::cli
