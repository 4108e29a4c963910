#pragma once

#include "tools/command.h"

namespace weir::cli {

// Each is defined in the file of its name, and listed in main.cc.
Command GroupCommand();
Command MergeCommand();
Command FieldsCommand();
Command AggregateCommand();
Command BenchCommand();
Command TuneCommand();
Command SchemaCommand();
Command RunCommand();
/// In run.cc.
Command LintCommand();

// These describe `commands`, which outlives them.
Command CompletionCommand(const std::vector<Command>& commands);
Command ManCommand(const std::vector<Command>& commands);

}  // namespace weir::cli
