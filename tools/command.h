#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// A subcommand as plain data. Only command_line.cc knows the library that parses it.

namespace weir::cli {

inline constexpr int kExitOk = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitRejects = 3;

/// Receives one value of a flag. Its failure is shown after the flag's name.
using TakeValue = std::function<absl::Status(std::string_view)>;

struct Flag {
  /// The heading that it has in --help.
  std::string section;
  /// `--name`, or a word in capitals for an argument that goes by position.
  std::string name;
  /// Stands for the value in --help. Empty for a switch, whose value is `true`.
  std::string value;
  std::string help;
  /// Called once the whole line has been parsed, in the order of the command's flags.
  TakeValue take;
  bool repeats = false;
  bool required = false;

  bool is_positional() const { return !name.starts_with('-'); }
  std::string description() const {
    return repeats && !is_positional() ? help + "; repeatable" : help;
  }
};

using Flags = std::vector<Flag>;

struct Command {
  std::string name;
  std::string summary;
  /// Ends --help.
  std::string examples;
  Flags flags;
  /// Gives the exit status. A failure is printed, and is kExitUsage if it is InvalidArgument and
  /// otherwise kExitFailed. It owns whatever the flags write to.
  std::function<absl::StatusOr<int>()> run;

  void Add(const Flags& more) { flags.insert(flags.end(), more.begin(), more.end()); }
};

TakeValue Into(std::string& text);
TakeValue Into(std::vector<std::string>& texts);
TakeValue Into(bool& on);

/// `parse` turns the text into a StatusOr of something that `target` can be assigned.
template <class T, class Parse>
TakeValue Into(T& target, Parse parse) {
  return [&target, parse](std::string_view text) -> absl::Status {
    auto parsed = parse(text);
    if (!parsed.ok()) return parsed.status();
    target = static_cast<T>(*std::move(parsed));
    return absl::OkStatus();
  };
}

std::string_view Version();

/// For a command whose whole job is to put `text` on standard output.
absl::StatusOr<int> PrintAndFinish(std::string_view text);

/// Runs the command that the arguments name, and returns the exit status.
int RunCommandLine(std::span<const Command> commands, int argc, const char* const* argv);

}  // namespace weir::cli
