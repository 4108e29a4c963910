#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>
#include <exception>
#include <memory>

#include "aggregators/json_text.h"
#include "engine/common/advice.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "tools/command.h"
#include "tools/console.h"
#include "tools/output_file.h"

namespace weir::cli {
namespace {

constexpr size_t kHelpColumn = 28;

// Shows a flag with its placeholder, and none of CLI11's notes on types and counts.
class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() { column_width(kHelpColumn); }

  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string& value = option->get_option_text();
    return value.empty() ? "" : " " + value;
  }
};

void AddFlag(const Flag& flag, CLI::App& app) {
  const std::string help = flag.description();
  if (flag.value.empty() && !flag.is_positional()) {
    app.add_flag(flag.name)->description(help)->group(flag.section);
    return;
  }
  CLI::Option* option = app.add_option(flag.name)->description(help)->required(flag.required);
  if (!flag.is_positional()) {
    option->group(flag.section)->option_text(flag.value)->take_all();
  } else if (flag.repeats) {
    option->expected(1, -1)->allow_extra_args()->take_all();
  }
}

absl::Status TakeFlag(const Flag& flag, const CLI::App& app) {
  const std::vector<std::string>& values = app.get_option(flag.name)->results();
  if (values.size() > 1 && !flag.repeats && !flag.value.empty()) {
    return UsageError(flag.name, " is given more than once");
  }
  for (const std::string& value : values) {
    const absl::Status status = flag.take(value);
    if (!status.ok()) return UsageError(flag.name, ": ", status.message());
  }
  return absl::OkStatus();
}

// Offers the flag for what other tools call `name`, or else the nearest in spelling.
std::string Offer(const std::string& name, const std::vector<std::string>& known) {
  constexpr std::pair<std::string_view, const char*> kElsewhere[] = {
      {"--group-by", "--by"},  {"--key", "--by"},          {"--filter", "--where"},
      {"--window", "--every"}, {"--interval", "--every"},  {"--order-by", "--sort"},
      {"--top", "--limit"},    {"--threads", "--workers"}, {"--timezone", "--tz"},
      {"-o", "--output"}};
  for (const auto& [theirs, ours] : kElsewhere) {
    if (name == theirs && std::ranges::count(known, ours) > 0) return DidYouMean(ours, known);
  }
  return DidYouMean(name, known);
}

absl::Status RefuseExtras(const CLI::App& app, const std::vector<std::string>& known) {
  for (const std::string& extra : app.remaining()) {
    if (extra == "--") continue;
    const std::string name = extra.substr(0, extra.find('='));
    const std::string advice = Offer(name, known);
    const char* const word = app.get_name() == "weir" ? "unknown command " : "unexpected word ";
    return UsageError(name.starts_with('-') ? "unknown flag " : word, Quoted(name),
                      advice.empty() ? "; see --help" : advice);
  }
  return absl::OkStatus();
}

// Returns whether to go on, which it does not after --help or --version.
absl::StatusOr<bool> Parse(CLI::App& app, int argc, const char* const* argv,
                           const std::vector<std::string>& known) {
  app.formatter(std::make_shared<HelpFormatter>());
  app.allow_extras();
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return false;
  } catch (const CLI::ParseError& error) {
    return UsageError(error.what());
  }
  WEIR_RETURN_IF_ERROR(RefuseExtras(app, known));
  return true;
}

// A command has a parser of its own. As CLI11's subcommand it would lose what follows `--`.
absl::StatusOr<int> RunCommand(const Command& command, int argc, const char* const* argv) {
  CLI::App app(command.summary, "weir " + command.name);
  app.footer(command.examples);
  std::vector<std::string> names;
  for (const Flag& flag : command.flags) {
    AddFlag(flag, app);
    names.push_back(flag.name);
  }
  WEIR_ASSIGN_OR_RETURN(const bool go_on, Parse(app, argc, argv, names));
  if (!go_on) return kExitOk;
  for (const Flag& flag : command.flags) WEIR_RETURN_IF_ERROR(TakeFlag(flag, app));
  return command.run();
}

absl::StatusOr<int> ParseAndRun(std::span<const Command> commands, int argc,
                                const char* const* argv) {
  if (argc > 1 && std::string_view(argv[1]) == "help") {
    const std::array<const char*, 3> asked = {argv[0], argc > 2 ? argv[2] : "--help", "--help"};
    return ParseAndRun(commands, asked.size(), asked.data());
  }
  for (const Command& command : commands) {
    if (argc > 1 && command.name == argv[1]) return RunCommand(command, argc - 1, argv + 1);
  }
  CLI::App app("Groups and aggregates events on many workers.", "weir");
  app.set_version_flag("--version", Concat("weir ", Version()));
  std::vector<std::string> names;
  for (const Command& command : commands) {
    app.add_subcommand(command.name, command.summary);
    names.push_back(command.name);
  }
  app.footer("`weir COMMAND --help` shows a command's flags, with examples.");
  WEIR_ASSIGN_OR_RETURN(const bool go_on, Parse(app, std::min(argc, 2), argv, names));
  if (!go_on) return kExitOk;
  PrintToStandardError(app.help());
  return kExitUsage;
}

}  // namespace

TakeValue Into(std::string& text) {
  return [&text](std::string_view value) {
    text = value;
    return value.empty() ? UsageError("the value is empty") : absl::OkStatus();
  };
}

TakeValue Into(std::vector<std::string>& texts) {
  return [&texts](std::string_view value) {
    texts.emplace_back(value);
    return absl::OkStatus();
  };
}

TakeValue Into(bool& on) {
  return [&on](std::string_view value) {
    on = value == "true";
    return on || value == "false" ? absl::OkStatus() : UsageError("it takes no value");
  };
}

std::string_view Version() { return WEIR_VERSION; }

absl::StatusOr<int> PrintAndFinish(std::string_view text) {
  OutputFile output;
  WEIR_RETURN_IF_ERROR(output.Open("-", OutputFile::Mode::kAppend));
  WEIR_RETURN_IF_ERROR(output.Write(text));
  return kExitOk;
}

int RunCommandLine(std::span<const Command> commands, int argc, const char* const* argv) {
  absl::StatusOr<int> exit_status;
  try {
    exit_status = ParseAndRun(commands, argc, argv);
  } catch (const std::exception& error) {
    exit_status = absl::InternalError(error.what());
  }
  if (exit_status.ok()) return *exit_status;
  if (!exit_status.status().message().empty()) Say(Std(exit_status.status().message()));
  return absl::IsInvalidArgument(exit_status.status()) ? kExitUsage : kExitFailed;
}

}  // namespace weir::cli
