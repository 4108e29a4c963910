#include "engine/pipeline/input_paths.h"

#include <fnmatch.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_replace.h"
#include "engine/common/text.h"

namespace weir::pipeline {
namespace {

void AddMatches(const std::string& pattern, std::vector<std::string>& paths) {
  glob_t matches{};
  if (glob(pattern.c_str(), GLOB_MARK, nullptr, &matches) == 0) {
    std::copy_if(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc, std::back_inserter(paths),
                 [](std::string_view path) { return !path.ends_with('/'); });
  }
  globfree(&matches);
}

// `**` stands for any number of folders.
void AddDeepMatches(const std::string& pattern, size_t stars, std::vector<std::string>& paths) {
  const std::string top = pattern.substr(0, pattern.rfind('/', stars) + 1);
  const std::string deep = absl::StrReplaceAll(pattern, {{"**/", "*"}});
  const std::string name = pattern.substr(pattern.rfind('/') + 1);
  std::error_code error;
  std::vector<std::string> found;
  for (std::filesystem::recursive_directory_iterator entry(top.empty() ? "." : top, error), end;
       !error && entry != end; entry.increment(error)) {
    const std::string path = entry->path().native().substr(top.empty() ? 2 : 0);
    std::error_code unreadable;
    if (!entry->is_directory(unreadable) && fnmatch(deep.c_str(), path.c_str(), 0) == 0 &&
        fnmatch(name.c_str(), entry->path().filename().c_str(), 0) == 0) {
      found.push_back(path);
    }
  }
  std::ranges::sort(found);
  paths.insert(paths.end(), found.begin(), found.end());
}

}  // namespace

std::vector<std::string> PathsOf(Fields& fields, Builder& builder) {
  std::vector<std::string> paths;
  for (const YamlNode& item : ItemsOf(fields.Required("paths"), builder.mistakes())) {
    const std::string pattern = TextOf(item, builder.mistakes());
    const size_t before = paths.size();
    if (const size_t stars = pattern.find("**"); stars != std::string::npos) {
      AddDeepMatches(pattern, stars, paths);
    } else if (pattern.find_first_of("*?[") != std::string::npos &&
               access(pattern.c_str(), F_OK) != 0) {
      AddMatches(pattern, paths);
    } else {
      paths.push_back(pattern == "-" ? "./-" : pattern);
    }
    if (paths.size() == before)
      builder.graph().warnings.push_back(Concat(item.origin, ": no file matches ", pattern));
  }
  absl::flat_hash_set<std::string> seen;
  std::erase_if(paths, [&](const std::string& path) { return !seen.insert(path).second; });
  return paths;
}

}  // namespace weir::pipeline
