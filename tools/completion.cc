#include <memory>
#include <string>

#include "absl/strings/str_replace.h"
#include "aggregators/json_text.h"
#include "engine/common/text.h"
#include "tools/commands.h"

// Scripts that complete a command line, written from the commands' own tables.

namespace weir::cli {
namespace {

using Commands = std::span<const Command>;

// What may follow a flag, going by its placeholder.
enum class Takes : uint8_t { kNothing, kChoice, kFile, kDirectory, kText };

Takes WhatFollows(const Flag& flag) {
  if (flag.value.find('|') != kNotFound) return Takes::kChoice;
  if (flag.is_positional() || flag.value.starts_with("FILE")) return Takes::kFile;
  if (flag.value == "DIR") return Takes::kDirectory;
  return flag.value.empty() ? Takes::kNothing : Takes::kText;
}

std::string Choices(const Flag& flag) { return absl::StrReplaceAll(flag.value, {{"|", " "}}); }

// bash, zsh and fish all read this form.
std::string ShellWord(const std::string& text) {
  return Concat("'", absl::StrReplaceAll(text, {{"'", R"('\'')"}, {"\\", R"('\\')"}}), "'");
}

std::string BashAction(const Flag& flag) {
  switch (WhatFollows(flag)) {
    case Takes::kChoice:
      return Concat("words=", ShellWord(Choices(flag)));
    case Takes::kFile:
      return "compopt -o default";
    case Takes::kDirectory:
      return "compopt -o dirnames";
    default:
      return ":";
  }
}

std::string BashCases(const Command& command) {
  std::string cases;
  std::string names = "--help";
  std::string argument = ":";
  for (const Flag& flag : command.flags) {
    if (flag.is_positional()) {
      argument = BashAction(flag);
      continue;
    }
    names += " " + flag.name;
    if (WhatFollows(flag) == Takes::kNothing) continue;
    cases += Concat("    ", command.name, ":", flag.name, ":*) ", BashAction(flag), " ;;\n");
  }
  return Concat(cases, "    ", command.name, ":*:-*) words=", ShellWord(names), " ;;\n    ",
                command.name, ":*) ", argument, " ;;\n");
}

std::string Bash(Commands commands) {
  std::string names = "--help --version";
  std::string cases;
  for (const Command& command : commands) {
    names += " " + command.name;
    cases += BashCases(command);
  }
  return Concat(R"(_weir() {
  local command=${COMP_WORDS[1]} before=${COMP_WORDS[COMP_CWORD - 1]} word=$2 words=
  ((COMP_CWORD > 1)) || command=
  [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}
  case $command:$before:$word in
    :*) words=)",
                ShellWord(names), " ;;\n", cases, R"(  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -F _weir weir
)");
}

std::string ZshAction(const Flag& flag) {
  switch (WhatFollows(flag)) {
    case Takes::kChoice:
      return Concat("(", Choices(flag), ")");
    case Takes::kFile:
      return "_files";
    case Takes::kDirectory:
      return "_files -/";
    default:
      return " ";
  }
}

std::string ZshArgument(const Flag& flag) {
  const auto escaped = [](const std::string& text) {
    return absl::StrReplaceAll(text, {{":", "\\:"}, {"[", "\\["}, {"]", "\\]"}});
  };
  const char* const repeats = flag.repeats ? "*" : "";
  if (flag.is_positional()) return Concat(repeats, ":", flag.name, ":", ZshAction(flag));
  if (flag.value.empty()) return Concat(flag.name, "[", escaped(flag.help), "]");
  return Concat(repeats, flag.name, "=[", escaped(flag.help), "]:", escaped(flag.value), ":",
                ZshAction(flag));
}

std::string Zsh(Commands commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += Concat("\n      ", ShellWord(Concat(command.name, ":", command.summary)));
    cases += Concat("    ", command.name, ") _arguments -S --help");
    for (const Flag& flag : command.flags) cases += " \\\n      " + ShellWord(ZshArgument(flag));
    cases += " ;;\n";
  }
  return Concat("#compdef weir\n_weir() {\n  if ((CURRENT == 2)); then\n    local names=(", names,
                R"()
    _describe command names
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
)",
                cases, R"(  esac
}
if [[ $funcstack[1] == _weir ]]; then _weir "$@"; else compdef _weir weir; fi
)");
}

std::string FishAction(const Flag& flag) {
  switch (WhatFollows(flag)) {
    case Takes::kChoice:
      return Concat(" -x -a ", ShellWord(Choices(flag)));
    case Takes::kFile:
      return " -r -F";
    case Takes::kDirectory:
      return " -x -a '(__fish_complete_directories)'";
    case Takes::kText:
      return " -x";
    default:
      return "";
  }
}

std::string Fish(Commands commands) {
  std::string script = "complete -c weir -l help\n";
  for (const Command& command : commands) {
    script += Concat("complete -c weir -n __fish_use_subcommand -f -a ", command.name, " -d ",
                     ShellWord(command.summary), "\n");
    for (const Flag& flag : command.flags) {
      if (flag.is_positional() && WhatFollows(flag) == Takes::kFile) continue;
      script += Concat("complete -c weir -n '__fish_seen_subcommand_from ", command.name, "'",
                       flag.is_positional() ? "" : " -l " + flag.name.substr(2), FishAction(flag),
                       " -d ", ShellWord(flag.help), "\n");
    }
  }
  return script;
}

absl::StatusOr<std::string> Script(std::string_view shell, Commands commands) {
  if (shell == "bash") return Bash(commands);
  if (shell == "zsh") return Zsh(commands);
  if (shell == "fish") return Fish(commands);
  return UsageError("expected bash, zsh or fish, not ", Quoted(shell));
}

}  // namespace

Command CompletionCommand(const std::vector<Command>& commands) {
  const auto script = std::make_shared<std::string>();
  const auto write = [&commands](std::string_view shell) { return Script(shell, commands); };
  return {.name = "completion",
          .summary = "Print a script that completes weir's flags in a shell",
          .examples =
              "Examples:\n"
              "    source <(weir completion bash)\n"
              "    weir completion fish | source",
          .flags = {{.name = "SHELL",
                     .value = "bash|zsh|fish",
                     .help = "bash, zsh or fish",
                     .take = Into(*script, write),
                     .required = true}},
          .run = [script] { return PrintAndFinish(*script); }};
}

}  // namespace weir::cli
