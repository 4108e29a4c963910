#pragma once

#include "tools/command.h"

namespace weir::cli {

// Each is defined in the file of its name, and listed in main.cc.
Command GroupCommand();
Command FieldsCommand();
Command AggregateCommand();
Command BenchCommand();
Command TuneCommand();
Command SchemaCommand();
Command RunCommand();
/// In run.cc.
Command LintCommand();

}  // namespace weir::cli
