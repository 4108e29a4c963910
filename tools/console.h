#pragma once

#include <string_view>

// Standard error, which messages share with a line of progress. Safe from any thread.

namespace weir::cli {

/// Writes `weir: message` and a line end. Other control characters are shown as escapes.
void Say(std::string_view message);

/// Writes `weir: warning: message`.
void Warn(std::string_view message);

/// Writes `text` as it is.
void PrintToStandardError(std::string_view text);

/// Replaces the line of progress, if standard error is a terminal and weir is in its foreground.
void ShowProgress(std::string_view line);

/// Erases the line of progress, and shows no more.
void EndProgress();

}  // namespace weir::cli
