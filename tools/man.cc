#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "engine/common/text.h"
#include "tools/commands.h"

// weir(1), written from the commands' own tables.

namespace weir::cli {
namespace {

constexpr const char* kManIntroduction = R"(.SH NAME
weir \- group and aggregate event streams on many workers
.SH DESCRIPTION
JSON or CSV goes in, and a row for each key and time window comes out.
Every event is either counted, or leaves by an error port with its line and the reason.
The full manual is installed in
.IR share/doc/weir ,
and starts at
.IR README.md .
)";

// Text that roff prints as it is, so that an example can be pasted into a shell.
std::string Roff(const std::string& text) {
  return Concat("\\&", absl::StrReplaceAll(text, {{"\\", "\\e"},
                                                  {"-", "\\-"},
                                                  {"'", "\\(aq"},
                                                  {"\"", "\\(dq"},
                                                  {"`", "\\(ga"},
                                                  {"\n", "\n\\&"}}));
}

std::string Synopsis(const Command& command) {
  std::string line = "\\fBweir " + command.name + "\\fR";
  if (!std::ranges::all_of(command.flags, &Flag::is_positional)) line += " [\\fIFLAG\\fR...]";
  for (const Flag& flag : command.flags) {
    if (!flag.is_positional()) continue;
    const std::string word = Concat("\\fI", flag.name, "\\fR", flag.repeats ? "..." : "");
    line += flag.required ? " " + word : " [" + word + "]";
  }
  return line + "\n";
}

std::string FlagEntry(const Flag& flag) {
  const bool has_value = !flag.is_positional() && !flag.value.empty();
  return Concat(".TP\n\\fB", Roff(flag.name), has_value ? " \\fI" + Roff(flag.value) : "", "\\fR\n",
                Roff(flag.description()), "\n");
}

std::string CommandSection(const Command& command) {
  std::string text = Concat(".SH \"WEIR ", absl::AsciiStrToUpper(command.name), "\"\n",
                            Synopsis(command), ".PP\n", Roff(command.summary), ".\n");
  std::vector<std::string> headings;
  for (const Flag& flag : command.flags) {
    if (std::ranges::count(headings, flag.section) == 0) headings.push_back(flag.section);
  }
  for (const std::string& heading : headings) {
    if (!heading.empty()) text += Concat(".SS ", heading, "\n");
    for (const Flag& flag : command.flags) text += flag.section == heading ? FlagEntry(flag) : "";
  }
  return Concat(text, ".PP\n.EX\n", Roff(command.examples), "\n.EE\n");
}

std::string ManPage(std::span<const Command> commands) {
  std::string page =
      Concat(".TH WEIR 1 \"\" \"weir ", Version(), "\"\n.nh\n.ad l\n", kManIntroduction);
  for (const Command& command : commands) {
    page += Concat(".TP\n", Synopsis(command), Roff(command.summary), "\n");
  }
  for (const Command& command : commands) page += CommandSection(command);
  return page;
}

}  // namespace

Command ManCommand(const std::vector<Command>& commands) {
  return {.name = "man",
          .summary = "Print the man page",
          .examples = "Example:\n    weir man | man -l -",
          .run = [&commands] { return PrintAndFinish(ManPage(commands)); }};
}

}  // namespace weir::cli
