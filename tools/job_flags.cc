#include "tools/job_flags.h"

#include <algorithm>
#include <utility>

#include "engine/common/descriptor.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir::cli {
namespace {

Flag ConfigFlag(JobConfig& config) {
  return {"Options", "--config", "FILE", "Read settings from YAML or JSON; flags replace them",
          [&config](std::string_view path) -> absl::Status {
            WEIR_ASSIGN_OR_RETURN(const std::string text, ReadSmallFile(std::string(path)));
            WEIR_ASSIGN_OR_RETURN(config, ParseJobConfig(text, path));
            return absl::OkStatus();
          }};
}

Flag SettingFlag(const Setting& setting, JobConfig& config) {
  return {std::string(setting.section),
          Concat("--", setting.name),
          std::string(setting.value),
          std::string(setting.help),
          [&config, name = setting.name, first = true](std::string_view text) mutable {
            if (std::exchange(first, false)) config.ClearList(name);
            return config.Set(name, text);
          },
          setting.is_list()};
}

bool IsAmong(const Flag& flag, std::initializer_list<std::string_view> names) {
  return std::any_of(names.begin(), names.end(), [&flag](std::string_view name) {
    return name == flag.name || name == flag.section;
  });
}

}  // namespace

Flag InputFilesFlag(std::vector<std::string>& paths) {
  return {.name = "FILE",
          .help = "Inputs, in this order; - is standard input, and so is none",
          .take = Into(paths),
          .repeats = true};
}

Flags JobFlags(JobConfig& config) {
  Flags flags = {ConfigFlag(config)};
  for (const Setting& setting : JobSettings()) flags.push_back(SettingFlag(setting, config));
  return flags;
}

Flags OutputFlags(OutputPaths& paths) {
  return {
      {"Output", "--output", "FILE", "Where rows go (default: standard output)",
       Into(paths.output)},
      {"Output", "--errors", "FILE", "Where rejects go (default: the first ten to standard error)",
       Into(paths.errors)},
      {"Output", "--stats", "FILE", "Write a JSON report of the run", Into(paths.stats)},
  };
}

Flags Only(Flags flags, std::initializer_list<std::string_view> names) {
  std::erase_if(flags, [names](const Flag& flag) { return !IsAmong(flag, names); });
  return flags;
}

Flags Without(Flags flags, std::initializer_list<std::string_view> names) {
  std::erase_if(flags, [names](const Flag& flag) { return IsAmong(flag, names); });
  return flags;
}

}  // namespace weir::cli
