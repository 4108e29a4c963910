#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/config/adverity.h"
#include "tools/row_writer.h"
#include "weir/engine.h"
#include "weir/files.h"

namespace weir::cli {

/// Something that a script does with a table: the input, or an earlier step's result. It gets
/// either Add() and Finish(), or ReadFile().
class TableReader {
 public:
  virtual ~TableReader() = default;

  /// The table's next UTF-8 text, cut anywhere.
  virtual absl::Status Add(std::string_view text) = 0;
  /// Writes the rest of its rows, and ends its writers.
  virtual absl::Status Finish() = 0;
  virtual absl::Status ReadFile(const InputFile& file, const std::string& encoding);

  virtual Counters counters() const = 0;
};

struct TableSetup {
  /// The table's name, and how its text is spelled.
  std::string name;
  InputSpec input;
  /// Its `rows` are not used.
  Ports ports;
  std::vector<RowWriter> writers;
};

/// Runs an `aggregate` step.
absl::StatusOr<std::unique_ptr<TableReader>> NewStepReader(AdverityStep step, EngineOptions options,
                                                           TableSetup setup);

/// Passes CSV on as it is.
std::unique_ptr<TableReader> NewCopyingReader(TableSetup setup);

}  // namespace weir::cli
