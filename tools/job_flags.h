#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "tools/command.h"
#include "weir/config.h"

// Flags that several subcommands share. They write to what they are given, which must outlive them.

namespace weir::cli {

/// Where the ports of a run go. Empty means that the flag was not given.
struct OutputPaths {
  std::string output;
  std::string errors;
  std::string stats;
};

/// `FILE...`.
Flag InputFilesFlag(std::vector<std::string>& paths);

/// --config, and a flag for each of JobSettings(), which replaces what the config says.
Flags JobFlags(JobConfig& config);

/// --output, --errors and --stats.
Flags OutputFlags(OutputPaths& paths);

/// Those of `flags` that have one of these names, or are in a section of one of these names.
Flags Only(Flags flags, std::initializer_list<std::string_view> names);
/// The others.
Flags Without(Flags flags, std::initializer_list<std::string_view> names);

}  // namespace weir::cli
