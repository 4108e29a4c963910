#include "engine/pipeline/confined_path.h"

namespace weir::pipeline {

bool ConfinedPath::Allows(std::string_view path) const {
  if (is_constant()) return true;
  if (path.find('\0') != std::string_view::npos || (folder_size_ == 0 && path.starts_with('/')))
    return false;
  path.remove_prefix(folder_size_);
  // Whoever extracts an archive may take a backslash for a separator too.
  for (size_t dots = 0; (dots = path.find("..", dots)) != std::string_view::npos; ++dots) {
    const auto separates = [&](size_t at) {
      return at >= path.size() || path[at] == '/' || path[at] == '\\';
    };
    if ((dots == 0 || separates(dots - 1)) && separates(dots + 2)) return false;
  }
  return true;
}

}  // namespace weir::pipeline
