#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

// Debian builds abseil with a string_view of its own. These carry text between that and the
// standard one, which the rest of weir uses.

namespace weir {

inline constexpr size_t kNotFound = std::string_view::npos;

inline absl::string_view Absl(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view Std(absl::string_view text) { return {text.data(), text.size()}; }

/// absl::StrCat, for std::string_view too.
template <class... Pieces>
std::string Concat(const Pieces&... pieces) {
  const auto adapt = []<class Piece>(const Piece& piece) -> decltype(auto) {
    if constexpr (std::is_same_v<Piece, std::string_view>) {
      return Absl(piece);
    } else {
      return (piece);
    }
  };
  return absl::StrCat(adapt(pieces)...);
}

/// A mistake in a spec, a flag or a config.
template <class... Pieces>
absl::Status UsageError(const Pieces&... pieces) {
  return absl::InvalidArgumentError(Concat(pieces...));
}

/// `text` without the spaces, tabs and line ends around it.
inline std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t begin = text.find_first_not_of(kSpace);
  if (begin == std::string_view::npos) return text.substr(0, 0);
  return text.substr(begin, text.find_last_not_of(kSpace) + 1 - begin);
}

}  // namespace weir
