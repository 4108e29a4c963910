#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "tools/commands.h"

namespace {

// If a standard descriptor is closed, the next file to be opened would take its place and get its
// text. This one fails every use, as a closed one does.
void HoldStandardDescriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) {
      open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
  }
}

// Each followed file, each connection and each split takes one.
void AllowMostDescriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

int main(int argc, char** argv) {
  HoldStandardDescriptors();
  AllowMostDescriptors();
  // These show as a write that fails, which leaves time to tidy up.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  std::vector<weir::cli::Command> commands = {
      weir::cli::GroupCommand(),     weir::cli::MergeCommand(), weir::cli::FieldsCommand(),
      weir::cli::AggregateCommand(), weir::cli::BenchCommand(), weir::cli::TuneCommand(),
      weir::cli::RunCommand(),       weir::cli::LintCommand(),  weir::cli::SchemaCommand(),
  };
  commands.push_back(weir::cli::CompletionCommand(commands));
  commands.push_back(weir::cli::ManCommand(commands));
  return weir::cli::RunCommandLine(commands, argc, argv);
}
