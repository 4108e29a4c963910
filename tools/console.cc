#include "tools/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "engine/common/descriptor.h"
#include "engine/common/text.h"

namespace weir::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

std::mutex console_mutex;
std::atomic<bool> progress_shown = false;
std::atomic<bool> progress_ended = false;

void EraseProgress() {
  if (progress_shown.exchange(false)) WriteAll(STDERR_FILENO, kEraseLine);
}

}  // namespace

void Say(std::string_view message) {
  std::string line = "weir: ";
  for (const char byte : message) {
    if (byte != '\n' && absl::ascii_iscntrl(static_cast<unsigned char>(byte))) {
      absl::StrAppendFormat(&line, "\\x%02x", byte);
    } else {
      line += byte;
    }
  }
  PrintToStandardError(line + "\n");
}

void Warn(std::string_view message) { Say(Concat("warning: ", message)); }

void PrintToStandardError(std::string_view text) {
  const std::scoped_lock lock(console_mutex);
  EraseProgress();
  WriteAll(STDERR_FILENO, text);
}

void ShowProgress(std::string_view line) {
  if (progress_ended || tcgetpgrp(STDERR_FILENO) != getpgrp()) return;
  // A line that wraps could not be erased.
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    line = line.substr(0, size.ws_col - 1U);
  }
  const std::scoped_lock lock(console_mutex);
  progress_shown = true;
  if (!progress_ended) WriteAll(STDERR_FILENO, Concat(kEraseLine, line));
}

void EndProgress() {
  progress_ended = true;
  if (!progress_shown) return;
  const std::scoped_lock lock(console_mutex);
  EraseProgress();
}

}  // namespace weir::cli
